#include "fuzz/parsers/parser_targets.h"

#include "core/base/text.h"
#include "replay/run/builtin_scenarios.h"
#include "replay/run/record.h"

namespace fabscope {
namespace {

std::vector<Bytes> as_inputs(const std::vector<std::string>& texts) {
  std::vector<Bytes> inputs;
  inputs.reserve(texts.size());
  for (const std::string& text : texts) inputs.emplace_back(text.begin(), text.end());
  return inputs;
}

class ParserTarget final : public Target {
 public:
  ParserTarget(const Registry& registry, const Parser& parser)
      : Target(std::string(parser.name)), registry_(registry), parser_(parser) {}

  [[nodiscard]] Result run(ByteView input, TraceObserver& /*observer*/) const override {
    std::optional<std::string> problem;
    try {
      problem = parser_.check(registry_, input);
    } catch (const InputError&) {
      return {};
    } catch (const std::exception& error) {
      problem = fmt::format("exception: {}", error.what());
    }
    if (!problem) return {};
    Failure failure = Failure::from_text(*problem);
    failure.signature += " in " + name();
    return {std::move(failure)};
  }

  [[nodiscard]] std::vector<Bytes> starting_inputs() const override {
    std::vector<Bytes> inputs = as_inputs(parser_.starting_inputs(registry_));
    std::erase_if(inputs, [&](const Bytes& input) { return input.size() > max_input_size(); });
    return inputs;
  }
  [[nodiscard]] std::vector<Bytes> dictionary() const override {
    return as_inputs(parser_.tokens(registry_));
  }
  [[nodiscard]] std::size_t max_input_size() const override { return parser_.max_input_size; }

 private:
  const Registry& registry_;
  Parser parser_;
};

}  // namespace

std::vector<Parser> all_parsers() {
  std::vector<Parser> parsers;
  for (const auto group : {language_parsers, capture_parsers, import_parsers, wire_parsers})
    std::ranges::copy(group(), std::back_inserter(parsers));
  return parsers;
}

std::unique_ptr<Target> make_parser_target(const Registry& registry, const Parser& parser) {
  return std::make_unique<ParserTarget>(registry, parser);
}

void run_builtin_scenarios(const Registry& registry,
                           const std::function<TraceObserver&()>& observer_for_next) {
  // The long ones go on repeating themselves.
  constexpr std::uint64_t max_steps = 1000;
  for (const auto& [name, text] : builtin_scenarios()) {
    SeededChoices choices(1);
    Run run(parse_scenario(text, name, registry), registry, choices, observer_for_next());
    while (run.step_count() < max_steps && run.step()) {
    }
  }
}

std::vector<std::string> tokens_in(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '|');
  return {parts.begin(), parts.end()};
}

}  // namespace fabscope
