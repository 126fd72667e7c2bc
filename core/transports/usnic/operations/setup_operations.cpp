// The scenario operations that negotiate, and that open and close things.

#include <fmt/format.h>

#include "core/transports/usnic/operations/handles.h"

namespace fabscope::usnic {
namespace {

constexpr std::array api_versions{version(1, 0), version(1, 1), version(1, 2),  version(1, 3),
                                  version(1, 4), version(1, 5), version(1, 17), version(2, 6)};

/// For what the model keeps without a traced object.
ResourcePtr hold_info(Info info, Tracer& tracer, const Node& node, std::string_view name) {
  return std::make_shared<InfoHandle>(
      std::make_shared<Info>(std::move(info)),
      tracer.create(node.subject.in(transport_name), ObjectType::resource, name));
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

struct AllocateInfo : Arguments {
  static constexpr std::array usual_modes{fi::local_mr, fi::local_mr | fi::msg_prefix,
                                          fi::msg_prefix};
  static constexpr std::array usual_caps{fi::msg, supported_caps, fi::read};

  std::uint64_t mode = take(argument::flags("mode", usual_modes));
  std::uint64_t caps = take(argument::flags("caps", usual_caps));

  void run() const {
    give(hold_info({.caps = caps, .mode = mode}, machine().tracer, *caller().node, name()));
  }
};

struct SetInfoField : Arguments {
  static constexpr auto usual = std::to_array<std::uint64_t>(
      {0, 1, 2, 4, 8, 9, 16, 0x24, 1024, 4096, fi::local_mr, fi::remote_comm, UINT64_MAX});

  InfoHandle* info = take(argument::local("info"));
  std::size_t field = take({.name = "field", .words = info_field_words()});
  std::uint64_t value =
      take({.name = "value", .max = UINT64_MAX, .notable = usual, .format = Format::address});

  void run() const { info_fields()[field].set(*info->object, value); }
};

struct GetInfo : OnDevice {
  InfoHandle* hints = take(argument::optional("hints", "none is a null pointer", true));
  std::size_t api =
      take({.name = "api", .fallback = 5, .words = "1.0 1.1 1.2 1.3 1.4 1.5 1.17 2.6"});

  [[nodiscard]] std::int64_t run() const {
    Info info;
    const int result =
        device().getinfo(api_versions[api], hints != nullptr ? hints->object.get() : nullptr, info);
    if (result == 0) give(hold_info(std::move(info), machine().tracer, *caller().node, name()));
    return result;
  }
};

struct FreeInfo : Arguments {
  InfoHandle* info = take(argument::local("info"));

  void run() const { machine().tracer.destroy(info->subject); }
};

struct RegisterBuffer : OnDevice {
  BufferHandle* buffer = take(argument::local("buffer"));

  [[nodiscard]] std::int64_t run() const {
    if (&buffer->node != &device().node) return -EFAULT;
    const auto [region, error] = device().register_memory(device().provider, name(),
                                                          std::array{Buffer::whole(buffer->block)});
    if (!region) return error;
    const auto handle = std::make_shared<RegionHandle>(region, region->subject);
    handle->device = &device();
    give(handle);
    return 0;
  }
};

struct CloseRegion : Arguments {
  RegionHandle* region = take(argument::local("mr"));

  void run() const { region->device->close(*region->object); }
};

struct OpenQueue : OnDevice {
  CompletionQueue::Attributes attributes{
      .size = take({.name = "size",
                    .summary = "0 for the most",
                    .fallback = 63,
                    .usual_max = 100,
                    .stress = 2 * max_cq_size}),
      .format = take({.name = "format", .fallback = 0, .words = "unspec context msg data tagged"}),
      .wait = take({.name = "wait", .fallback = 0, .words = "no unspec set fd mutex_cond"})};

  [[nodiscard]] std::int64_t run() const {
    const auto [queue, error] = CompletionQueue::open(device(), name(), attributes);
    if (queue) give(std::make_shared<QueueHandle>(queue, queue->subject));
    return error;
  }
};

struct CloseQueue : Arguments {
  QueueHandle* queue = take(argument::local("cq"));

  [[nodiscard]] std::int64_t run() const { return queue->object->close(); }
};

struct MakeEndpoint : OnDevice {
  InfoHandle* info = take(argument::local("info"));

  [[nodiscard]] std::int64_t run() const {
    const auto [endpoint, error] = Endpoint::open(device(), name(), *info->object);
    if (endpoint) give(std::make_shared<EndpointHandle>(endpoint, endpoint->subject));
    return error;
  }
};

template <class Bound, FixedText Name>
struct BindTo : OnEndpoint {
  static constexpr std::array sides{fi::send, fi::recv, fi::send | fi::recv,
                                    fi::send | fi::recv | fi::selective_completion};

  Bound* bound = take(argument::local(Name));
  std::uint64_t flags = take(argument::flags("flags", sides));

  [[nodiscard]] std::int64_t run() const { return endpoint().bind(bound->object, flags); }
};

struct Enable : OnEndpoint {
  [[nodiscard]] std::int64_t run() const { return endpoint().enable(); }
};

struct GetPort : OnEndpoint {
  [[nodiscard]] std::int64_t run() const {
    std::array<std::uint8_t, SocketAddress::size> address{};
    std::size_t length = 0;
    const int result = endpoint().getname(address, length);
    return result != 0
               ? result
               : static_cast<std::int64_t>(read_big_endian(ByteView(address).subspan(2, 2)));
  }
};

void close_with_queues(const EndpointHandle& handle) {
  handle.object->close();
  for (const auto& queue : handle.own_queues) queue->close();
}

struct CloseEndpoint : OnEndpoint {
  void run() const { close_with_queues(*ep); }
};

struct OpenReadyEndpoint : OnVector {
  static constexpr std::array usual_flags{fi::inject, fi::selective_completion,
                                          fi::selective_completion | fi::completion};

  std::uint16_t port = take({.name = "port",
                             .summary = "0 for any",
                             .fallback = 0,
                             .max = UINT16_MAX,
                             .notable = argument::usual_ports});
  bool prefix = take({.name = "mode", .fallback = 0, .words = "plain prefix"});
  std::uint64_t size = take({.name = "size",
                             .summary = "of both queues, in requests",
                             .fallback = 7,
                             .usual_min = 1,
                             .usual_max = 20,
                             .stress = 2000});
  std::uint64_t iov_limit = take({.name = "iov_limit",
                                  .summary = "0 for 3, or with a prefix 4",
                                  .fallback = 0,
                                  .usual_max = max_sge});
  std::uint64_t flags = take(argument::flags("flags", usual_flags));
  bool shares_queue = take({.name = "cqs", .fallback = 0, .words = "separate shared"});
  std::uint8_t format = take({.name = "format", .fallback = 0, .words = "context msg data"});

  [[nodiscard]] Info hints() const {
    // In plain mode the provider gives one less than it is asked for.
    const std::uint64_t asked = prefix ? iov_limit : iov_limit + 1;
    const QueueAttributes queue{.op_flags = flags & ~fi::selective_completion,
                                .size = size,
                                .iov_limit = iov_limit == 0 ? default_sge : asked};
    return {.mode = fi::local_mr | (prefix ? fi::msg_prefix : 0),
            .src_addrlen = SocketAddress::size,
            .src_addr = {0, port},
            .tx_attr = queue,
            .rx_attr = queue};
  }

  /// Gives the endpoint CQs that cannot overflow, and its address vector.
  int equip(EndpointHandle& handle, std::uint64_t credits) const {
    Endpoint& endpoint = *handle.object;
    const CompletionQueue::Attributes attributes{
        2 * WorkRing::size_for(credits, smallest_work_ring) - 1,
        static_cast<CompletionQueue::EntryFormat>(format + 1), CompletionQueue::Wait::unspec};
    for (const std::string_view suffix : shares_queue ? std::vector{"cq"} : std::vector{"tx", "rx"})
      handle.own_queues.push_back(
          CompletionQueue::open(endpoint.device, fmt::format("{}.{}", name(), suffix), attributes)
              .object);
    int result =
        endpoint.bind(handle.own_queues.front(), fi::send | (flags & fi::selective_completion));
    if (result == 0) result = endpoint.bind(handle.own_queues.back(), fi::recv);
    if (result == 0) result = endpoint.bind(av->object, 0);
    return result == 0 ? endpoint.enable() : result;
  }

  [[nodiscard]] std::int64_t run() const {
    Device& device = av->object->device;
    const Info asked = hints();
    Info info;
    if (const int result = device.getinfo(version(1, 5), &asked, info); result != 0) return result;
    const auto [endpoint, error] = Endpoint::open(device, name(), info);
    if (!endpoint) return error;
    const auto handle = std::make_shared<EndpointHandle>(endpoint, endpoint->subject);
    const QueueAttributes given = info.tx_attr.value_or(QueueAttributes());
    const int result =
        equip(*handle, given.size * (given.iov_limit + (endpoint->prefix() == 0 ? 1 : 0)));
    if (result == 0)
      give(handle);
    else
      close_with_queues(*handle);
    return result;
  }
};

}  // namespace

std::vector<Operation> setup_operations() {
  std::vector all{
      operation<OpenReadyEndpoint>(
          {.name = "usnic.open",
           .summary = "Negotiate, and make an enabled endpoint with CQs of its own",
           .makes = EndpointHandle::type_name}),
      operation<CloseEndpoint>({.name = "usnic.close",
                                .summary = "Close an endpoint, discarding what is posted",
                                .consumes = true,
                                .first_at_exit = true}),
      operation<GetPort>({.name = "usnic.getname", .summary = "Give an endpoint's port"}),
      operation<AllocateInfo>({.name = "usnic.allocinfo",
                               .summary = "Make hints, with all their parts",
                               .makes = InfoHandle::type_name}),
      operation<SetInfoField>({.name = "usnic.set",
                               .summary = "Set a number in an fi_info; 0 for a part removes it",
                               .weight = 2}),
      operation<GetInfo>({.name = "usnic.getinfo",
                          .summary = "Negotiate attributes with a VIC's provider",
                          .makes = InfoHandle::type_name,
                          .weight = 2}),
      operation<FreeInfo>(
          {.name = "usnic.freeinfo", .summary = "Free an fi_info", .consumes = true}),
  };
  // libfabric's own steps. A random order of them is not that of a correct caller.
  std::vector steps{
      operation<MakeEndpoint>({.name = "usnic.endpoint",
                               .summary = "Make an endpoint as an fi_info describes it",
                               .makes = EndpointHandle::type_name}),
      operation<OpenQueue>({.name = "usnic.cq_open",
                            .summary = "Open a completion queue",
                            .makes = QueueHandle::type_name}),
      operation<CloseQueue>({.name = "usnic.cq_close",
                             .summary = "Close a completion queue that is not bound",
                             .consumes = true}),
      operation<BindTo<QueueHandle, "cq">>(
          {.name = "usnic.bind_cq", .summary = "Bind a completion queue for send, recv or both"}),
      operation<BindTo<VectorHandle, "av">>(
          {.name = "usnic.bind_av", .summary = "Bind an address vector"}),
      operation<Enable>(
          {.name = "usnic.enable", .summary = "Make an endpoint's rings and start them"}),
      operation<RegisterBuffer>({.name = "usnic.mr_reg",
                                 .summary = "Register a buffer",
                                 .makes = RegionHandle::type_name}),
      operation<CloseRegion>(
          {.name = "usnic.mr_close", .summary = "End a registration", .consumes = true}),
  };
  for (Operation& step : steps) step.conduct = Conduct::misuse;
  std::ranges::move(steps, std::back_inserter(all));
  return all;
}

}  // namespace fabscope::usnic
