#include <fmt/format.h>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "core/base/text.h"
#include "core/scenario/scenario.h"
#include "replay/run/builtin_scenarios.h"

namespace fabscope::cli {
namespace {

std::string operation_page(const Operation& operation) {
  std::string page = fmt::format("{}\n\n{}.\n", synopsis(operation), operation.summary);
  for (const Argument& argument : operation.arguments) {
    std::string text(argument.summary);
    if (argument.type == Argument::Type::number)
      text += fmt::format("{}{} to {}", text.empty() ? "" : "; ", argument.min, argument.max);
    if (argument.type == Argument::Type::flags) {
      std::vector<std::string_view> flags = split(argument.words, ' ');
      std::erase(flags, "-");
      text +=
          fmt::format("{}a number, or any of {}", text.empty() ? "" : "; ", fmt::join(flags, "+"));
    }
    if (!text.empty()) page += fmt::format("  {:<14}{}\n", argument.name, text);
  }
  return page;
}

Exit explain_command(const Context& context, const std::string& name) {
  const Registry& registry = *context.registry;
  std::vector<std::string_view> known = registry.rule_names();
  JsonObject object;
  object.add("name", name);
  std::string page;
  if (const Rule* rule = registry.find_rule(name)) {
    object.add("severity", name_of(rule->severity))
        .add("summary", rule->summary)
        .add("explanation", rule->explanation);
    page = fmt::format("{} ({})\n{}.\n\n{}", name, name_of(rule->severity), rule->summary,
                       fmt::join(wrap_words(rule->explanation, 80), "\n"));
  }
  for (const Operation* operation : registry.operations()) {
    known.push_back(operation->name);
    if (operation->name == name) page += (page.empty() ? "" : "\n") + operation_page(*operation);
  }
  for (const BuiltinScenario& scenario : builtin_scenarios()) {
    known.push_back(scenario.name);
    if (scenario.name == name) page = scenario.text;
  }
  if (page.empty())
    throw InputError("'{}' is not a rule, operation or built-in scenario{}", name,
                     suggestion(name, known));
  if (context.json)
    print_json(object.add("text", page));
  else
    print_lines(page);
  return Exit::clean;
}

}  // namespace

void declare_explain(Command& root) {
  Command& command = root.add("explain", "Explain a rule, an operation or a built-in scenario");
  command.takes("name", command.runs(explain_command), "As 'list' prints it")
      .required()
      .offers_listed("rules")
      .offers_listed("operations")
      .offers_listed("scenarios");
}

}  // namespace fabscope::cli
