#include "replay/import/import.h"

#include <fmt/core.h>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "core/trace/text.h"

namespace fabscope::cli {
namespace {

struct ImportCommandOptions {
  std::vector<std::string> files;
  std::string output;
};

Exit import_command(const Context& context, const ImportCommandOptions& options) {
  const auto& [files, output] = options;
  const std::vector<std::filesystem::path> paths(files.begin(), files.end());
  for (const std::filesystem::path& path : paths) require_distinct(output, path);
  const auto [report, findings, metadata] =
      import_to_capture(paths, *context.registry, output, context.overwrite());
  print_warnings(report.warnings);
  if (context.json)
    print_json(JsonObject()
                   .add("file", output)
                   .add("packets", report.packet_count)
                   .add("skipped", report.skipped_count)
                   .add("events", metadata.event_count)
                   .add("digest", metadata.digest)
                   .add("findings", findings.size()));
  else
    print_line(fmt::format("{}: {} as {}{}; {}", output, counted(report.packet_count, "packet"),
                           counted(metadata.event_count, "event"),
                           report.skipped_count == 0
                               ? ""
                               : fmt::format(", without {} of other traffic", report.skipped_count),
                           tally(findings)));
  return Exit::clean;
}

}  // namespace

void declare_import(Command& root) {
  Command& command = root.add("import", "Make a capture of pcap or pcapng files");
  ImportCommandOptions& options = command.runs(import_command);
  command.texts("files", options.files, "Several are read as one, in time order").required();
  command.text("-o,--output", options.output, "The capture").shown_as("CAP").required();
  command.allow_force();
}

}  // namespace fabscope::cli
