#include "replay/export/export.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iostream>

#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/output.h"
#include "app/cli/report/progress_line.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"
#include "core/logs/line_prefix.h"
#include "replay/import/trace_filter.h"

namespace fabscope::cli {
namespace {

struct ExportRequest {
  std::string file;
  std::string output;
  std::string format;
  std::string filter;
  std::string from;
  std::string to;
  std::optional<std::uint64_t> around;
  std::optional<std::uint32_t> context;
  std::string tap;
  PacketFlags packets;
};

ExportFormat export_format(const ExportRequest& request) {
  if (request.format.empty()) {
    if (const auto format = export_format_for(request.output)) return *format;
    throw InputError("{}: end the name in .pcapng, .json, .csv or .html, or give --format",
                     request.output);
  }
  const std::string_view name = request.format;
  const auto* found = std::ranges::find(export_format_names, name);
  if (found == export_format_names.end())
    throw InputError("--format takes {}, not '{}'{}", fmt::join(export_format_names, ", "), name,
                     suggestion(name, export_format_names));
  return static_cast<ExportFormat>(found - export_format_names.begin());
}

/// An end of the range is an event's number, a time since the start, or a date.
void read_end(const std::string& flag, const std::string& text, const Metadata& metadata, Seq& seq,
              Time& time) {
  if (text.empty()) return;
  std::string_view rest = text;
  const Stamp stamp = take_prefix(rest).stamp;
  if (const auto number = parse_number(text); number && !text.starts_with('-')) {
    seq = Seq{*number};
  } else if (const auto duration = parse_duration(text)) {
    time = *duration;
  } else if (stamp.date && stamp.has_year && stamp.zone_name.empty() && rest.empty()) {
    const std::optional<Time> start = start_time(metadata);
    if (!start)
      throw InputError("{}: this trace has no dates; give an event's number, or a time such as 5ms",
                       flag);
    time = *stamp.date - *start;
  } else {
    throw InputError(
        "{} takes an event's number, a time such as 5ms, or a date such as "
        "2026-10-23T11:51:15Z, not '{}'",
        flag, text);
  }
}

void narrow(Selection& selection, const ExportRequest& request, StoredTrace& trace) {
  constexpr std::uint32_t default_context = 100;
  read_end("--from", request.from, trace.reader().metadata(), selection.first, selection.from);
  read_end("--to", request.to, trace.reader().metadata(), selection.last, selection.to);
  if (selection.first > selection.last || selection.from > selection.to)
    throw InputError("--from is after --to");
  if (!request.around) {
    if (request.context) throw InputError("--context needs --around");
    return;
  }
  if (*request.around > trace.reader().event_count())
    throw InputError("{}: there is no event {}; the last is {}", trace.name(), *request.around,
                     trace.reader().event_count());
  const std::uint64_t context = request.context.value_or(default_context);
  selection.first =
      std::max(selection.first, Seq{*request.around - std::min(*request.around, context)});
  selection.last = std::min(selection.last, Seq{*request.around + context});
}

Exit export_command(const Context& context, const ExportRequest& request) {
  const Registry& registry = *context.registry;
  ExportOptions options{export_format(request), {}, request.tap};
  const bool has_packets = options.format == ExportFormat::pcapng;
  if (!request.tap.empty() && !has_packets) throw InputError("--tap is for pcapng only");
  std::optional<OutputFile> output;
  if (request.output != "-") {
    output.emplace(request.output, context.overwrite());
  } else if (has_packets && isatty(STDOUT_FILENO) != 0) {
    throw InputError("pcapng is not text; send it to a file or a pipe");
  } else {
    outlive_closed_output(false);
  }
  std::optional<ShownProgress> progress;
  if (output || isatty(STDOUT_FILENO) == 0) progress.emplace();
  StoredTrace trace(open_trace(request.file), registry, request.packets.parse(registry));
  options.selection.filter = parse_filter_for(trace, request.filter, registry);
  narrow(options.selection, request, trace);

  std::ofstream file;
  if (output) file.open(output->working_path(), std::ios::binary);
  std::ostream out(output ? file.rdbuf() : std::cout.rdbuf());
  // The first failure ends the work, while errno still tells its cause.
  out.exceptions(std::ios::badbit);
  std::uint64_t count = 0;
  try {
    count = export_trace(trace, registry, options, out);
    out.flush();
  } catch (const std::ios::failure&) {
    throw InputError("{}: cannot write the file: {}", request.output,
                     std::generic_category().message(errno));
  }
  const Exit status = conclude_reading(trace.reading(), trace.warnings());
  if (!output) return status;
  output->commit();
  const std::string_view format = export_format_names[raw(options.format)];
  if (context.json)
    print_json(JsonObject().add("file", request.output).add("format", format).add("events", count));
  else
    print_line("{}: {} as {}", request.output, counted(count, has_packets ? "packet" : "event"),
               format);
  return status;
}

}  // namespace

void declare_export(Command& root) {
  Command& command =
      root.add("export", "Write a trace as pcapng, Perfetto's JSON, CSV or an HTML report");
  ExportRequest& request = command.runs(export_command);
  command.takes("file", request.file, any_trace).required();
  command
      .takes("-o,--output OUT", request.output,
             "Ends in .pcapng, .json, .csv or .html; '-' is standard output")
      .writes()
      .required();
  command
      .takes("--format NAME", request.format,
             "pcapng, perfetto, csv or html (default: by the output's name)")
      .offers(export_format_names);
  command.takes("--filter EXPR", request.filter, "Only the events that match");
  command.takes("--from WHEN", request.from,
                "From this event, time since the start (5ms) or UTC date");
  command.takes("--to WHEN", request.to, "Up to and with this one");
  command.number("--around", request.around, "Only this event and those near it", 1);
  command.number("--context", request.context, "How many on each side of it (default 100)");
  command.takes(
      "--tap NAME", request.tap,
      "Capture simulated packets at this node or device (default: the end of each cable that "
      "sends first)");
  command.allow_force();
  request.packets.declare_knowledge(command);
}

}  // namespace fabscope::cli
