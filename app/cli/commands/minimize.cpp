#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "app/cli/report/progress_line.h"
#include "core/base/text.h"
#include "fuzz/triage/triage.h"

namespace fabscope::cli {
namespace {

struct MinimizeOptions {
  std::string capture;
  std::string output;
  std::string scenario;
  std::string rule;
};

Exit minimize_command(const Context& context, const MinimizeOptions& options) {
  const ShownProgress progress;
  const Registry& registry = *context.registry;
  const Rule* rule = registry.find_rule(options.rule);
  if (rule == nullptr && !options.rule.empty())
    throw InputError("unknown rule '{}'{}", options.rule,
                     suggestion(options.rule, registry.rule_names()));
  OutputFile capture(options.output, context.overwrite());
  std::optional<OutputFile> scenario;
  if (!options.scenario.empty()) scenario.emplace(options.scenario, context.overwrite());

  const TemporaryFolder folder;
  const std::filesystem::path least = folder.path() / "least.fabcap";
  const Minimized result =
      minimize_capture(registry, options.capture, least, rule == nullptr ? "" : rule->name);
  capture.commit(read_whole(least));
  if (scenario) scenario->commit(result.scenario);
  if (context.json) {
    print_json(JsonObject()
                   .add("file", options.output)
                   .add("cause", result.failure.cause)
                   .add("message", result.failure.message)
                   .add("operations", result.operation_count)
                   .add("operations_before", result.original_operation_count)
                   .add("scenario", result.scenario));
    return Exit::clean;
  }
  for (std::string_view rest = result.scenario; rest.contains('\n');
       rest.remove_prefix(rest.find('\n') + 1))
    print_line(rest.substr(0, rest.find('\n')));
  print_progress(fmt::format("{}: from {} to {}", options.output,
                             counted(result.original_operation_count, "operation"),
                             result.operation_count));
  return Exit::clean;
}

}  // namespace

void declare_minimize(Command& root) {
  Command& command = root.add("minimize", "Shrink a failing capture, and print its scenario");
  MinimizeOptions& options = command.runs(minimize_command);
  command.takes("capture", options.capture, "A recorded run").required();
  command.takes("-o,--output CAP", options.output, "The smaller capture").writes().required();
  command.takes("--scenario FAB", options.scenario, "Also write its scenario here").writes();
  command
      .takes("--rule RULE", options.rule, "Keep this rule's finding (default: the first failure)")
      .offers_listed("rules");
  command.allow_module();
  command.allow_force();
}

}  // namespace fabscope::cli
