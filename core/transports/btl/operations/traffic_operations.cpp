#include <algorithm>

#include "core/scenario/core_operations.h"
#include "core/transports/btl/model/bridge.h"
#include "core/transports/btl/operations/operations.h"

namespace fabscope::btl {
namespace {

constexpr std::uint64_t max_region_size = 16U << 20U;

/// A `value` other than 0 is written as a big-endian number that fills the payload.
void fill_payload(const Call& call, Fragment& fragment, std::uint64_t value) {
  if (value == 0)
    fragment.payload = pattern_bytes(fragment.payload.size(), call.machine->next_serial());
  else
    write_big_endian(fragment.payload, value);
}

Fragment::Completion completion_for(const Call& call, std::size_t index) {
  CallbackBody body = call.callback(index).value_or(nullptr);
  if (!body) return nullptr;
  return [body = std::move(body)](Endpoint& endpoint, Fragment&) {
    return body(endpoint.shared_from_this());
  };
}

std::int64_t hand_over(Call& call, FragmentPtr fragment) {
  call.made = std::move(fragment);
  return code_of(call.made ? Result::success : Result::out_of_resource);
}

std::int64_t allocate_fragment(Call& call) {
  FragmentPtr fragment = call.handle<Endpoint>(0).alloc(call.number(1), call.name);
  if (fragment) fill_payload(call, *fragment, call.values[2]);
  return hand_over(call, std::move(fragment));
}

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

std::int64_t prepare_fragment(Call& call, Role role) {
  auto& endpoint = call.handle<Endpoint>(0);
  UserData data{.size = call.number(1), .contiguous = call.number(5) == 0};
  if (call.handles[2]) {
    const auto& buffer = call.handle<BufferHandle>(2);
    if (&buffer.node != &endpoint.adapter.node || call.handles[3])
      return code_of(Result::bad_param);
    data.block = buffer.block;
    data.size = buffer.block->size();
  }
  if (call.handles[3]) {
    const auto& lender = call.handle<Fragment>(3);
    if (&lender.endpoint != &endpoint || !lender.memory || data.size > lender.region.size)
      return code_of(Result::bad_param);
    data.block = lender.memory;
    data.registration = lender.region;
  }
  return hand_over(call, prepare_data(endpoint, role, data, call.number(4), call.name));
}

std::int64_t free_fragment(Call& call) {
  auto& fragment = call.handle<Fragment>(0);
  return code_of(fragment.endpoint.free(fragment));
}

std::int64_t send_fragment(Call& call) {
  auto& fragment = call.handle<Fragment>(0);
  if (!fragment.busy) fragment.on_complete = completion_for(call, 2);
  return code_of(fragment.endpoint.send(fragment, static_cast<Tag>(call.number(1))));
}

Task<std::int64_t> put_fragment(Call& call) {
  auto& source = call.handle<Fragment>(0);
  const auto& target = call.handle<Fragment>(1);
  if (target.type != FragmentType::rdma ||
      &target.endpoint.adapter != &source.endpoint.adapter.peer())
    co_return code_of(Result::bad_param);
  if (!source.busy) source.on_complete = completion_for(call, 2);
  const RemoteSegment segment = target.endpoint.segment_of(target);
  co_return code_of(co_await source.endpoint.put(source, segment));
}

std::int64_t compare_fragments(Call& call) {
  const auto contents = [](const Fragment& fragment) -> std::optional<Bytes> {
    if (!fragment.memory) return fragment.payload;
    Bytes bytes(fragment.region.size);
    if (!fragment.endpoint.adapter.node.memory.copy_from_caller(*fragment.memory, 0, bytes))
      return std::nullopt;
    return bytes;
  };
  const std::optional<Bytes> one = contents(call.handle<Fragment>(0));
  const std::optional<Bytes> other = contents(call.handle<Fragment>(1));
  if (!one || !other) return code_of(Result::error);
  return *one == *other ? 0 : 1;
}

Task<std::int64_t> run_progress(Call& call) {
  co_return co_await call.handle<Endpoint>(0).progress();
}

Task<> free_and_call(Endpoint& endpoint, Fragment& fragment, Fragment::Completion then) {
  endpoint.free(fragment);
  if (then) co_await then(endpoint, fragment);
}

std::int64_t send_message(Call& call) {
  auto& endpoint = call.handle<Endpoint>(0);
  if (!Host::of(endpoint).peer().active()) return code_of(Result::error);
  const FragmentPtr fragment = endpoint.alloc(call.number(1), "message");
  if (!fragment) return code_of(Result::out_of_resource);
  fill_payload(call, *fragment, call.values[2]);
  fragment->on_complete = [then = completion_for(call, 4)](Endpoint& owner, Fragment& done) {
    return free_and_call(owner, done, then);
  };
  const Result result = endpoint.send(*fragment, static_cast<Tag>(call.number(3)));
  if (result != Result::success) endpoint.free(*fragment);
  return code_of(result);
}

Task<std::int64_t> transfer_data(Call& call) {
  auto& endpoint = call.handle<Endpoint>(0);
  const Host& other = Host::of(endpoint).peer();
  if (!other.active()) co_return code_of(Result::error);
  Endpoint& peer = *other.endpoint();
  const UserData data{.size = call.number(1)};
  FragmentPtr target;
  {
    const ActingAs owner(call.machine->tracer, peer.implementer);
    target = prepare_data(peer, Role::target, data, 0, "target");
  }
  if (!target) co_return code_of(Result::out_of_resource);
  Result result = Result::out_of_resource;
  if (const FragmentPtr source = prepare_data(endpoint, Role::source, data, 0, "source")) {
    source->on_complete = completion_for(call, 2);
    const RemoteSegment segment = peer.segment_of(*target);
    result = co_await endpoint.put(*source, segment);
    endpoint.free(*source);
  }
  const ActingAs owner(call.machine->tracer, peer.implementer);
  peer.free(*target);
  co_return code_of(result);
}

constexpr std::array<std::uint64_t, 5> payload_sizes{0, 1008, 1009, 4080, 4081};

constexpr Argument payload_size{
    .name = "bytes", .fallback = 64, .max = sma::size, .usual_max = 4080, .notable = payload_sizes};
constexpr Argument payload_value{.name = "value",
                                 .summary = "the payload as a big-endian number; 0 for test data",
                                 .fallback = 0,
                                 .max = UINT64_MAX,
                                 .format = Format::address};
constexpr Argument region_size{
    .name = "bytes", .fallback = 4096, .max = max_region_size, .usual_max = 40'000};
constexpr Argument on_complete = callback_argument("on_complete", "the completion callback");

constexpr Argument fragment_argument(std::string_view name, std::string_view summary = "") {
  return {.name = name, .type = Argument::Type::handle, .summary = summary, .words = fragment_type};
}

std::vector<Operation> descriptor_operations() {
  const std::vector<Argument> memory{endpoint_argument,
                                     region_size,
                                     {.name = "buffer",
                                      .type = Argument::Type::handle,
                                      .summary = "the memory, in place of bytes",
                                      .fallback = 0,
                                      .words = handle_type::buffer},
                                     {.name = "within",
                                      .type = Argument::Type::handle,
                                      .summary = "a descriptor whose registration is passed",
                                      .fallback = 0,
                                      .words = fragment_type}};
  std::vector<Argument> source = memory;
  source.push_back({.name = "reserve",
                    .summary = "room for the upper layer's header",
                    .fallback = 0,
                    .max = sma::size,
                    .stress = 5000});
  source.push_back({.name = "data",
                    .type = Argument::Type::word,
                    .fallback = 0,
                    .words = "contiguous scattered"});
  return {
      {.name = "btl.alloc",
       .summary = "Get an eager or a max fragment",
       .arguments = {endpoint_argument, payload_size, payload_value},
       .makes = fragment_type,
       .run_at_once = allocate_fragment},
      {.name = "btl.prepare_src",
       .summary = "Register contiguous data as a put's source, or pack other data in a fragment",
       .arguments = source,
       .makes = fragment_type,
       .weight = 2,
       .run_at_once = [](Call& call) { return prepare_fragment(call, Role::source); }},
      {.name = "btl.prepare_dst",
       .summary = "Register memory as a put's target",
       .arguments = memory,
       .makes = fragment_type,
       .weight = 2,
       .run_at_once = [](Call& call) { return prepare_fragment(call, Role::target); }},
      {.name = names::free,
       .summary = "Give a descriptor back, with its registration",
       .arguments = {fragment_argument("fragment")},
       .consumes = true,
       .conduct = Conduct::misuse,
       .weight = 2,
       .run_at_once = free_fragment},
      {.name = "btl.compare",
       .summary = "Give 0 if two descriptors hold the same bytes, and else 1",
       .arguments = {fragment_argument("fragment"), fragment_argument("other")},
       .run_at_once = compare_fragments},
  };
}

std::vector<Operation> moving_operations() {
  return {
      {.name = names::send,
       .summary = "Copy a fragment to the peer's SMA and announce it",
       .arguments = {fragment_argument("fragment"), tag_argument, on_complete},
       .conduct = Conduct::misuse,
       .weight = 4,
       .run_at_once = send_fragment},
      {.name = names::progress,
       .summary = "Handle at most one FIFO entry, and give how many",
       .arguments = {endpoint_argument},
       .weight = 2,
       .run = run_progress},
      {.name = names::put,
       .summary = "Move a source's bytes to the peer by DMA, and wait for the status word",
       .arguments = {fragment_argument("source"),
                     fragment_argument("target", "a descriptor of the peer"), on_complete},
       .conduct = Conduct::misuse,
       .weight = 4,
       .run = put_fragment},
      {.name = "btl.get",
       .summary = "Give NOT_IMPLEMENTED",
       .arguments = {endpoint_argument},
       .run_at_once = [](Call&) { return code_of(Endpoint::get()); }},
      {.name = "btl.message",
       .summary = "As the upper layer would: alloc, send, and free on completion",
       .arguments = {endpoint_argument, payload_size, payload_value, tag_argument, on_complete},
       .conduct = Conduct::reentrant,
       .weight = 16,
       .run_at_once = send_message},
      {.name = names::transfer,
       .summary = "As the upper layer would: prepare both ends, put, and free them",
       .arguments = {endpoint_argument, region_size, on_complete},
       .conduct = Conduct::reentrant,
       .weight = 6,
       .run = transfer_data},
  };
}

}  // namespace

std::vector<Operation> traffic_operations() {
  std::vector<Operation> all = descriptor_operations();
  std::ranges::move(moving_operations(), std::back_inserter(all));
  return all;
}

}  // namespace fabscope::btl
