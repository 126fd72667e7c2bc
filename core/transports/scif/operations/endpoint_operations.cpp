#include "core/scenario/core_operations.h"
#include "core/transports/scif/operations/operations.h"

namespace fabscope::scif {
namespace {

constexpr std::uint64_t max_stream_size = 64U << 20U;

Task<std::int64_t> open_endpoint(Driver& driver, Call& call) {
  const std::uint32_t flags = call.number(1);
  const Client client{(flags & 1U) != 0, (flags & 2U) != 0, (flags & 4U) != 0};
  const std::shared_ptr<Endpoint> endpoint = Endpoint::open(driver, client, call.name);
  if (!endpoint) co_return -ENOMEM;
  endpoint->set_state(EndpointState::unbound);
  call.made = endpoint;
  co_return 0;
}

Task<std::int64_t> close_endpoint(Call& call) {
  co_await call.handle<Endpoint>(0).close();
  co_return 0;
}

Task<std::int64_t> bind_port(Endpoint& endpoint, Call& call) {
  co_return endpoint.bind(static_cast<Port>(call.number(1)));
}

Task<std::int64_t> start_listening(Endpoint& endpoint, Call& call) {
  co_return endpoint.listen(call.number(1));
}

Task<std::int64_t> connect_to(Endpoint& endpoint, Call& call) {
  return endpoint.connect({static_cast<NodeId>(call.number(1)), static_cast<Port>(call.number(2))});
}

Task<std::int64_t> accept_one(Endpoint& endpoint, Call& call) {
  Endpoint::Acceptance acceptance{call.name, call.number(2) != 0};
  const std::int64_t result = co_await endpoint.accept(call.number(1), acceptance);
  call.made = acceptance.endpoint;
  co_return result;
}

Task<std::int64_t> send_bytes(Endpoint& endpoint, Call& call) {
  Bytes bytes = pattern_bytes(call.number(1), call.machine->next_serial());
  if (call.handles[3]) {
    const auto& buffer = call.handle<BufferHandle>(3);
    const ActingAs caller(call.machine->tracer, call.caller.thread.id);
    if (&buffer.node != &endpoint.driver.node ||
        !buffer.node.memory.copy_from_caller(*buffer.block, 0, bytes))
      co_return -EFAULT;
  }
  co_return co_await endpoint.send(bytes, call.number(2));
}

Task<std::int64_t> receive_bytes(Endpoint& endpoint, Call& call) {
  const BufferHandle* buffer = call.handles[3] ? &call.handle<BufferHandle>(3) : nullptr;
  Bytes bytes(call.number(1));
  if (buffer != nullptr &&
      (&buffer->node != &endpoint.driver.node || !buffer->block->holds(0, bytes.size())))
    co_return -EFAULT;
  const std::int64_t result = co_await endpoint.recv(bytes, call.number(2));
  const ActingAs caller(call.machine->tracer, call.caller.thread.id);
  if (buffer == nullptr || result <= 0) co_return result;
  bytes.resize(static_cast<std::size_t>(result));
  co_return buffer->node.memory.copy_to_caller(*buffer->block, 0, bytes) ? result : -EFAULT;
}

Task<std::int64_t> poll_one(Endpoint& endpoint, Call& call) {
  return endpoint.poll(call.number(1), call.duration(2));
}

}  // namespace

std::vector<Operation> endpoint_operations() {
  using Type = Argument::Type;
  static constexpr std::array<std::uint64_t, 5> ports{2050, 2050, 2050, 40, 1088};
  static constexpr std::array<std::uint64_t, 4> sizes{1, 4095, 4096, 5000};
  static constexpr std::array<std::uint64_t, 1> attached{1};
  const Argument bytes{
      .name = "bytes", .max = max_stream_size, .usual_max = 9000, .notable = sizes};
  const auto flags = [](std::string_view words, std::uint64_t usual_max) {
    return Argument{.name = "flags",
                    .type = Type::flags,
                    .summary = "0 not to block",
                    .fallback = flag::block,
                    .usual_max = usual_max,
                    .stress = 7,
                    .words = words};
  };
  const Argument buffer{.name = "buffer",
                        .type = Type::handle,
                        .summary = "in place of test data",
                        .fallback = 0,
                        .words = handle_type::buffer};
  return {
      {.name = "scif.open",
       .summary = "Open an endpoint on this thread's node",
       .arguments = {fabric_argument,
                     {.name = "client",
                      .type = Type::flags,
                      .summary = "who opens it, and whether with O_NONBLOCK",
                      .fallback = 0,
                      .max = 7,
                      .usual_max = 7,
                      .words = "kernel admin nonblock"}},
       .makes = endpoint_type,
       .weight = 2,
       .run = on_driver<open_endpoint>},
      {.name = "scif.close",
       .summary = "Close an endpoint",
       .arguments = {endpoint_argument},
       .consumes = true,
       .weight = 3,
       .run = close_endpoint},
      {.name = "scif.bind",
       .summary = "Take a port, and give its number",
       .arguments = {endpoint_argument,
                     {.name = "port",
                      .summary = "0 for any",
                      .fallback = 0,
                      .max = UINT16_MAX,
                      .notable = ports}},
       .run = on_endpoint<bind_port>},
      {.name = "scif.listen",
       .summary = "Queue requests for connections",
       .arguments = {endpoint_argument,
                     {.name = "backlog", .fallback = 1, .max = INT32_MAX, .usual_max = 3}},
       .run = on_endpoint<start_listening>},
      {.name = names::connect,
       .summary = "Connect to a port, and give the local one",
       .arguments = {endpoint_argument,
                     node_argument,
                     {.name = "port", .max = UINT16_MAX, .notable = ports}},
       .weight = 4,
       .run = on_endpoint<connect_to>},
      {.name = "scif.accept",
       .summary = "Accept the oldest request",
       .arguments = {endpoint_argument,
                     flags("block", 1),
                     {.name = "attach",
                      .type = Type::word,
                      .summary = "no, to leave it without a descriptor",
                      .fallback = 1,
                      .words = "no yes",
                      .notable = attached}},
       .makes = endpoint_type,
       .weight = 2,
       .needs_partner = true,
       .run = on_endpoint<accept_one>},
      {.name = names::send,
       .summary = "Write to the stream, and give the count",
       .arguments = {endpoint_argument, bytes, flags("block blast", 2), buffer},
       .weight = 3,
       .needs_partner = true,
       .run = on_endpoint<send_bytes>},
      {.name = names::recv,
       .summary = "Read from the stream, and give the count",
       .arguments = {endpoint_argument, bytes, flags("block", 1), buffer},
       .weight = 3,
       .needs_partner = true,
       .run = on_endpoint<receive_bytes>},
      {.name = "scif.poll",
       .summary = "Give revents: 1 in, 4 out, 8 error, 16 hang-up",
       .arguments = {endpoint_argument,
                     {.name = "events",
                      .type = Type::flags,
                      .fallback = 5,
                      .usual_max = 5,
                      .words = "in - out"},
                     {.name = "timeout",
                      .type = Type::duration,
                      .fallback = 0,
                      .max = 86'400'000'000'000,
                      .usual_max = 200'000}},
       .run = on_endpoint<poll_one>},
  };
}

}  // namespace fabscope::scif
