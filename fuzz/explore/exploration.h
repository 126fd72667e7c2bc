#pragma once

// The search of one scenario's schedules and random faults, without a fuzzer's feedback.

#include <unordered_set>

#include "core/run/run.h"
#include "fuzz/explore/bounded_search.h"
#include "fuzz/explore/counts.h"

namespace fabscope {

enum class Strategy : std::uint8_t { random, pct };
inline constexpr std::array<std::string_view, 2> strategy_names{"random", "pct"};

/// With the scenario, it settles a run.
struct Schedule {
  Strategy strategy = Strategy::random;
  std::uint64_t seed = 1;
  /// If a bounded search found it, these settle it instead.
  std::optional<Picks> picks;
  std::uint64_t preemption_count = 0;

  /// "seed 3", "seed 4, schedule pct", "a schedule with 2 preemptions".
  [[nodiscard]] std::string text() const;
  /// The seed with which a plain `run` repeats it, if there is one.
  [[nodiscard]] std::optional<std::uint64_t> plain_seed() const {
    return strategy == Strategy::random && !picks ? std::optional(seed) : std::nullopt;
  }
};

/// Consecutive seeds, by one strategy or by each in turn; or every schedule within a bound.
struct SearchPlan {
  std::uint64_t first_seed = 1;
  std::uint64_t count = 1;
  std::optional<Strategy> only;
  std::optional<std::uint64_t> max_preemptions;

  [[nodiscard]] Schedule schedule_at(std::uint64_t index) const {
    return {only.value_or(static_cast<Strategy>(index % strategy_names.size())),
            first_seed + index};
  }
};

struct Exploration {
  /// In how many runs each thing happened, by its name.
  using Tally = std::map<std::string, std::uint64_t>;
  /// An `expect reached`.
  struct Goal {
    std::string filter;
    std::uint64_t run_count = 0;
  };
  /// Schedules are told apart only up to this many.
  static constexpr std::size_t max_distinct = 1'000'000;

  Schedule chosen;  ///< The run that failed, or else the first that reached most.
  Verdict verdict;  ///< Once the search has ended.

  std::array<std::uint64_t, strategy_names.size()> run_counts{};
  std::uint64_t distinct_count = 0;
  std::optional<bool> is_finished;    ///< If it was bounded: whether every such schedule was run.
  std::map<std::size_t, Goal> goals;  ///< By line.
  Tally findings;
  Tally callbacks;  ///< As "transport:name".
  Tally states;     ///< Likewise.
  Counts counts;

  [[nodiscard]] std::uint64_t run_count() const { return run_counts[0] + run_counts[1]; }
};

/// Tries schedules up to the first that fails. An `expect reached` has to hold in one run, and all
/// else in every run.
class Explorer : Immovable {
 public:
  Explorer(Scenario scenario, const Registry& registry, std::vector<std::string> defects,
           SearchPlan plan = {});
  ~Explorer() override;

  /// Takes at most so many steps, and returns false once the search has ended.
  bool go_on(std::uint64_t max_steps);
  const Exploration& explore();
  [[nodiscard]] const Exploration& exploration() const { return exploration_; }

  [[nodiscard]] std::unique_ptr<ChoiceSource> choices_for(const Schedule& schedule);

 private:
  struct Attempt;

  /// False while it has not come to the end of the run that it measures.
  bool measure_horizon(std::uint64_t max_steps);
  void account_for(const Attempt& attempt);
  /// False if the search ends with that.
  bool step_bounded_search(BoundedSearch& search, Attempt& attempt);
  [[nodiscard]] std::string describe_extent() const;
  void conclude();

  Scenario scenario_;
  const Registry& registry_;
  std::vector<std::string> defects_;
  SearchPlan plan_;
  std::optional<std::uint64_t> horizon_;  ///< How many choices a run has to make.
  std::optional<BoundedSearch> bounded_;
  std::unique_ptr<Attempt> measuring_;
  std::unique_ptr<Attempt> attempt_;
  Exploration exploration_;
  std::unordered_set<std::uint64_t> fingerprints_;
  std::size_t fewest_unreached_ = SIZE_MAX;
  Untried untried_;
  bool has_ended_ = false;
};

}  // namespace fabscope
