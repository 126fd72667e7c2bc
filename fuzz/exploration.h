#pragma once

// The search of one scenario's schedules and random faults, without a fuzzer's feedback.

#include "core/scenario/run.h"
#include "fuzz/pin_count.h"

namespace fabscope {

enum class Strategy : std::uint8_t { random, pct };
inline constexpr std::array<std::string_view, 2> strategy_names{"random", "pct"};

/// With the scenario, it settles a run.
struct Schedule {
  Strategy strategy = Strategy::random;
  std::uint64_t seed = 1;
};

struct Exploration {
  /// In how many runs each thing happened, by its name.
  using Tally = std::map<std::string, std::uint64_t>;
  /// Schedules are told apart only up to this many.
  static constexpr std::size_t max_distinct = 1'000'000;

  Schedule chosen;  ///< The run that failed, or else the first that reached most.
  bool run_failed = false;
  /// Each `expect reached` that no run met, if the search was not cut short by a failure.
  std::vector<Unmet> never_reached;

  std::array<std::uint64_t, strategy_names.size()> run_counts{};
  std::uint64_t distinct_count = 0;
  std::map<std::size_t, std::uint64_t> reached;  ///< For each `expect reached`, by its line.
  Tally findings;
  Tally callbacks;  ///< As "transport:name".
  Tally states;     ///< Likewise.
  PinCount pins;

  [[nodiscard]] std::uint64_t run_count() const { return run_counts[0] + run_counts[1]; }
  [[nodiscard]] bool passed() const {
    return !run_failed && never_reached.empty() && !pins.lacks_callbacks();
  }
};

/// Borrows all that it is given.
class Explorer {
 public:
  Explorer(const Scenario& scenario, const Registry& registry,
           const std::vector<std::string>& defects)
      : scenario_(&scenario), registry_(&registry), defects_(&defects) {}

  [[nodiscard]] std::unique_ptr<ChoiceSource> choices_for(const Schedule& schedule);

  /// Tries consecutive seeds up to the first run that fails, by one strategy or by each in turn.
  /// An `expect reached` has to hold in one run, and all else in every run.
  [[nodiscard]] Exploration explore(std::uint64_t first_seed, std::uint64_t count,
                                    std::optional<Strategy> only);

 private:
  [[nodiscard]] std::uint64_t horizon();

  const Scenario* scenario_;
  const Registry* registry_;
  const std::vector<std::string>* defects_;
  std::optional<std::uint64_t> horizon_;
};

}  // namespace fabscope
