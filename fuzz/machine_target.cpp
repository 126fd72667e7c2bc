#include "fuzz/machine_target.h"

#include <fmt/core.h>

#include "fuzz/generator.h"
#include "replay/record.h"

namespace fabscope {
namespace {

class MachineTarget final : public Target {
 public:
  MachineTarget(const Registry& registry, std::string name, Recipe recipe,
                std::optional<FuzzPlan> plan)
      : Target(std::move(name)),
        registry_(registry),
        recipe_(std::move(recipe)),
        plan_(std::move(plan)),
        fixed_(plan_ ? Scenario() : prepare_scenario(recipe_, registry)) {}

  [[nodiscard]] Result run(ByteView input, TraceObserver& observer) const override {
    // An RNR storm beside a long timeout takes millions of steps that show nothing new.
    constexpr std::uint64_t long_run_steps = 2'000;
    constexpr Time long_run_time = std::chrono::milliseconds(100);
    FuzzCase fuzz_case = case_for(input);
    ByteChoices choices(fuzz_case.schedule);
    Run run(std::move(fuzz_case.scenario), registry_, choices, observer, recipe_.defects);
    while (run.step())
      if (plan_ && run.step_count() > long_run_steps && run.state().time() > long_run_time) break;

    const Verdict verdict = run.verdict();
    Result result{.event_count = raw(run.state().seq())};
    for (const Unmet& unmet : verdict.unmet) {
      if (unmet.unreached)
        result.unreached_lines.insert(unmet.line);
      else
        result.failure =
            Failure::from_text(fmt::format("expectation: line {}: {}", unmet.line, unmet.message));
    }
    if (!verdict.unexpected.empty())
      result.failure = {verdict.unexpected[0].rule, verdict.unexpected[0].rule,
                        verdict.unexpected[0].message};
    return result;
  }

  [[nodiscard]] bool simulates() const override { return true; }

  [[nodiscard]] Bytes generate(std::uint64_t seed) const override {
    std::mt19937_64 random(seed);
    Bytes input(random() % 400);
    for (std::uint8_t& byte : input) byte = static_cast<std::uint8_t>(random());
    return input;
  }

  [[nodiscard]] Bytes mutate(ByteView input, ByteView /*donor*/,
                             std::uint64_t seed) const override {
    Bytes changed = generate(seed);
    changed.insert(changed.begin(), input.begin(),
                   input.begin() + static_cast<std::ptrdiff_t>(seed % (input.size() + 1) % 400));
    return changed;
  }

  [[nodiscard]] FuzzStory story_of(ByteView input) const override {
    const FuzzCase fuzz_case = case_for(input);
    FuzzStory story{recipe_, std::make_unique<ByteChoices>(fuzz_case.schedule)};
    if (plan_) story.recipe.text = print_scenario(fuzz_case.scenario);
    return story;
  }

 private:
  [[nodiscard]] FuzzCase case_for(ByteView input) const {
    return plan_ ? generate_case(registry_, *plan_, input) : FuzzCase{fixed_, input};
  }

  const Registry& registry_;
  Recipe recipe_;
  std::optional<FuzzPlan> plan_;
  Scenario fixed_;
};

}  // namespace

std::unique_ptr<Target> make_machine_target(const Registry& registry, std::string_view transport,
                                            const FuzzTarget& target,
                                            std::vector<std::string> defects) {
  const std::string name(target.name);
  return std::make_unique<MachineTarget>(
      registry, name, Recipe{.name = "fuzz-" + name, .defects = std::move(defects)},
      FuzzPlan(registry, transport, target));
}

std::unique_ptr<Target> make_scenario_target(const Registry& registry, Recipe recipe) {
  std::string name = "scenario-" + std::filesystem::path(recipe.name).stem().string();
  return std::make_unique<MachineTarget>(registry, std::move(name), std::move(recipe),
                                         std::nullopt);
}

}  // namespace fabscope
