// The scenario operations that negotiate, and that open and close things.

#include <fmt/format.h>

#include "core/transports/usnic/operations/handles.h"

namespace fabscope::usnic {
namespace {

constexpr std::array api_versions{version(1, 0), version(1, 1), version(1, 2),  version(1, 3),
                                  version(1, 4), version(1, 5), version(1, 17), version(2, 6)};

/// For what the model keeps without a traced object.
Subject make_subject(const Call& call) {
  return call.machine->tracer.create(call.caller.node->subject.in(transport_name),
                                     ObjectType::resource, call.name);
}

std::int64_t allocate_info(Call& call) {
  auto hints = std::make_shared<Info>(Info{.caps = call.values[1], .mode = call.values[0]});
  call.made = std::make_shared<Handle<Info>>(std::move(hints), make_subject(call));
  return 0;
}

std::int64_t set_info_field(Call& call) {
  info_fields()[call.number(1)].set(object_of<Info>(call, 0), call.values[2]);
  return 0;
}

std::int64_t get_info(Call& call) {
  auto info = std::make_shared<Info>();
  const int result = object_of<Device>(call, 0).getinfo(
      api_versions[call.number(2)], call.handles[1] ? &object_of<Info>(call, 1) : nullptr, *info);
  if (result == 0) call.made = std::make_shared<Handle<Info>>(std::move(info), make_subject(call));
  return result;
}

std::int64_t free_info(Call& call) {
  call.machine->tracer.destroy(call.handles[0]->subject);
  return 0;
}

std::int64_t register_buffer(Call& call) {
  auto& device = object_of<Device>(call, 0);
  const auto& memory = call.handle<BufferHandle>(1);
  if (&memory.node != &device.node) return -EFAULT;
  const std::array iov{Buffer::whole(memory.block)};
  const auto [region, error] = device.register_memory(device.provider, call.name, iov);
  if (!region) return error;
  const auto handle = std::make_shared<RegionHandle>(region, region->subject);
  handle->device = &device;
  call.made = handle;
  return 0;
}

std::int64_t close_region(Call& call) {
  const auto& region = call.handle<RegionHandle>(0);
  region.device->close(*region.object);
  return 0;
}

std::int64_t open_queue(Call& call) {
  const auto [queue, error] = CompletionQueue::open(
      object_of<Device>(call, 0), call.name,
      {call.values[1], static_cast<CompletionQueue::EntryFormat>(call.values[2]),
       static_cast<CompletionQueue::Wait>(call.values[3])});
  if (queue) call.made = std::make_shared<Handle<CompletionQueue>>(queue, queue->subject);
  return error;
}

std::int64_t close_queue(Call& call) { return object_of<CompletionQueue>(call, 0).close(); }

std::int64_t make_endpoint(Call& call) {
  const auto [endpoint, error] =
      Endpoint::open(object_of<Device>(call, 0), call.name, object_of<Info>(call, 1));
  if (endpoint) call.made = std::make_shared<EndpointHandle>(endpoint, endpoint->subject);
  return error;
}

template <class T>
std::int64_t bind_to_endpoint(Call& call) {
  return object_of<Endpoint>(call, 0).bind(call.handle<Handle<T>>(1).object, call.values[2]);
}

std::int64_t enable_endpoint(Call& call) { return object_of<Endpoint>(call, 0).enable(); }

std::int64_t get_port(Call& call) {
  std::array<std::uint8_t, SocketAddress::size> address{};
  std::size_t length = 0;
  const int result = object_of<Endpoint>(call, 0).getname(address, length);
  return result != 0 ? result
                     : static_cast<std::int64_t>(read_big_endian(ByteView(address).subspan(2, 2)));
}

void close_with_queues(const EndpointHandle& handle) {
  handle.object->close();
  for (const auto& queue : handle.own_queues) queue->close();
}

std::int64_t close_endpoint(Call& call) {
  close_with_queues(call.handle<EndpointHandle>(0));
  return 0;
}

namespace open_argument {
enum : std::uint8_t { av, port, mode, size, iov_limit, flags, cqs, format };
}

Info hints_for_open(const Call& call) {
  const bool prefix = call.values[open_argument::mode] != 0;
  // In plain mode the provider gives one less than it is asked for.
  const QueueAttributes queue{
      .op_flags = call.values[open_argument::flags] & ~fi::selective_completion,
      .size = call.values[open_argument::size],
      .iov_limit = call.values[open_argument::iov_limit] == 0
                       ? default_sge
                       : call.values[open_argument::iov_limit] + (prefix ? 0 : 1)};
  return {.mode = fi::local_mr | (prefix ? fi::msg_prefix : 0),
          .src_addrlen = SocketAddress::size,
          .src_addr = {0, static_cast<std::uint16_t>(call.values[open_argument::port])},
          .tx_attr = queue,
          .rx_attr = queue};
}

/// Gives the endpoint CQs that cannot overflow, and its address vector.
int equip(const Call& call, EndpointHandle& handle, std::uint64_t credits) {
  Endpoint& endpoint = *handle.object;
  const CompletionQueue::Attributes attributes{
      2 * WorkRing::size_for(credits, smallest_work_ring) - 1,
      static_cast<CompletionQueue::EntryFormat>(call.values[open_argument::format] + 1),
      CompletionQueue::Wait::unspec};
  const bool shared = call.values[open_argument::cqs] != 0;
  for (const std::string_view suffix : shared ? std::vector{"cq"} : std::vector{"tx", "rx"})
    handle.own_queues.push_back(
        CompletionQueue::open(endpoint.device, fmt::format("{}.{}", call.name, suffix), attributes)
            .object);
  int result =
      endpoint.bind(handle.own_queues.front(),
                    fi::send | (call.values[open_argument::flags] & fi::selective_completion));
  if (result == 0) result = endpoint.bind(handle.own_queues.back(), fi::recv);
  if (result == 0) result = endpoint.bind(call.handle<VectorHandle>(open_argument::av).object, 0);
  return result == 0 ? endpoint.enable() : result;
}

std::int64_t open_ready_endpoint(Call& call) {
  Device& device = object_of<AddressVector>(call, open_argument::av).device;
  const Info hints = hints_for_open(call);
  Info info;
  if (const int result = device.getinfo(version(1, 5), &hints, info); result != 0) return result;
  const auto [endpoint, error] = Endpoint::open(device, call.name, info);
  if (!endpoint) return error;
  const auto handle = std::make_shared<EndpointHandle>(endpoint, endpoint->subject);
  const QueueAttributes given = info.tx_attr.value_or(QueueAttributes());
  const int result =
      equip(call, *handle, given.size * (given.iov_limit + (endpoint->prefix() == 0 ? 1 : 0)));
  if (result == 0)
    call.made = handle;
  else
    close_with_queues(*handle);
  return result;
}

std::string_view info_field_words() {
  static const std::string words = [] {
    std::string text;
    for (const InfoField& field : info_fields())
      text += fmt::format("{}{}", text.empty() ? "" : " ", field.name);
    return text;
  }();
  return words;
}

std::vector<Operation> negotiation_operations() {
  using argument::Type;
  static constexpr std::array modes{fi::local_mr, fi::local_mr | fi::msg_prefix, fi::msg_prefix};
  static constexpr std::array caps{fi::msg, supported_caps, fi::read};
  static constexpr auto values = std::to_array<std::uint64_t>(
      {0, 1, 2, 4, 8, 9, 16, 0x24, 1024, 4096, fi::local_mr, fi::remote_comm, UINT64_MAX});
  Argument hints = argument::optional(argument::info, "none is a null pointer");
  hints.name = "hints";
  hints.harmless = true;
  return {{.name = "usnic.allocinfo",
           .summary = "Make hints, with all their parts",
           .arguments = {argument::flags("mode", modes), argument::flags("caps", caps)},
           .makes = argument::info.words,
           .run_at_once = allocate_info},
          {.name = "usnic.set",
           .summary = "Set a number in an fi_info; 0 for a part removes it",
           .arguments =
               {argument::info,
                {.name = "field", .type = Type::word, .words = info_field_words()},
                {.name = "value", .max = UINT64_MAX, .notable = values, .format = Format::address}},
           .weight = 2,
           .run_at_once = set_info_field},
          {.name = "usnic.getinfo",
           .summary = "Negotiate attributes with a VIC's provider",
           .arguments = {argument::vic,
                         hints,
                         {.name = "api",
                          .type = Type::word,
                          .fallback = 5,
                          .words = "1.0 1.1 1.2 1.3 1.4 1.5 1.17 2.6"}},
           .makes = argument::info.words,
           .weight = 2,
           .run_at_once = get_info},
          {.name = "usnic.freeinfo",
           .summary = "Free an fi_info",
           .arguments = {argument::info},
           .consumes = true,
           .run_at_once = free_info}};
}

Operation open_operation() {
  using argument::Type;
  static constexpr std::array flags{fi::inject, fi::selective_completion,
                                    fi::selective_completion | fi::completion};
  Argument port = argument::port;
  port.summary = "0 for any";
  port.fallback = 0;
  return {.name = "usnic.open",
          .summary = "Negotiate, and make an enabled endpoint with CQs of its own",
          .arguments =
              {argument::av,
               port,
               {.name = "mode", .type = Type::word, .fallback = 0, .words = "plain prefix"},
               {.name = "size",
                .summary = "of both queues, in requests",
                .fallback = 7,
                .usual_min = 1,
                .usual_max = 20,
                .stress = 2000},
               {.name = "iov_limit",
                .summary = "0 for 3, or with a prefix 4",
                .fallback = 0,
                .usual_max = max_sge},
               argument::flags("flags", flags),
               {.name = "cqs", .type = Type::word, .fallback = 0, .words = "separate shared"},
               {.name = "format", .type = Type::word, .fallback = 0, .words = "context msg data"}},
          .makes = argument::ep.words,
          .run_at_once = open_ready_endpoint};
}

/// libfabric's own steps. A random order of them is not that of a correct caller.
std::vector<Operation> stepwise_operations() {
  using argument::Type;
  static constexpr std::array sides{fi::send, fi::recv, fi::send | fi::recv,
                                    fi::send | fi::recv | fi::selective_completion};
  std::vector<Operation> steps{
      {.name = "usnic.endpoint",
       .summary = "Make an endpoint as an fi_info describes it",
       .arguments = {argument::vic, argument::info},
       .makes = argument::ep.words,
       .run_at_once = make_endpoint},
      {.name = "usnic.cq_open",
       .summary = "Open a completion queue",
       .arguments = {argument::vic,
                     {.name = "size",
                      .summary = "0 for the most",
                      .fallback = 63,
                      .usual_max = 100,
                      .stress = 2 * max_cq_size},
                     {.name = "format",
                      .type = Type::word,
                      .fallback = 0,
                      .words = "unspec context msg data tagged"},
                     {.name = "wait",
                      .type = Type::word,
                      .fallback = 0,
                      .words = "no unspec set fd mutex_cond"}},
       .makes = argument::cq.words,
       .run_at_once = open_queue},
      {.name = "usnic.cq_close",
       .summary = "Close a completion queue that is not bound",
       .arguments = {argument::cq},
       .consumes = true,
       .run_at_once = close_queue},
      {.name = "usnic.bind_cq",
       .summary = "Bind a completion queue for send, recv or both",
       .arguments = {argument::ep, argument::cq, argument::flags("flags", sides)},
       .run_at_once = bind_to_endpoint<CompletionQueue>},
      {.name = "usnic.bind_av",
       .summary = "Bind an address vector",
       .arguments = {argument::ep, argument::av, argument::flags("flags", sides)},
       .run_at_once = bind_to_endpoint<AddressVector>},
      {.name = "usnic.enable",
       .summary = "Make an endpoint's rings and start them",
       .arguments = {argument::ep},
       .run_at_once = enable_endpoint},
      {.name = "usnic.mr_reg",
       .summary = "Register a buffer",
       .arguments = {argument::vic, argument::buffer},
       .makes = argument::mr.words,
       .run_at_once = register_buffer},
      {.name = "usnic.mr_close",
       .summary = "End a registration",
       .arguments = {argument::mr},
       .consumes = true,
       .run_at_once = close_region}};
  for (Operation& step : steps) step.conduct = Conduct::misuse;
  return steps;
}

}  // namespace

std::vector<Operation> setup_operations() {
  std::vector<Operation> all{open_operation(),
                             {.name = "usnic.close",
                              .summary = "Close an endpoint, discarding what is posted",
                              .arguments = {argument::ep},
                              .consumes = true,
                              .run_at_once = close_endpoint},
                             {.name = "usnic.getname",
                              .summary = "Give an endpoint's port",
                              .arguments = {argument::ep},
                              .run_at_once = get_port}};
  std::ranges::move(negotiation_operations(), std::back_inserter(all));
  std::ranges::move(stepwise_operations(), std::back_inserter(all));
  return all;
}

}  // namespace fabscope::usnic
