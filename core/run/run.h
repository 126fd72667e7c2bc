#pragma once

#include "core/rules/checker.h"
#include "core/run/interpreter.h"
#include "core/run/untried.h"

namespace fabscope {

class Programs;
class Uplink;
struct ProgramCall;

/// True for an error that the scenario neither expects nor excuses.
[[nodiscard]] bool is_unexpected(const Finding& finding, const Scenario& scenario);

/// What the findings of a trace come to. An import has the empty scenario.
[[nodiscard]] Verdict verdict_on(std::span<const Finding> findings, const Scenario& scenario,
                                 const Registry& registry);

/// A scenario plus choices: the one engine behind running, fuzzing and replaying.
class Run final : TraceObserver, ChoiceSource {
 public:
  /// The first events are emitted here, as the machine is built.
  Run(Scenario scenario, const Registry& registry, ChoiceSource& choices, TraceObserver& observer,
      std::vector<std::string> defects = {});
  ~Run() override;

  /// Runs one step. Returns false, and does nothing more, once the run has ended.
  bool step();
  void run_to_end();
  /// Adds an operation, written as in a scenario, on a new thread; or the text of a ProgramCall
  /// or an OutsideInput. Throws InputError.
  void inject(std::string_view operation);
  void inject(ProgramCall call);
  /// Whether a recorded injection comes before the next step.
  [[nodiscard]] bool is_due(const Choice& injection);
  /// Makes it a run of users' programs, which has no limit of steps unless its scenario sets one.
  Programs& programs();
  [[nodiscard]] bool hosts_programs() const { return programs_ != nullptr; }
  /// Null until the first OutsideInput.
  [[nodiscard]] Uplink* uplink() const { return uplink_; }
  /// Whether any of the scenario's own has yet to end.
  [[nodiscard]] bool has_running_thread() const { return interpreter_.has_running_thread(); }

  [[nodiscard]] bool ended() const { return ended_; }
  [[nodiscard]] std::uint64_t step_count() const { return step_count_; }
  [[nodiscard]] const State& state() const { return checker_.state(); }
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }
  /// Without what is `untried`, which another run of a search may yet try.
  [[nodiscard]] Verdict verdict() const;
  [[nodiscard]] Untried untried() const;
  [[nodiscard]] std::span<const std::string> unexercised_defects() const {
    return machine_.unexercised_defects();
  }
  [[nodiscard]] const Scheduler& scheduler() const { return machine_.scheduler; }
  [[nodiscard]] const Faults& faults() const { return machine_.faults; }

 private:
  void on_event(const Event& event, const State& state) override;
  void on_finding(const Finding& finding) override;
  std::size_t pick_step(std::span<const std::string_view> labels) override;
  std::optional<std::uint32_t> fire(const FaultChance& chance) override;

  void take_call(ProgramCall call);
  void take_outside(std::string_view injection);
  void lift_step_limit();
  void announce(std::string_view machine_state);
  void leave_idle();
  void end(std::string_view machine_state);
  [[nodiscard]] std::optional<Unmet> judge(const Expectation& expectation) const;

  Scenario scenario_;
  const Registry& registry_;
  ChoiceSource& choices_;
  TraceObserver& observer_;
  std::vector<Finding> findings_;
  Choice step_choice_;
  Interpreter* watcher_ = nullptr;  ///< Null while the machine is being built.
  Checker checker_;
  Machine machine_;
  Interpreter interpreter_;
  std::unique_ptr<Programs> programs_;
  Uplink* uplink_ = nullptr;
  std::uint64_t step_count_ = 0;
  bool ended_ = false;
};

}  // namespace fabscope
