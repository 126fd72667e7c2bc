// Work requests, and their completions.

#include "core/transports/verbs/operations/operations.h"

namespace fabscope::verbs {
namespace {

constexpr Argument offset_argument(std::string_view name) {
  return {.name = name, .fallback = 0, .stress = 16'384};
}

/// A request's own memory.
template <class Queue, FixedText Name>
struct Buffers : Arguments {
  static constexpr std::array<std::uint64_t, 6> sizes{0, 8, 64, 256, 1024, 2048};

  Queue* queue = take(own_handle(Name));
  Region* region = take(own_handle("mr"));
  std::uint32_t size = take({.name = "bytes",
                             .fallback = 64,
                             .max = 1U << 26U,
                             .usual_max = 4096,
                             .stress = 20'000,
                             .notable = sizes});
  std::uint32_t offset = take(offset_argument("offset"));
  std::uint8_t count = take({.name = "sges",
                             .summary = "among which the bytes are divided",
                             .fallback = 1,
                             .min = 1,
                             .max = limit::sges + 1,
                             .usual_max = 3,
                             .stress = 5});
  std::uint64_t id = take({.name = "id",
                           .summary = "its wr_id; 0 for a new one",
                           .fallback = 0,
                           .max = UINT64_MAX,
                           .format = Format::hex});

  [[nodiscard]] std::uint64_t request_id() const { return id == 0 ? machine().next_serial() : id; }
  [[nodiscard]] std::vector<Sge> sges() const {
    std::vector<Sge> parts(count);
    for (std::uint32_t index = 0, done = 0; index < count; done += parts[index++].length)
      parts[index] = {.address = region->setup().address + offset + done,
                      .length = (size - done) / (count - index),
                      .key = region->key};
    return parts;
  }
};

struct PostReceive : Buffers<QueuePair, "qp"> {
  [[nodiscard]] std::int64_t run() const { return queue->post_receive({request_id(), sges()}); }
};

struct PostSrqReceive : Buffers<SharedReceiveQueue, "srq"> {
  [[nodiscard]] std::int64_t run() const { return queue->post({request_id(), sges()}); }
};

struct SendArguments : Buffers<QueuePair, "qp"> {
  static constexpr std::array<std::uint64_t, 5> usual_flags{
      0, send_flag::signaled, send_flag::signaled | send_flag::fence,
      send_flag::signaled | send_flag::solicited, send_flag::inlined};

  Opcode opcode = take({.name = "op", .fallback = raw(Opcode::send), .words = opcode_words});
  std::uint32_t flags = take({.name = "flags",
                              .type = Argument::Type::flags,
                              .fallback = send_flag::signaled,
                              .max = 15,
                              .stress = 15,
                              .words = send_flag::words,
                              .notable = usual_flags});
  Region* remote = take(optional_handle("remote", "the region of a WRITE, READ or atomic", false));
  std::uint32_t remote_offset = take(offset_argument("remote_offset"));
  std::uint32_t immediate =
      take({.name = "immediate", .fallback = 0, .usual_max = UINT32_MAX, .format = Format::hex});
  std::uint64_t compare_add = take({.name = "compare_add", .fallback = 1, .max = UINT64_MAX});
  std::uint64_t swap = take({.name = "swap", .fallback = 0, .max = UINT64_MAX});
  std::shared_ptr<AddressHandle> handle = take(optional_handle("ah", "where a datagram goes"));
  QueuePair* target = take(optional_handle("to", "the queue pair that it is for", false));
  std::uint32_t qkey =
      take({.name = "qkey", .fallback = usual_qkey, .stress = 1, .format = Format::hex});

  [[nodiscard]] std::int64_t post_to(std::uint64_t remote_address, Key remote_key) const {
    QueuePair::Post post{{.id = request_id(),
                          .opcode = opcode,
                          .flags = flags,
                          .immediate = immediate,
                          .compare_add = compare_add,
                          .swap = swap,
                          .address_handle = id_of(handle),
                          .remote_qpn = target == nullptr ? Qpn() : target->number,
                          .remote_qkey = qkey},
                         sges()};
    post.request.remote_address = remote_address;
    post.request.remote_key = remote_key;
    if (!takes_answer(opcode) && std::uint64_t{offset} + size <= region->setup().size) {
      Bytes contents(size);
      region->peek(region->setup().address + offset, contents);
      post.landing_count = region->adapter.landing_count;
      Checksums& checksums = post.checksums.emplace();
      for (const Sge& sge : post.sges)
        if (sge.length != 0)
          checksums.add(ByteView(contents).subspan(sge.address - post.sges[0].address, sge.length),
                        crc32);
      if (post.request.is_inline()) post.inline_data = std::move(contents);
    }
    const int result = queue->post_send(std::move(post));
    queue->ring_doorbell();
    return result;
  }
};

struct PostSend : SendArguments {
  [[nodiscard]] std::int64_t run() const {
    return remote == nullptr ? post_to(0, Key())
                             : post_to(remote->setup().address + remote_offset, remote->key);
  }
};

struct PostOutside : SendArguments {
  std::uint64_t address = take({.name = "address", .max = UINT64_MAX, .format = Format::hex});
  std::uint32_t key = take({.name = "rkey", .format = Format::hex});

  [[nodiscard]] std::int64_t run() const { return post_to(address + remote_offset, Key{key}); }
};

struct OnCq : Arguments {
  CompletionQueue* queue = take(own_handle("cq"));
};

struct PollCq : OnCq {
  std::uint32_t most = take(count_argument("count", 16, 4));

  [[nodiscard]] std::int64_t run() const {
    std::uint32_t count = 0;
    while (count < most && queue->poll()) ++count;
    return count;
  }
};

struct WaitForCompletion : OnCq {
  Task<std::int64_t> run() const {
    const Wake wake = co_await queue->waiters.wait_for(
        machine().scheduler, queue->subject, "a completion",
        [this] { return !queue->destroyed && !queue->empty(); }, {.interruptible = true});
    if (wake != Wake::woken) co_return -EINTR;
    co_return static_cast<std::int64_t>(*queue->poll().value_or(Completion()).status);
  }
};

struct ArmCq : OnCq {
  bool only_solicited = take({.name = "for", .fallback = 0, .words = "any solicited"});

  void run() const { queue->arm(only_solicited); }
};

struct GetCqEvent : Arguments {
  CompletionChannel* channel = take(own_handle("channel"));

  Task<std::int64_t> run() const {
    Notice notice;
    co_return co_await channel->take(notice, true);
  }
};

}  // namespace

Operation post_outside_operation() {
  return operation<PostOutside>(
      {.name = "verbs.post_outside",
       .summary = "Post a WRITE, READ or atomic for memory on the wire, by its address and key",
       .conduct = Conduct::manual});
}

std::vector<Operation> work_operations() {
  return {
      operation<PostSend>({.name = "verbs.post_send",
                           .summary = "Post a SEND, WRITE, READ or atomic",
                           .weight = 20}),
      operation<PostReceive>({.name = "verbs.post_recv", .summary = "Post a receive", .weight = 8}),
      operation<PostSrqReceive>({.name = "verbs.post_srq_recv",
                                 .summary = "Post a receive to a shared queue",
                                 .weight = 3}),
      operation<PollCq>({.name = "verbs.poll_cq",
                         .summary = "Take the completions that are there, and give their number",
                         .weight = 6}),
      operation<WaitForCompletion>({.name = "verbs.wait_cq",
                                    .summary = "Wait for one completion, and give its status",
                                    .needs_partner = true}),
      operation<ArmCq>({.name = "verbs.arm_cq",
                        .summary = "Ask for one event, at the next completion",
                        .weight = 2}),
      operation<GetCqEvent>({.name = "verbs.get_cq_event",
                             .summary = "Sleep until a channel has an event, and acknowledge it",
                             .needs_partner = true})};
}

}  // namespace fabscope::verbs
