#pragma once

#include <deque>
#include <list>

#include "core/rules/verdict.h"
#include "core/run/filter_index.h"
#include "core/scenario/core_operations.h"
#include "core/scenario/scenario.h"

namespace fabscope {

/// Builds a scenario's machine, and runs its statements on the machine's threads.
class Interpreter : Immovable {
 public:
  Interpreter(const Scenario& scenario, const Registry& registry, Machine& machine);
  ~Interpreter() override;

  /// Declares the machine's parts and makes the threads runnable.
  void start();
  /// Runs one more statement, on a thread of its own on the first thread's node.
  void start_extra(Statement statement);
  /// Counts the event for the scenario's filters, and wakes whoever waits for it.
  void observe(const Event& event, const State& state);

  [[nodiscard]] std::uint64_t match_count(std::size_t watch) const {
    return watches_[watch].match_count;
  }
  /// What the scenario has declared, in its order.
  [[nodiscard]] std::span<const ResourcePtr> devices() const { return devices_; }
  [[nodiscard]] bool has_running_thread() const { return running_thread_count_ != 0; }
  /// Operations that gave another result than the scenario states.
  [[nodiscard]] const std::vector<Unmet>& wrong_results() const { return wrong_results_; }
  /// The first event that the filter matched.
  [[nodiscard]] Seq first_match(std::size_t watch) const { return watches_[watch].first_match; }
  /// Those of the scenario's that no event has had.
  [[nodiscard]] std::span<const Scenario::UnknownName* const> unseen_names() const {
    return unseen_names_;
  }
  /// Each line whose call was never made for want of a handle, with no `->` to say so.
  [[nodiscard]] std::vector<std::size_t> skipped_lines() const;
  /// Whether callbacks were nested so deeply that one ran without its statements.
  [[nodiscard]] bool has_cut_a_callback() const { return has_cut_a_callback_; }

 private:
  struct Variable {
    ResourcePtr resource;  ///< Null if the operation that assigned it failed.
    bool assigned = false;
    WaitQueue waiters;
  };
  struct Watch {
    std::uint64_t match_count = 0;
    Seq first_match = Seq::none;
    WaitQueue waiters;
  };
  /// What statements run within: a thread's body or one run of a callback.
  struct Frame {
    Caller caller;
    ResourcePtr self;
  };

  void start_thread(const Scenario::ThreadPlan& plan);
  /// Gives a variable its value, and starts the threads of a process that has just been made.
  void assign(std::size_t variable, ResourcePtr resource);
  Task<> run_thread(ThreadHandle& handle, const Statements& body, Caller caller);
  Task<> run_callback(std::size_t index, Caller caller, ResourcePtr self);
  Task<> run_block(const Statements& block, const Frame& frame);
  Task<> run_operation(const Statement& statement, const Frame& frame);
  /// The first of its handles that another thread has yet to make.
  [[nodiscard]] std::optional<std::size_t> awaited_variable(const Statement& statement) const;
  /// False if the process exits meanwhile.
  Task<bool> wait_for_handles(const Statement& statement, const Frame& frame);
  Task<> wait_until(const Statement& statement);
  static bool exiting(const Frame& frame);
  /// What a thread did not live to make counts as failed, so that nobody waits for it.
  void give_up_handles(const Statements& block);
  Task<> release_holdings(Caller caller);
  Call prepare(const Statement& statement, const Frame& frame);
  void conclude(const Statement& statement, const Call& call, std::int64_t result);
  void emit_call(const Operation& operation, const Call& call, Subject subject);

  const Scenario& scenario_;
  const Registry& registry_;
  Machine& machine_;
  std::deque<Variable> variables_;
  std::vector<Watch> watches_;
  FilterIndex watch_index_;
  std::vector<std::uint64_t> callback_runs_;
  std::vector<ResourcePtr> devices_;
  std::list<Statements> extra_bodies_;
  std::vector<std::shared_ptr<ThreadHandle>> threads_;
  std::vector<ResourcePtr> made_processes_;
  std::size_t running_thread_count_ = 0;
  Node* first_node_ = nullptr;
  std::size_t callback_depth_ = 0;
  bool has_cut_a_callback_ = false;
  std::vector<Unmet> wrong_results_;
  std::vector<const Scenario::UnknownName*> unseen_names_;
  enum class LineUse : std::uint8_t { none, skipped, called };
  std::vector<LineUse> line_uses_;
};

}  // namespace fabscope
