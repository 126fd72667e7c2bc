#include "replay/import/import.h"

#include <fmt/core.h>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "core/trace/text.h"

namespace fabscope::cli {

Exit import_command(const Context& context, std::span<const std::string> files,
                    const std::string& output) {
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

}  // namespace fabscope::cli
