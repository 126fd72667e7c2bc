#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "core/trace/describe.h"
#include "replay/export/event_json.h"
#include "replay/import/trace_filter.h"
#include "replay/run/record.h"
#include "replay/survey/examination.h"
#include "replay/survey/packet_timing.h"

namespace fabscope::cli {
namespace {

struct EventsOptions {
  std::string file;
  std::string filter;
  PacketFlags packets;
};

Exit events_command(const Context& context, const EventsOptions& options) {
  const auto& [file, filter, packets] = options;
  const Layouts layouts = context.registry->layouts();
  const PacketOptions knowledge = packets.parse(*context.registry);
  PacketTiming timing;
  FieldReader fields(layouts);
  TextBuffer line;
  const auto timed = [&](const Event& event) -> const Event& { return timing.timed(event); };
  const auto print = [&](const Event& event, const State& state) {
    if (!context.json) {
      print_line("{:>7}  {}", raw(event.seq), describe(timed(event), state, layouts));
      return;
    }
    fields.read(timed(event), state);
    line.clear();
    add_json_line(line, event, state, fields);
    print_json_lines(line.text());
  };
  std::optional<Filter> known;
  try {
    known = Filter::parse_option(filter, context.registry->filter_scope());
  } catch (const InputError&) {
    // It may name fields of the trace's own.
    known.reset();
  }
  TraceInput input = open_trace(file);
  if (known && !known->needs_timing() && input.capture.empty()) {
    // An import can be printed as it comes.
    EventVisitor printer([&](const Event& event, const State& state) {
      if (known->matches(event, state, layouts)) print(event, state);
    });
    Checker folder({}, printer);
    const TraceFile trace = read_trace(std::move(input), *context.registry, folder, knowledge);
    return conclude_reading(trace.reading(), trace.import.caveats());
  }
  StoredTrace trace(std::move(input), *context.registry, knowledge);
  const Filter wanted = parse_filter_for(trace, filter, *context.registry);
  if (wanted.needs_timing()) timing = PacketTiming(survey_of(trace, *context.registry));
  read_matching(trace.reader(), wanted, layouts, print, timed);
  return conclude_reading(trace.reading(), trace.warnings());
}

}  // namespace

void declare_events(Command& root) {
  Command& command = root.add("events", "Print the events of a trace");
  EventsOptions& options = command.runs(events_command);
  command.takes("file", options.file, any_trace).required();
  command.takes("--filter EXPR", options.filter, "Such as 'bth.psn == 12 && kind == message'");
  options.packets.declare_knowledge(command);
}

}  // namespace fabscope::cli
