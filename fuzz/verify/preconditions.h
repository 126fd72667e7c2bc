#pragma once

// What has to happen before a recorded failure can. A run that passes without it has not shown
// that the failure is gone.

#include <map>
#include <set>

#include "fuzz/explore/counts.h"

namespace fabscope {

/// Counts the steps of a run that do not depend on how a driver's code is written: its threads'
/// calls, and the callbacks, faults and what a transport's counters ask for.
class Milestones final : public TraceObserver {
 public:
  enum class Type : std::uint8_t { call, success, callback, fault, counted };
  struct Key {
    Type type;
    std::string name;

    auto operator<=>(const Key&) const = default;
  };
  struct Count {
    std::uint64_t times = 0;
    Seq first = Seq::none;
  };

  /// Events from `end` on are ignored.
  explicit Milestones(const Registry& registry, Seq end = Seq{UINT64_MAX})
      : registry_(registry), end_(end) {}

  void on_event(const Event& event, const State& state) override;

  /// Each kind that struck, with the call that it struck in.
  [[nodiscard]] std::set<std::string> faults() const;
  /// What a run has to reach, if these end at a failure.
  [[nodiscard]] std::map<Key, Count> needed() const;

  std::map<Key, Count> counts;
  std::map<std::string, std::int64_t> refusals;  ///< The latest failed result of each call.

 private:
  struct OpenCall {
    std::string name;
    bool has_company = false;  ///< Another thread's call was under way at the same time.
  };

  void see_call(const Event& event, const State& state);
  void count(Type type, std::string name, const Event& event);
  void see_return(const Event& event, const std::string& call);

  const Registry& registry_;
  Seq end_;
  std::map<ObjectId, OpenCall> open_calls_;  ///< By thread.
  std::map<std::string, std::int64_t, std::less<>> callback_depths_;
  Counts transport_counts_;
};

/// The milestones before a recorded failure that no later run has reached so far.
class Preconditions {
 public:
  explicit Preconditions(const Milestones& recorded);

  /// Each may be met by another run, since a fix can rule out their coincidence.
  void meet(const Milestones& run);
  void waive() { missing_.clear(); }
  [[nodiscard]] bool are_met() const { return missing_.empty(); }
  /// The earliest few, each as a clause.
  [[nodiscard]] std::vector<std::string> clauses() const;

 private:
  [[nodiscard]] std::string describe(const Milestones::Key& key) const;

  std::map<Milestones::Key, Milestones::Count> missing_;
  std::map<std::string, std::int64_t> refusals_;
};

}  // namespace fabscope
