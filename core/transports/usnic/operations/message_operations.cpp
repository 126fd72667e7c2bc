// The scenario operations that post requests and read completions.

#include "core/transports/usnic/operations/handles.h"

namespace fabscope::usnic {
namespace {

constexpr std::uint64_t max_message_size = 1U << 16U;
constexpr std::uint64_t usual_payload = 1500 - frame::ip_overhead;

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

/// Each verb has those of the arguments that it needs.
template <Verb Kind>
struct Post : OnEndpoint {
  static constexpr bool has_flags = Kind == Verb::recvmsg || Kind == Verb::sendmsg;
  static constexpr bool has_parts = has_flags || Kind == Verb::recvv || Kind == Verb::sendv;
  static constexpr auto sizes =
      std::to_array<std::uint64_t>({0, 1, 17, 18, 19, inject_size, inject_size + 1, usual_payload});
  static constexpr std::array usual_flags{fi::more, fi::completion, fi::inject,
                                          fi::inject | fi::completion, fi::transmit_complete};

  template <class T>
  T take_if(bool has, const Argument& argument, T otherwise) {
    if (!has) return otherwise;
    return take(argument);
  }

  AddressHandle* destination =
      take_if<AddressHandle*>(sends(Kind), argument::local("dest"), nullptr);
  std::size_t payload_size = take({.name = "bytes",
                                   .summary = "of payload, after any prefix",
                                   .fallback = sends(Kind) ? 8 : usual_payload,
                                   .max = max_message_size,
                                   .usual_max = usual_payload,
                                   .stress = 20'000,
                                   .notable = sizes});
  BufferHandle* buffer = take(
      argument::optional("buffer", "the whole message with its prefix, in place of bytes", false));
  std::uint64_t context =
      take_if(Kind != Verb::inject,
              {.name = "context", .fallback = 0, .max = UINT64_MAX, .usual_max = UINT8_MAX}, 0UL);
  std::size_t part_count = take_if(has_parts,
                                   {.name = "parts",
                                    .summary = "how many buffers share it evenly",
                                    .fallback = 1,
                                    .min = 1,
                                    .max = 64,
                                    .usual_max = max_sge - 1,
                                    .stress = 12},
                                   1UL);
  std::uint64_t flags = take_if(has_flags, argument::flags("flags", usual_flags), 0UL);

  [[nodiscard]] std::int64_t run() const {
    if (buffer == nullptr) return post_fresh_memory();
    if (&buffer->node != &endpoint().device.node) return -EFAULT;
    return post(buffer->block, 0, {});
  }

  [[nodiscard]] int post(const BlockPtr& block, std::size_t gap,
                         std::function<void()> retire) const {
    const std::vector<Buffer> iov =
        split_buffer(Buffer::whole(block), endpoint().prefix(), part_count, gap);
    return endpoint().post(
        Kind,
        {iov, sends(Kind) ? destination->value() : addr_notavail, {context, std::move(retire)}},
        flags);
  }

