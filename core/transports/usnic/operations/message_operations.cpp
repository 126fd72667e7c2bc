// The scenario operations that post requests and read completions.

#include "core/transports/usnic/operations/handles.h"

namespace fabscope::usnic {
namespace {

constexpr std::uint64_t max_message_size = 1U << 16U;
constexpr std::uint64_t usual_payload = 1500 - frame::ip_overhead;

/// What a statement says of a request.
struct Order {
  std::size_t payload_size = 0;
  std::size_t part_count = 1;
  const BufferHandle* buffer = nullptr;
  std::uint64_t context = 0;
  std::uint64_t flags = 0;
  FiAddr destination = addr_notavail;
};

/// The arguments come in one order, and each verb has those that it needs.
Order read_order(const Call& call, Verb verb) {
  Order order;
  std::size_t next = 1;
  if (sends(verb)) order.destination = call.handle<AddressHandle>(next++).value();
  order.payload_size = call.number(next++);
  if (call.handles[next]) order.buffer = &call.handle<BufferHandle>(next);
  order.context = call.values[++next];
  order.part_count = std::max(1U, call.number(++next));
  order.flags = call.values[++next];
  return order;
}

/// Splits the payload evenly, after a prefix that goes with the first part.
std::vector<Buffer> split_buffer(const Buffer& whole, std::size_t prefix, std::size_t count,
                                 std::size_t gap) {
  const std::size_t payload_size = whole.size - gap * (count - 1) - std::min(prefix, whole.size);
  std::vector<Buffer> parts;
  for (std::size_t index = 0, offset = 0; index < count; ++index) {
    const std::size_t share = payload_size / count + (index < payload_size % count ? 1 : 0);
    parts.push_back({whole.block, offset, share + (index == 0 ? std::min(prefix, whole.size) : 0)});
    offset += parts.back().size + gap;
  }
  return parts;
}

int call_verb(Endpoint& endpoint, Verb verb, const Message& message, std::uint64_t flags) {
  switch (verb) {
    case Verb::recv: return endpoint.recv(message.iov[0], message.context);
    case Verb::recvv: return endpoint.recvv(message.iov, message.context);
    case Verb::recvmsg: return endpoint.recvmsg(message, flags);
    case Verb::send: return endpoint.send(message.iov[0], message.address, message.context);
    case Verb::sendv: return endpoint.sendv(message.iov, message.address, message.context);
    case Verb::sendmsg: return endpoint.sendmsg(message, flags);
    default: return endpoint.inject(message.iov[0], message.address);
  }
}

/// Posts memory that is provided and registered here, and released when the provider is done.
int post_fresh_memory(Endpoint& endpoint, Verb verb, const Order& order) {
  // The parts do not touch, so that an access that runs on from one is noticed.
  constexpr std::size_t gap = 16;
  Device& device = endpoint.device;
  const std::size_t size = endpoint.prefix() + order.payload_size + gap * (order.part_count - 1);
  BlockPtr block;
  std::shared_ptr<Region> region;
  const auto release = [&device](const BlockPtr& memory,
                                 const std::shared_ptr<Region>& registered) {
    if (registered) device.close(*registered);
    device.node.memory.free(*memory);
  };
  {
    const ActingAs lender(device.tracer, device.provider.id);
    block = device.node.memory.provide(endpoint.subject, "message", size);
    if (sends(verb)) block->store(0, pattern_bytes(size, device.machine.next_serial()));
    if (verb != Verb::inject) {
      region =
          device.register_memory(endpoint.subject, "mr", std::array{Buffer::whole(block)}).object;
      if (!region) {
        release(block, region);
        return -ENOMEM;
      }
    }
  }
  const std::vector<Buffer> iov =
      split_buffer(Buffer::whole(block), endpoint.prefix(), order.part_count, gap);
  const Message message{iov, order.destination, {order.context, [=] { release(block, region); }}};
  const int result = call_verb(endpoint, verb, message, order.flags);
  if (result != 0 || verb == Verb::inject) release(block, region);
  return result;
}

template <Verb Kind>
std::int64_t post_request(Call& call) {
  auto& endpoint = object_of<Endpoint>(call, 0);
  const Order order = read_order(call, Kind);
  if (order.buffer == nullptr) return post_fresh_memory(endpoint, Kind, order);
  if (&order.buffer->node != &endpoint.device.node) return -EFAULT;
  const std::vector<Buffer> iov =
      split_buffer(Buffer::whole(order.buffer->block), endpoint.prefix(), order.part_count, 0);
  return call_verb(endpoint, Kind, {iov, order.destination, {order.context}}, order.flags);
}

template <int (Endpoint::*SizeLeft)()>
std::int64_t ask_size_left(Call& call) {
  return (object_of<Endpoint>(call, 0).*SizeLeft)();
}

std::shared_ptr<CompletionQueue> queue_of(const Call& call) {
  return object_of<Endpoint>(call, 0).completion_queue(static_cast<Side>(call.number(1)));
}

std::int64_t read_completions(Call& call) {
  std::vector<Completion> entries(call.number(2));
  const auto queue = queue_of(call);
  return queue ? queue->read(entries) : -fi::eopbadstate;
}

std::int64_t read_with_sources(Call& call) {
  std::vector<Completion> entries(call.number(2));
  std::vector<FiAddr> sources(entries.size());
  const auto queue = queue_of(call);
  return queue ? queue->readfrom(entries, sources) : -fi::eopbadstate;
}

std::int64_t read_error(Call& call) {
  Completion entry;
  const auto queue = queue_of(call);
  return queue ? queue->readerr(entry) : -fi::eopbadstate;
}

Task<std::int64_t> wait_for_completions(Call& call) {
  std::vector<Completion> entries(call.number(2));
  const auto queue = queue_of(call);
  if (!queue) co_return -fi::eopbadstate;
  const std::optional<Time> timeout =
      call.values[3] == 0 ? std::nullopt : std::optional(call.duration(3));
  co_return co_await queue->sread(entries, timeout);
}

template <Verb Kind>
Operation post_operation(std::string_view name, std::string_view summary, unsigned weight) {
  static constexpr auto sizes =
      std::to_array<std::uint64_t>({0, 1, 17, 18, 19, inject_size, inject_size + 1, usual_payload});
  static constexpr std::array flags{fi::more, fi::completion, fi::inject,
                                    fi::inject | fi::completion, fi::transmit_complete};
  std::vector arguments{argument::ep};
  if (sends(Kind)) arguments.push_back(argument::dest);
  arguments.push_back({.name = "bytes",
                       .summary = "of payload, after any prefix",
                       .fallback = sends(Kind) ? 8 : usual_payload,
                       .max = max_message_size,
                       .usual_max = usual_payload,
                       .stress = 20'000,
                       .notable = sizes});
  arguments.push_back(
      argument::optional(argument::buffer, "the whole message with its prefix, in place of bytes"));
  if (Kind != Verb::inject)
    arguments.push_back(
        {.name = "context", .fallback = 0, .max = UINT64_MAX, .usual_max = UINT8_MAX});
  const bool takes_flags = Kind == Verb::recvmsg || Kind == Verb::sendmsg;
  if (takes_flags || Kind == Verb::recvv || Kind == Verb::sendv)
    arguments.push_back({.name = "parts",
                         .summary = "how many buffers share it evenly",
                         .fallback = 1,
                         .min = 1,
                         .max = 64,
                         .usual_max = max_sge - 1,
                         .stress = 12});
  if (takes_flags) arguments.push_back(argument::flags("flags", flags));
  return {.name = name,
          .summary = summary,
          .arguments = std::move(arguments),
          .conduct = Conduct::reentrant,
          .weight = weight,
          .run_at_once = post_request<Kind>};
}

}  // namespace

std::vector<Operation> message_operations() {
  using argument::Type;
  const Argument side{.name = "queue",
                      .type = Type::word,
                      .summary = "the CQ that is bound for it",
                      .words = "tx rx"};
  const Argument count{
      .name = "count", .fallback = 1, .min = 1, .max = max_cq_size, .usual_max = 40};
  return {post_operation<Verb::recv>("usnic.recv", "Post a buffer for a datagram", 8),
          post_operation<Verb::recvv>("usnic.recvv", "Post several buffers for one datagram", 6),
          post_operation<Verb::recvmsg>("usnic.recvmsg",
                                        "The same with flags: more withholds the doorbell", 6),
          post_operation<Verb::send>("usnic.send", "Send a datagram", 8),
          post_operation<Verb::sendv>("usnic.sendv", "Send a datagram from several buffers", 6),
          post_operation<Verb::sendmsg>("usnic.sendmsg",
                                        "The same with flags: inject and completion count", 6),
          post_operation<Verb::inject>("usnic.inject",
                                       "Send a small datagram by copying, with no completion", 6),
          {.name = "usnic.rx_size_left",
           .summary = "Give the number of receives that are sure to be accepted",
           .arguments = {argument::ep},
           .conduct = Conduct::reentrant,
           .run_at_once = ask_size_left<&Endpoint::rx_size_left>},
          {.name = "usnic.tx_size_left",
           .summary = "Give the number of sends that are sure to be accepted",
           .arguments = {argument::ep},
           .conduct = Conduct::reentrant,
           .run_at_once = ask_size_left<&Endpoint::tx_size_left>},
          {.name = "usnic.read",
           .summary = "Read completions, and give their number",
           .arguments = {argument::ep, side, count},
           .conduct = Conduct::reentrant,
           .weight = 8,
           .run_at_once = read_completions},
          {.name = "usnic.readfrom",
           .summary = "The same, and look up who sent each datagram",
           .arguments = {argument::ep, side, count},
           .conduct = Conduct::reentrant,
           .weight = 6,
           .run_at_once = read_with_sources},
          {.name = "usnic.readerr",
           .summary = "Take the error that is latched",
           .arguments = {argument::ep, side},
           .conduct = Conduct::reentrant,
           .weight = 2,
           .run_at_once = read_error},
          {.name = "usnic.sread",
           .summary = "Wait for completions, and give their number",
           .arguments = {argument::ep,
                         side,
                         count,
                         {.name = "timeout",
                          .type = Type::duration,
                          .summary = "0s for none",
                          .fallback = 1'000'000,
                          .max = 86'400'000'000'000,
                          .usual_min = 1,
                          .usual_max = 20'000'000,
                          .stress_min = 1}},
           .weight = 8,
           .run = wait_for_completions}};
}

}  // namespace fabscope::usnic
