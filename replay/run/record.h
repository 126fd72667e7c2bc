#pragma once

#include "core/run/run.h"
#include "replay/store/capture_writer.h"

namespace fabscope {

/// The scenario at that path or, if there is no such file, the built-in one. Throws InputError.
[[nodiscard]] RunConfig find_scenario(const std::string& path_or_name);

/// Checks the configuration's defects, and parses its scenario with its settings. Throws
/// InputError.
[[nodiscard]] Scenario prepare_scenario(const RunConfig& config, const Registry& registry);

/// Throws InputError for a name in a filter that no event can have. Where a user's code brings
/// names of its own, that is left to the verdict.
void require_known_names(const Scenario& scenario, const Registry& registry);

/// The scenario of a capture, which says what errors were meant to happen. It is empty, and so
/// excuses none, for an import or if it does not parse.
[[nodiscard]] Scenario recorded_scenario(const Metadata& metadata, const Registry& registry);

[[nodiscard]] Metadata metadata_for(const RunConfig& config, const Registry& registry);

/// How a run went.
struct Outcome {
  Verdict verdict;
  std::vector<Finding> findings;  ///< In the order of their events.
  std::uint64_t event_count = 0;
  Time duration{};

  /// Of a run that stands alone, so that what it did not try counts.
  static Outcome of(const Run& run);
};

/// What the rules find in the events that `feed` gives, in the order of those. `observer` sees the
/// events on the way.
[[nodiscard]] std::vector<Finding> check_events(const Registry& registry,
                                                const std::function<void(EventSink&)>& feed,
                                                TraceObserver* observer = nullptr);

/// Keeps the findings, and passes everything on to another observer, if there is one.
class FindingCollector final : public TraceObserver {
 public:
  explicit FindingCollector(TraceObserver* next = nullptr) : next_(next) {}

  void on_event(const Event& event, const State& state) override {
    if (next_ != nullptr) next_->on_event(event, state);
  }
  void on_finding(const Finding& finding) override {
    findings.push_back(finding);
    if (next_ != nullptr) next_->on_finding(finding);
  }

  std::vector<Finding> findings;

 private:
  TraceObserver* next_;
};

/// Passes everything on to several observers.
class Observers final : public TraceObserver {
 public:
  explicit Observers(std::vector<TraceObserver*> observers) : observers_(std::move(observers)) {}

  void on_event(const Event& event, const State& state) override {
    for (TraceObserver* observer : observers_) observer->on_event(event, state);
  }
  void on_finding(const Finding& finding) override {
    for (TraceObserver* observer : observers_) observer->on_finding(finding);
  }
  void on_choice(const Choice& choice) override {
    for (TraceObserver* observer : observers_) observer->on_choice(choice);
  }

 private:
  std::vector<TraceObserver*> observers_;
};

/// Calls a function for each event, with the state after it.
class EventVisitor final : public TraceObserver {
 public:
  using Visit = std::function<void(const Event&, const State&)>;

  explicit EventVisitor(Visit visit) : visit_(std::move(visit)) {}
  void on_event(const Event& event, const State& state) override { visit_(event, state); }

 private:
  Visit visit_;
};

}  // namespace fabscope