  /// Posts memory that is provided and registered here, and released when the provider is done.
  [[nodiscard]] int post_fresh_memory() const {
    // The parts do not touch, so that an access that runs on from one is noticed.
    constexpr std::size_t gap = 16;
    Device& device = endpoint().device;
    const std::size_t size = endpoint().prefix() + payload_size + gap * (part_count - 1);
    BlockPtr block;
    std::shared_ptr<Region> region;
    const auto release = [&device](const BlockPtr& memory,
                                   const std::shared_ptr<Region>& registered) {
      if (registered) device.close(*registered);
      device.node.memory.free(*memory);
    };
    {
      const ActingAs lender(device.tracer, device.provider.id);
      block = device.node.memory.provide(endpoint().subject, "message", size);
      if (sends(Kind)) block->store(0, pattern_bytes(size, device.machine.next_serial()));
      if (Kind != Verb::inject) {
        region = device.register_memory(endpoint().subject, "mr", std::array{Buffer::whole(block)})
                     .object;
        if (!region) {
          release(block, region);
          return -ENOMEM;
        }
      }
    }
    std::function<void()> retire;
    if (Kind != Verb::inject) retire = [=] { release(block, region); };
    const int result = post(block, gap, std::move(retire));
    if (result != 0 || Kind == Verb::inject) release(block, region);
    return result;
  }
};

template <Verb Kind>
Operation post_operation(std::string_view name, std::string_view summary, unsigned weight) {
  return operation<Post<Kind>>(
      {.name = name, .summary = summary, .conduct = Conduct::reentrant, .weight = weight});
}

template <int (Endpoint::*Ask)()>
struct SizeLeft : OnEndpoint {
  [[nodiscard]] std::int64_t run() const { return (endpoint().*Ask)(); }
};

struct OnCompletions : OnEndpoint {
  Side side = take({.name = "queue", .summary = "the CQ that is bound for it", .words = "tx rx"});
};

struct ReadError : OnCompletions {
  [[nodiscard]] std::int64_t run() const {
    Completion entry;
    const auto queue = endpoint().completion_queue(side);
    return queue ? queue->readerr(entry) : -fi::eopbadstate;
  }
};

struct OnEntries : OnCompletions {
  std::size_t count =
      take({.name = "count", .fallback = 1, .min = 1, .max = max_cq_size, .usual_max = 40});
};

struct Read : OnEntries {
  [[nodiscard]] std::int64_t run() const {
    std::vector<Completion> entries(count);
    const auto queue = endpoint().completion_queue(side);
    return queue ? queue->read(entries) : -fi::eopbadstate;
  }
};

struct ReadFrom : OnEntries {
  [[nodiscard]] std::int64_t run() const {
    std::vector<Completion> entries(count);
    std::vector<FiAddr> sources(count);
    const auto queue = endpoint().completion_queue(side);
    return queue ? queue->readfrom(entries, sources) : -fi::eopbadstate;
  }
};

struct WaitAndRead : OnEntries {
  Time timeout = take({.name = "timeout",
                       .summary = "0s for none",
                       .fallback = 1'000'000,
                       .max = 86'400'000'000'000,
                       .usual_min = 1,
                       .usual_max = 20'000'000,
                       .stress_min = 1});

  Task<std::int64_t> run() const {
    std::vector<Completion> entries(count);
    const auto queue = endpoint().completion_queue(side);
    if (!queue) co_return -fi::eopbadstate;
    co_return co_await queue->sread(entries,
                                    timeout == Time() ? std::nullopt : std::optional(timeout));
  }
};

}  // namespace

std::vector<Operation> message_operations() {
  return {
      post_operation<Verb::recv>("usnic.recv", "Post a buffer for a datagram", 8),
      post_operation<Verb::recvv>("usnic.recvv", "Post several buffers for one datagram", 6),
      post_operation<Verb::recvmsg>("usnic.recvmsg",
                                    "The same with flags: more withholds the doorbell", 6),
      post_operation<Verb::send>("usnic.send", "Send a datagram", 8),
      post_operation<Verb::sendv>("usnic.sendv", "Send a datagram from several buffers", 6),
      post_operation<Verb::sendmsg>("usnic.sendmsg",
                                    "The same with flags: inject and completion count", 6),
      post_operation<Verb::inject>("usnic.inject",
                                   "Send a small datagram by copying, with no completion", 6),
      operation<SizeLeft<&Endpoint::rx_size_left>>(
          {.name = "usnic.rx_size_left",
           .summary = "Give the number of receives that are sure to be accepted",
           .conduct = Conduct::reentrant}),
      operation<SizeLeft<&Endpoint::tx_size_left>>(
          {.name = "usnic.tx_size_left",
           .summary = "Give the number of sends that are sure to be accepted",
           .conduct = Conduct::reentrant}),
      operation<Read>({.name = "usnic.read",
                       .summary = "Read completions, and give their number",
                       .conduct = Conduct::reentrant,
                       .weight = 8}),
      operation<ReadFrom>({.name = "usnic.readfrom",
                           .summary = "The same, and look up who sent each datagram",
                           .conduct = Conduct::reentrant,
                           .weight = 6}),
      operation<ReadError>({.name = "usnic.readerr",
                            .summary = "Take the error that is latched",
                            .conduct = Conduct::reentrant,
                            .weight = 2}),
      operation<WaitAndRead>({.name = "usnic.sread",
                              .summary = "Wait for completions, and give their number",
                              .weight = 8}),
  };
}

}  // namespace fabscope::usnic
