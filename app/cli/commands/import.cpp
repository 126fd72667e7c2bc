#include <fmt/format.h>

#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/output.h"
#include "app/cli/report/progress_line.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"
#include "replay/import/trace_file.h"

namespace fabscope::cli {
namespace {

struct ImportRequest {
  std::vector<std::string> files;
  std::string output;
  PacketFlags packets;
};

ImportInputs open_importable(std::span<const std::string> files) {
  std::vector<TraceInput> traces =
      open_traces(files, [](const InputError& error) { throw InputError(error); });
  for (const TraceInput& trace : traces)
    if (!trace.capture.empty()) {
      // It may be some other program's database.
      static_cast<void>(file_kind(trace.capture));
      throw InputError(trace.name() +
                       ": this is a capture already, not a pcap, a log or a file of events");
    }
  return std::move(traces.at(0).inputs);
}

std::string import_summary(const Imported& imported) {
  const ImportReport& report = imported.report;
  std::vector<std::string> read;
  if (report.packet_count != 0) read.push_back(counted(report.packet_count, "packet"));
  if (report.record_count != 0) read.push_back(counted(report.record_count, "record"));
  std::string text = fmt::format("{} as {}", fmt::join(read, " and "),
                                 counted(imported.metadata.event_count, "event"));
  if (report.skipped_count != 0)
    text += fmt::format(", without {} of other traffic", report.skipped_count);
  if (report.excluded_count != 0)
    text += fmt::format(", leaving out {} as asked", report.excluded_count);
  return fmt::format("{}; {}", text, tally(imported.findings));
}

Exit import_command(const Context& context, const ImportRequest& request) {
  const ShownProgress progress;
  const PacketOptions options = request.packets.parse(*context.registry);
  ImportInputs inputs = open_importable(request.files);
  const Imported imported =
      import_to_capture(inputs, options, *context.registry, request.output, context.overwrite());
  const Verdict& scope = imported.metadata.reasons;
  if (context.json)
    print_json(JsonObject()
                   .add("file", request.output)
                   .add("packets", imported.report.packet_count)
                   .add("skipped", imported.report.skipped_count)
                   .add("excluded", imported.report.excluded_count)
                   .add("records", imported.report.record_count)
                   .add("events", imported.metadata.event_count)
                   .add("digest", imported.metadata.digest)
                   .add("findings", imported.findings.size())
                   .add("examined", scope.examined)
                   .add("unexamined", scope.unexamined));
  else
    print_line("{}: {}", request.output, import_summary(imported));
  if (!context.json) print_scope(scope);
  return conclude_reading(imported.report.reading(), imported.report.warnings);
}

}  // namespace

void declare_import(Command& root) {
  Command& command = root.add("import", "Make a capture of pcaps, logs or files of events");
  ImportRequest& request = command.runs(import_command);
  command.takes("files", request.files, "Several are read as one; '-' is standard input")
      .required();
  command.takes("-o,--output CAP", request.output, "The capture").writes().required();
  request.packets.declare(command);
  command.allow_force();
}

}  // namespace fabscope::cli
