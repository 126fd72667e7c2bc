#include "core/transports/scif/operations/operations.h"

namespace fabscope::scif {
namespace {

constexpr std::uint64_t max_stream_size = 64U << 20U;

constexpr std::array<std::uint64_t, 5> usual_ports{2050, 2050, 2050, 40, 1088};
constexpr std::array<std::uint64_t, 4> stream_sizes{1, 4095, 4096, 5000};

constexpr Argument blocking_flags(std::string_view words, std::uint64_t usual_max) {
  return {.name = "flags",
          .type = Argument::Type::flags,
          .summary = "0 not to block",
          .fallback = flag::block,
          .usual_max = usual_max,
          .stress = 7,
          .words = words};
}

constexpr Argument stream_buffer{
    .name = "buffer", .summary = "in place of test data", .fallback = 0};

struct Open : OnDriver {
  std::uint8_t client = take({.name = "client",
                              .type = Argument::Type::flags,
                              .summary = "who opens it, and whether with O_NONBLOCK",
                              .fallback = 0,
                              .max = 7,
                              .usual_max = 7,
                              .words = "kernel admin nonblock"});

  Task<std::int64_t> perform(Driver& driver) const {
    const std::shared_ptr<Endpoint> endpoint = Endpoint::open(
        driver, {(client & 1U) != 0, (client & 2U) != 0, (client & 4U) != 0}, name());
    if (!endpoint) co_return -ENOMEM;
    endpoint->set_state(EndpointState::unbound);
    give(endpoint);
    co_return 0;
  }
};

struct Close : OnEndpoint {
  Task<> run() const { return endpoint->close(); }
};

struct Bind : OnEndpoint {
  Port port = take({.name = "port",
                    .summary = "0 for any",
                    .fallback = 0,
                    .max = UINT16_MAX,
                    .notable = usual_ports});

  Task<std::int64_t> perform() const { co_return endpoint->bind(port); }
};

struct Listen : OnEndpoint {
  std::int32_t backlog = take({.name = "backlog", .fallback = 1, .max = INT32_MAX, .usual_max = 3});

  Task<std::int64_t> perform() const { co_return endpoint->listen(backlog); }
};

struct Connect : OnEndpoint {
  NodeId node = take(node_argument);
  Port port = take({.name = "port", .max = UINT16_MAX, .notable = usual_ports});

  Task<std::int64_t> perform() const { return endpoint->connect({node, port}); }
};

struct Accept : OnEndpoint {
  static constexpr std::array<std::uint64_t, 1> attached{1};

  std::uint32_t flags = take(blocking_flags("block", 1));
  bool attach = take({.name = "attach",
                      .summary = "no, to leave it without a descriptor",
                      .fallback = 1,
                      .words = "no yes",
                      .notable = attached});

  Task<std::int64_t> perform() const {
    Endpoint::Acceptance acceptance{name(), attach};
    const std::int64_t result = co_await endpoint->accept(flags, acceptance);
    give(acceptance.endpoint);
    co_return result;
  }
};

struct OnStream : OnEndpoint {
  std::size_t size =
      take({.name = "bytes", .max = max_stream_size, .usual_max = 9000, .notable = stream_sizes});
};

struct Send : OnStream {
  std::uint32_t flags = take(blocking_flags("block blast", 2));
  BufferHandle* buffer = take(stream_buffer);

  Task<std::int64_t> perform() const {
    Bytes bytes = pattern_bytes(size, machine().next_serial());
    if (buffer != nullptr) {
      const ActingAs user(machine().tracer, caller().thread.id);
      if (&buffer->node != &endpoint->driver.node ||
          !buffer->node.memory.copy_from_caller(*buffer->block, 0, bytes))
        co_return -EFAULT;
    }
    co_return co_await endpoint->send(bytes, flags);
  }
};

struct Receive : OnStream {
  std::uint32_t flags = take(blocking_flags("block", 1));
  BufferHandle* buffer = take(stream_buffer);

  Task<std::int64_t> perform() const {
    Bytes bytes(size);
    if (buffer != nullptr &&
        (&buffer->node != &endpoint->driver.node || !buffer->block->holds(0, size)))
      co_return -EFAULT;
    const std::int64_t result = co_await endpoint->recv(bytes, flags);
    const ActingAs user(machine().tracer, caller().thread.id);
    if (buffer == nullptr || result <= 0) co_return result;
    bytes.resize(static_cast<std::size_t>(result));
    co_return buffer->node.memory.copy_to_caller(*buffer->block, 0, bytes) ? result : -EFAULT;
  }
};

struct Poll : OnEndpoint {
  std::uint32_t events = take({.name = "events",
                               .type = Argument::Type::flags,
                               .fallback = 5,
                               .usual_max = 5,
                               .words = "in - out"});
  Time timeout =
      take({.name = "timeout", .fallback = 0, .max = 86'400'000'000'000, .usual_max = 200'000});

  Task<std::int64_t> perform() const { return endpoint->poll(events, timeout); }
};

}  // namespace

std::vector<Operation> endpoint_operations() {
  return {
      operation<Open>({.name = "scif.open",
                       .summary = "Open an endpoint on this thread's node",
                       .makes = Endpoint::type_name,
                       .weight = 2}),
      operation<Close>({.name = "scif.close",
                        .summary = "Close an endpoint",
                        .consumes = true,
                        .first_at_exit = true,
                        .weight = 3}),
      operation<Bind>({.name = "scif.bind", .summary = "Take a port, and give its number"}),
      operation<Listen>({.name = "scif.listen", .summary = "Queue requests for connections"}),
      operation<Connect>({.name = names::connect,
                          .summary = "Connect to a port, and give the local one",
                          .weight = 4}),
      operation<Accept>({.name = "scif.accept",
                         .summary = "Accept the oldest request",
                         .makes = Endpoint::type_name,
                         .weight = 2,
                         .needs_partner = true}),
      operation<Send>({.name = "scif.send",
                       .summary = "Write to the stream, and give the count",
                       .weight = 3,
                       .needs_partner = true}),
      operation<Receive>({.name = "scif.recv",
                          .summary = "Read from the stream, and give the count",
                          .weight = 3,
                          .needs_partner = true}),
      operation<Poll>(
          {.name = "scif.poll", .summary = "Give revents: 1 in, 4 out, 8 error, 16 hang-up"}),
  };
}

}  // namespace fabscope::scif
