#pragma once

#include <set>

#include "fuzz/generator.h"
#include "replay/store/metadata.h"

namespace fabscope {

struct TargetInfo {
  std::string name;
  std::string_view transport;
  std::string summary;
  std::string_view layout;          ///< Set for a decoder.
  const FuzzTarget* own = nullptr;  ///< Set for the others.
};

/// The targets that each transport supplies, and `<layout>-decoder` for its messages.
[[nodiscard]] std::vector<TargetInfo> list_targets(const Registry& registry);

/// What a fuzzer's bytes are fed to: a decoder, a transport's state machine, or the schedules and
/// faults of one scenario.
class Target {
 public:
  /// Throws InputError if the name is neither a target's nor a scenario's.
  Target(const Registry& registry, const std::string& name_or_scenario,
         std::vector<std::string> defects);

  /// Fit for a file name.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The decoder's layout, or nothing.
  [[nodiscard]] std::string_view layout() const { return layout_; }

  /// Whether its inputs are runs of the machine.
  [[nodiscard]] bool simulates() const { return fixed_ || plan_; }

  struct Result {
    /// What went wrong, starting with a rule's name or another word for the cause.
    std::optional<std::string> failure;
    std::set<std::size_t> unreached_lines;  ///< Of each `expect reached` that did not hold.
  };

  [[nodiscard]] Result run(ByteView input) const;

  /// For a target that simulates: the run that the input stands for, as text and a schedule.
  [[nodiscard]] std::pair<Recipe, ByteView> recipe_for(ByteView input) const;

 private:
  [[nodiscard]] FuzzCase case_for(ByteView input) const;
  [[nodiscard]] std::optional<std::string> run_decoders(ByteView input) const;

  const Registry* registry_;
  std::string name_;
  std::string_view layout_;
  Recipe recipe_;
  std::optional<Scenario> fixed_;
  std::optional<FuzzPlan> plan_;
  decltype(FuzzTarget::check) check_ = nullptr;
};

}  // namespace fabscope
