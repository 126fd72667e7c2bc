#pragma once

#include "core/rules/subscriber.h"

namespace fabscope {

/// The event that a finding is about, kept by judges that can only decide later.
struct Evidence {
  Evidence() = default;
  Evidence(Seq at, ObjectId about) : seq(at), object(about) {}
  Evidence(const Event& event) : seq(event.seq), object(event.object) {
    if (event.action == Action::observed) frame = *event.as<ImportedPacket>().frame;
  }

  Seq seq = Seq::none;
  ObjectId object = ObjectId::none;
  std::uint64_t frame = 0;
  std::uint64_t last_frame = 0;
  Seq file = Seq::none;
};

/// Applies a family of rules. It sees events, and the state and facts folded from them, never a
/// model.
class Judge : public Subscriber {
 public:
  explicit Judge(const Court& court) : Subscriber(court) {}
  /// For a judge with one handler, which is `judge`.
  Judge(const Court& court, const Interest& interest) : Subscriber(court) {
    on(interest, [this](const Event& event) { judge(event); });
  }

  virtual void judge(const Event& /*event*/) {}
  /// The trace has ended, perhaps before the run did.
  virtual void finish() {}
  /// May add to the message of any judge's finding what it knows of its circumstances.
  virtual void annotate(Finding& /*finding*/) const {}

  void report(const Rule& rule, const Evidence& evidence, ObjectId blame, std::string message,
              std::vector<ObjectId> others = {}) const;
  template <class... Args>
  void report(const Rule& rule, const Evidence& evidence, ObjectId blame,
              FormatString<Args...> format, Args&&... args) const {
    report(rule, evidence, blame, fmt::format(format, std::forward<Args>(args)...));
  }
  /// These blame the event's actor.
  void report(const Rule& rule, const Event& event, std::string message) const {
    report(rule, event, event.actor, std::move(message));
  }
  template <class... Args>
  void report(const Rule& rule, const Event& event, FormatString<Args...> format,
              Args&&... args) const {
    report(rule, event, fmt::format(format, std::forward<Args>(args)...));
  }
  /// Who wants to hear of each packet of a connection, if anyone does.
  [[nodiscard]] TrafficSink* traffic_sink() const { return court_.traffic; }

 protected:
  /// The user's thread on whose behalf the object exists, or else the actor that made it.
  [[nodiscard]] ObjectId owner_of(ObjectId id) const;
};

/// Rules, and the judge that applies them.
struct RuleSet {
  std::vector<const Rule*> rules;
  std::unique_ptr<Judge> (*make_judge)(const Court&);
  /// If set, the judge is made only at the first event of that transport, so that traces without
  /// it pay nothing.
  std::string_view begins_with;
};

template <class T>
std::unique_ptr<Judge> make_judge(const Court& court) {
  return std::make_unique<T>(court);
}

}  // namespace fabscope
