#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/output.h"
#include "app/cli/report/verdict_output.h"
#include "core/trace/describe.h"
#include "replay/import/trace_file.h"
#include "replay/run/record.h"

namespace fabscope::cli {
namespace {

/// The state after that event, or after the last one if there are fewer; and the command's status.
std::pair<State, Exit> read_state(const std::string& file, Seq at, const Registry& registry,
                                  const PacketOptions& packets) {
  TraceInput input = open_trace(file);
  if (!input.capture.empty()) {
    StoredTrace trace(std::move(input), registry);
    State state = trace.reader().state_at(at);
    return {std::move(state), conclude_reading(trace.reading())};
  }
  State state;
  EventVisitor visitor([&](const Event& event, const State&) {
    if (event.seq <= at) state.apply(event);
  });
  Checker folder({}, visitor);
  const TraceFile trace = read_trace(std::move(input), registry, folder, packets);
  return {std::move(state), conclude_reading(trace.reading(), trace.import.caveats())};
}

void print_tree(const State& state) {
  std::multimap<ObjectId, const Object*> children;
  for (const Object* object : state.objects()) {
    const Object* parent = state.find(object->parent);
    if (object->alive())
      children.emplace(parent != nullptr && parent->alive() ? parent->id : ObjectId::none, object);
  }
  constexpr std::size_t max_indent = 64;
  std::vector<std::pair<const Object*, std::size_t>> stack{{nullptr, 0}};
  while (!stack.empty()) {
    const auto [object, indent] = stack.back();
    stack.pop_back();
    const auto [first, last] =
        children.equal_range(object == nullptr ? ObjectId::none : object->id);
    for (auto child = last; child != first;)
      stack.emplace_back((--child)->second,
                         object == nullptr ? 0 : std::min(indent + 2, max_indent));
    if (object == nullptr) continue;
    std::string line = fmt::format("{:{}}{} ({})", "", indent, object->name, name_of(object->type));
    if (!object->state.empty()) line += " " + object->state;
    for (const Field& field : fields_of(*object, state))
      line += fmt::format(" {}={}", field.name, value_text(field));
    print_line(line);
  }
}

struct StateOptions {
  std::string file;
  std::optional<std::uint64_t> at;
  PacketFlags packets;
};

Exit state_command(const Context& context, const StateOptions& options) {
  const auto& [file, at, packets] = options;
  const auto [state, status] = read_state(file, Seq{at.value_or(UINT64_MAX)}, *context.registry,
                                          packets.parse(*context.registry));
  if (at && *at != raw(state.seq()))
    throw InputError("{}: there is no event {}; the last is {}", file, *at, raw(state.seq()));
  if (!context.json) {
    print_line("after event {}, at {} s", raw(state.seq()), format_time(state.time()));
    print_tree(state);
    return status;
  }
  for (const Object* object : state.objects())
    if (object->alive())
      print_json(JsonObject()
                     .add("object", state.path(object->id))
                     .add("object_id", raw(object->id))
                     .add("parent_id", raw(object->parent))
                     .add("name", object->name)
                     .add("type", name_of(object->type))
                     .add("transport", object->transport)
                     .add("state", object->state)
                     .add("fields", fields_of(*object, state)));
  return status;
}

}  // namespace

void declare_state(Command& root) {
  Command& command = root.add("state", "Print the objects as they are after an event");
  StateOptions& options = command.runs(state_command);
  command.takes("file", options.file, any_trace).required();
  command.number("--at", options.at, "The event (default: the last)");
  options.packets.declare_knowledge(command);
}

}  // namespace fabscope::cli
