#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "core/trace/describe.h"
#include "replay/import/json/shape_text.h"
#include "replay/import/trace_filter.h"
#include "replay/run/record.h"
#include "replay/survey/examination.h"
#include "replay/survey/packet_timing.h"

namespace fabscope::cli {
namespace {

JsonObject event_json(const Event& event, const State& state, const Fields& fields) {
  JsonObject object;
  object.add("seq", raw(event.seq))
      .add("time_ns", event.time.count())
      .add("kind", name_of(event.kind()))
      .add("action", name_of(event.action))
      .add("transport", event.transport)
      .add("object", state.path(event.object))
      .add("object_id", raw(event.object))
      .add("name", event.name)
      .add("thread", state.name(event.thread))
      .add("actor", state.name(event.actor))
      .add("cause", event.cause)
      .add("fields", fields);
  // With these, importing the line gives the same event.
  object.add("thread_id", raw(event.thread))
      .add("actor_id", raw(event.actor))
      .add("shape", shape_text(event));
  if (!event.layout.empty() || !event.bytes.empty())
    object.add("layout", event.layout).add("bytes", to_hex(event.bytes));
  return object;
}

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
  const auto timed = [&](const Event& event) -> const Event& { return timing.timed(event); };
  const auto print = [&](const Event& event, const State& state) {
    if (context.json)
      print_json(event_json(event, state, fields_of(timed(event), state, layouts)));
    else
      print_line("{:>7}  {}", raw(event.seq), describe(timed(event), state, layouts));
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
