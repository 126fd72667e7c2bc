#include "core/scenario/core_operations.h"
#include "core/transports/btl/operations/operations.h"

namespace fabscope::btl {
namespace {

constexpr std::uint64_t max_region_size = 16U << 20U;

enum class Role : std::uint8_t { source, target };

/// Prepares a descriptor. Memory that `data` does not name is provided and freed here.
FragmentPtr prepare_data(Endpoint& endpoint, Role role, UserData data, std::size_t reserve,
                         std::string_view name) {
  Node& node = endpoint.adapter.node;
  const bool provided = !data.block;
  if (provided) {
    data.block = node.memory.provide(node.subject.in(transport_name), "data", data.size);
    if (role == Role::source)
      data.block->store(0, pattern_bytes(data.size, endpoint.adapter.machine.next_serial()));
  }
  FragmentPtr fragment = role == Role::source ? endpoint.prepare_src(data, reserve, name)
                                              : endpoint.prepare_dst(data, name);
  if (provided && fragment && fragment->type == FragmentType::rdma)
    fragment->retire = [&node, block = data.block] { node.memory.free(*block); };
  else if (provided)
    node.memory.free(*data.block);
  return fragment;
}

Task<> free_and_call(Endpoint& endpoint, Fragment& fragment, Fragment::Completion then) {
  endpoint.free(fragment);
  if (then) co_await then(endpoint, fragment);
}

constexpr std::array<std::uint64_t, 5> payload_sizes{0, 1008, 1009, 4080, 4081};

constexpr Argument region_size{
    .name = "bytes", .fallback = 4096, .max = max_region_size, .usual_max = 40'000};
constexpr Argument completion = callback_argument("on_complete", "the completion callback");

struct WithPayload : OnEndpoint {
  std::size_t bytes = take({.name = "bytes",
                            .fallback = 64,
                            .max = sma::size,
                            .usual_max = 4080,
                            .notable = payload_sizes});
  std::uint64_t value = take({.name = "value",
                              .summary = "the payload as a big-endian number; 0 for test data",
                              .fallback = 0,
                              .max = UINT64_MAX,
                              .format = Format::address});

  /// Null if the pool has none.
  [[nodiscard]] FragmentPtr filled_fragment(std::string_view label) const {
    FragmentPtr fragment = endpoint->alloc(bytes, label);
    if (fragment && value == 0)
      fragment->payload = pattern_bytes(fragment->payload.size(), machine().next_serial());
    else if (fragment)
      write_big_endian(fragment->payload, value);
    return fragment;
  }
};

struct AllocateFragment : WithPayload {
  [[nodiscard]] std::int64_t run() const {
    const FragmentPtr fragment = filled_fragment(name());
    give(fragment);
    return code_of(fragment ? Result::success : Result::out_of_resource);
  }
};

struct WithMemory : OnEndpoint {
  std::size_t bytes = take(region_size);
  BufferHandle* buffer =
      take({.name = "buffer", .summary = "the memory, in place of bytes", .fallback = 0});
  Fragment* lender = take(
      {.name = "within", .summary = "a descriptor whose registration is passed", .fallback = 0});

  [[nodiscard]] std::int64_t prepare(Role role, std::size_t reserve, bool contiguous) const {
    UserData data{.size = bytes, .contiguous = contiguous};
    if (buffer != nullptr) {
      if (&buffer->node != &endpoint->adapter.node || lender != nullptr)
        return code_of(Result::bad_param);
      data.block = buffer->block;
      data.size = buffer->block->size();
    }
    if (lender != nullptr) {
      if (&lender->endpoint != endpoint || !lender->memory || data.size > lender->region.size)
        return code_of(Result::bad_param);
      data.block = lender->memory;
      data.registration = lender->region;
    }
    const FragmentPtr fragment = prepare_data(*endpoint, role, data, reserve, name());
    give(fragment);
    return code_of(fragment ? Result::success : Result::out_of_resource);
  }
};

struct PrepareSource : WithMemory {
  std::size_t reserve = take({.name = "reserve",
                              .summary = "room for the upper layer's header",
                              .fallback = 0,
                              .max = sma::size,
                              .stress = 5000});
  bool scattered = take({.name = "data", .fallback = 0, .words = "contiguous scattered"});

  [[nodiscard]] std::int64_t run() const { return prepare(Role::source, reserve, !scattered); }
};

struct PrepareTarget : WithMemory {
  [[nodiscard]] std::int64_t run() const { return prepare(Role::target, 0, true); }
};

struct OnFragment : Arguments {
  Fragment* fragment = take({.name = "fragment"});
};

struct FreeFragment : OnFragment {
  [[nodiscard]] std::int64_t run() const { return code_of(fragment->endpoint.free(*fragment)); }
};

struct CompareFragments : OnFragment {
  Fragment* other = take({.name = "other"});

  static std::optional<Bytes> contents_of(const Fragment& it) {
    if (!it.memory) return it.payload;
    Bytes bytes(it.region.size);
    if (!it.endpoint.adapter.node.memory.copy_from_caller(*it.memory, 0, bytes))
      return std::nullopt;
    return bytes;
  }

  [[nodiscard]] std::int64_t run() const {
    const std::optional<Bytes> first = contents_of(*fragment);
    const std::optional<Bytes> second = contents_of(*other);
    if (!first || !second) return code_of(Result::error);
    return *first == *second ? 0 : 1;
  }
};

struct SendFragment : OnFragment {
  Tag tag = take(tag_argument);
  std::optional<CallbackBody> on_complete = take(completion);

  [[nodiscard]] std::int64_t run() const {
    if (!fragment->busy) fragment->on_complete = function_for<Fragment::Completion>(on_complete);
    return code_of(fragment->endpoint.send(*fragment, tag));
  }
};

struct MakeProgress : OnEndpoint {
  Task<std::int64_t> run() const { co_return co_await endpoint->progress(); }
};

struct PutFragment : Arguments {
  Fragment* source = take({.name = "source"});
  Fragment* target = take({.name = "target", .summary = "a descriptor of the peer"});
  std::optional<CallbackBody> on_complete = take(completion);

  Task<std::int64_t> run() const {
    if (target->type != FragmentType::rdma ||
        &target->endpoint.adapter != &source->endpoint.adapter.peer())
      co_return code_of(Result::bad_param);
    if (!source->busy) source->on_complete = function_for<Fragment::Completion>(on_complete);
    co_return code_of(co_await source->endpoint.put(*source, target->endpoint.segment_of(*target)));
  }
};

struct GetFragment : OnEndpoint {
  static std::int64_t run() { return code_of(Endpoint::get()); }
};

struct SendMessage : WithPayload {
  Tag tag = take(tag_argument);
  std::optional<CallbackBody> on_complete = take(completion);

  [[nodiscard]] std::int64_t run() const {
    if (!endpoint->host.peer().active()) return code_of(Result::error);
    const FragmentPtr fragment = filled_fragment("message");
    if (!fragment) return code_of(Result::out_of_resource);
    fragment->on_complete = [then = function_for<Fragment::Completion>(on_complete)](
                                Endpoint& owner, Fragment& done) {
      return free_and_call(owner, done, then);
    };
    const Result result = endpoint->send(*fragment, tag);
    if (result != Result::success) endpoint->free(*fragment);
    return code_of(result);
  }
};

struct TransferData : OnEndpoint {
  std::size_t bytes = take(region_size);
  std::optional<CallbackBody> on_complete = take(completion);

  Task<std::int64_t> run() const {
    const Host& other = endpoint->host.peer();
    if (!other.active()) co_return code_of(Result::error);
    Endpoint& peer = *other.endpoint();
    const UserData data{.size = bytes};
    FragmentPtr target;
    {
      const ActingAs owner(machine().tracer, peer.implementer);
      target = prepare_data(peer, Role::target, data, 0, "target");
    }
    if (!target) co_return code_of(Result::out_of_resource);
    Result result = Result::out_of_resource;
    if (const FragmentPtr source = prepare_data(*endpoint, Role::source, data, 0, "source")) {
      source->on_complete = function_for<Fragment::Completion>(on_complete);
      result = co_await endpoint->put(*source, peer.segment_of(*target));
      endpoint->free(*source);
    }
    const ActingAs owner(machine().tracer, peer.implementer);
    peer.free(*target);
    co_return code_of(result);
  }
};

}  // namespace

std::vector<Operation> traffic_operations() {
  return {
      operation<AllocateFragment>({.name = "btl.alloc",
                                   .summary = "Get an eager or a max fragment",
                                   .makes = Fragment::type_name}),
      operation<PrepareSource>(
          {.name = "btl.prepare_src",
           .summary =
               "Register contiguous data as a put's source, or pack other data in a fragment",
           .makes = Fragment::type_name,
           .weight = 2}),
      operation<PrepareTarget>({.name = "btl.prepare_dst",
                                .summary = "Register memory as a put's target",
                                .makes = Fragment::type_name,
                                .weight = 2}),
      operation<FreeFragment>({.name = names::free,
                               .summary = "Give a descriptor back, with its registration",
                               .consumes = true,
                               .conduct = Conduct::misuse,
                               .weight = 2}),
      operation<CompareFragments>(
          {.name = "btl.compare",
           .summary = "Give 0 if two descriptors hold the same bytes, and else 1"}),
      operation<SendFragment>({.name = names::send,
                               .summary = "Copy a fragment to the peer's SMA and announce it",
                               .conduct = Conduct::misuse,
                               .weight = 4}),
      operation<MakeProgress>({.name = names::progress,
                               .summary = "Handle at most one FIFO entry, and give how many",
                               .weight = 2}),
      operation<PutFragment>(
          {.name = names::put,
           .summary = "Move a source's bytes to the peer by DMA, and wait for the status word",
           .conduct = Conduct::misuse,
           .weight = 4}),
      operation<GetFragment>({.name = "btl.get", .summary = "Give NOT_IMPLEMENTED"}),
      operation<SendMessage>(
          {.name = "btl.message",
           .summary = "As the upper layer would: alloc, send, and free on completion",
           .conduct = Conduct::reentrant,
           .weight = 16}),
      operation<TransferData>(
          {.name = names::transfer,
           .summary = "As the upper layer would: prepare both ends, put, and free them",
           .conduct = Conduct::reentrant,
           .weight = 6}),
  };
}

}  // namespace fabscope::btl
