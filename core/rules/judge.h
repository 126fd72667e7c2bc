#pragma once

#include <functional>
#include <memory>

#include "core/trace/action_set.h"
#include "core/trace/state.h"

namespace fabscope {

enum class Severity : std::uint8_t { note, warning, error };

inline constexpr std::array<std::string_view, 3> severity_names{"note", "warning", "error"};

[[nodiscard]] constexpr std::string_view name_of(Severity severity) {
  return severity_names[raw(severity)];
}

/// What a rule takes for granted.
enum class Premise : std::uint8_t {
  none,
  /// Nobody can keep it once a peer has lied, so from then on its findings blame the liar.
  honest_peers,
};

struct Rule {
  std::string_view name;
  Severity severity;
  std::string_view summary;
  std::string_view explanation;
  Premise premise = Premise::none;
  std::string_view former_name;  ///< Scenarios and command lines may still use it.
  /// Its findings say that the trace cannot show whether something failed, so none of them passes.
  bool inconclusive = false;
};

/// Sets the parts of a long message apart, such as its stacks. A terminal gives each a line.
inline constexpr std::string_view finding_break = " | ";

struct Finding {
  std::string rule;
  Severity severity = Severity::error;
  Seq seq = Seq::none;
  std::vector<ObjectId> objects;
  std::string blame;  ///< The name of an actor.
  std::string message;
  std::uint64_t frame = 0;  ///< The packet's number where the event was imported.
  // Captures do not store these two, since `check` judges afresh.
  std::uint64_t last_frame = 0;  ///< Where an episode of several packets ends, in the same file.
  Seq file = Seq::none;          ///< The first event of its file, where files were interleaved.

  bool operator==(const Finding&) const = default;
};

/// The event that a finding is about, kept by judges that can only decide later.
struct Evidence {
  Seq seq = Seq::none;
  ObjectId object = ObjectId::none;
  std::uint64_t frame = 0;
  std::uint64_t last_frame = 0;
  Seq file = Seq::none;

  static Evidence of(const Event& event) {
    const bool imported = event.action == Action::observed;
    return {event.seq, event.object, imported ? event.values[imported_packet::frame] : 0};
  }
};

/// What a judge is given: the state before the current event, and a way to report.
struct Court {
  const State* state;
  std::function<void(Finding)> report;
  ObjectId liar = ObjectId::none;  ///< The actor of the latest `lie_fault`.
};

/// Which events a judge is shown.
struct Interest {
  ActionSet of_any;
  std::string_view transport;
  ActionSet of_own;  ///< These also, in the events of `transport`.
};

/// Applies a family of rules. It sees events and the state folded from them, never a model.
class Judge : public Immovable {
 public:
  /// It is shown all events of those kinds.
  Judge(const Court& court, std::initializer_list<Kind> kinds)
      : Judge(court, Interest{.of_any = kinds}) {}
  Judge(const Court& court, const Interest& interest)
      : state_(*court.state), court_(court), interest_(interest) {}

  [[nodiscard]] const Interest& interest() const { return interest_; }
  [[nodiscard]] bool hears(Kind kind) const {
    return interest_.of_any.has_any(kind) || interest_.of_own.has_any(kind);
  }
  virtual void judge(const Event& event) = 0;
  /// Where the next events are known, a judge of any observed message is shown them before each, so
  /// that it can prefetch what one of them will need.
  virtual void foresee(std::span<const Event> /*events*/) const {}
  /// The trace has ended, perhaps before the run did.
  virtual void finish() {}
  /// May add to the message of any judge's finding what it knows of its circumstances.
  virtual void annotate(Finding& /*finding*/) const {}

  void report(const Rule& rule, const Evidence& evidence, ObjectId blame, std::string message,
              std::vector<ObjectId> others = {}) const;
  /// Blames the event's actor.
  void report(const Rule& rule, const Event& event, std::string message) const;

 protected:
  /// The user's thread on whose behalf the object exists, or else the actor that made it.
  [[nodiscard]] ObjectId owner_of(ObjectId id) const;
  /// True if the event puts the machine in that state.
  [[nodiscard]] bool machine_becomes(const Event& event, std::string_view state) const;

  const State& state_;

 private:
  const Court& court_;
  Interest interest_;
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
