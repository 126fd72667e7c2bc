#include "core/base/text.h"
#include "core/scenario/age.h"
#include "core/transports/btl/operations/operations.h"

namespace fabscope::btl {
namespace {

constexpr std::string_view device_prefix = "/dev/axon";
/// Each lookup puts the whole file in the trace.
constexpr std::size_t max_file_size = 64U << 10U;

struct ParameterSet final : Resource {
  static constexpr std::string_view type_name = "btl.parameters";

  Parameters values;
};

constexpr Argument pool_argument(std::string_view name, std::string_view summary,
                                 std::uint64_t fallback) {
  return {.name = name,
          .summary = summary,
          .fallback = fallback,
          .max = UINT16_MAX,
          .usual_min = 1,
          .usual_max = 4};
}

struct DeclareParameters : Arguments {
  static constexpr Parameters defaults{};
  static constexpr std::array<std::uint64_t, 3> queue_lengths{128, 256, 4096};
  static constexpr std::array<std::uint64_t, 3> eager_sizes{16, 100, 2048};
  static constexpr std::array<std::uint64_t, 3> max_sizes{2048, 5000, 16'384};
  static constexpr std::array<std::uint64_t, 1> checked{1};

  Parameters values{
      .recv_queue_len = take({.name = "recv_queue_len",
                              .summary = "FIFO slots, a power of two",
                              .fallback = defaults.recv_queue_len,
                              .max = sma::size,
                              .notable = queue_lengths}),
      .free_list_num = take(pool_argument("free_list_num", "the first size of each send pool",
                                          defaults.free_list_num)),
      .free_list_inc = take(
          pool_argument("free_list_inc", "the step by which it grows", defaults.free_list_inc)),
      .free_list_max =
          take(pool_argument("free_list_max", "its limit; 0 for none", defaults.free_list_max)),
      .first_frag_size = take({.name = "first_frag_size",
                               .summary = "an eager buffer, with its header",
                               .fallback = defaults.first_frag_size,
                               .max = sma::size,
                               .notable = eager_sizes}),
      .max_send_size = take({.name = "max_send_size",
                             .summary = "a max buffer, with its header",
                             .fallback = defaults.max_send_size,
                             .max = sma::size,
                             .notable = max_sizes}),
      .size_check = take({.name = "size_check",
                          .summary = "refuse a FIFO below 4 x free_list_max",
                          .fallback = 1,
                          .words = "off on",
                          .notable = checked})};

  [[nodiscard]] ResourcePtr run() const {
    auto set = std::make_shared<ParameterSet>();
    set->subject =
        machine().tracer.create(machine().subject.in(transport_name), ObjectType::resource, name());
    set->values = values;
    return set;
  }
};

struct DeclareBridge : Arguments {
  static constexpr std::string_view order = "that host's byte order";
  static constexpr std::array<std::uint64_t, 1> generated{0};

  Node* near = take({.name = "on", .summary = "the near side's node"});
  Node* far = take({.name = "to", .summary = "the far side's node"});
  bool near_is_big =
      take({.name = "near", .summary = order, .fallback = 0, .words = byte_order_words});
  bool far_is_big =
      take({.name = "far", .summary = order, .fallback = 1, .words = byte_order_words});
  ParameterSet* params =
      take({.name = "params", .summary = "an mca for both sides", .fallback = 0});
  ParameterSet* far_params =
      take({.name = "far_params", .summary = "another for the far side", .fallback = 0});
  bool files_are_empty = take({.name = "files",
                               .summary = "what the two configuration files start with",
                               .fallback = 0,
                               .words = "generated empty",
                               .notable = generated});
  std::uint32_t age = take(age_argument("how many entries each new FIFO has had"));

  static Bridge::End end(Node* node, bool is_big, const ParameterSet* set) {
    return {node, is_big ? std::endian::big : std::endian::little,
            set == nullptr ? Parameters() : set->values};
  }

  [[nodiscard]] ResourcePtr run() const {
    auto bridge =
        std::make_shared<Bridge>(machine(), name(), end(near, near_is_big, params),
                                 end(far, far_is_big, far_params == nullptr ? params : far_params));
    bridge->age = age;
    if (files_are_empty) bridge->files = {};
    return bridge;
  }
};

constexpr Argument on_receive_argument =
    callback_argument("on_receive", "runs for each message with the tag");

struct OnBridge : Arguments {
  Bridge* bridge = take({.name = "bridge"});
};

struct InitEndpoint : OnBridge {
  bool is_far = take({.name = "side", .words = "near far"});
  bool polls = take({.name = "polling",
                     .summary = "whether a loop calls progress",
                     .fallback = 1,
                     .words = "off on"});
  std::uint32_t cpus = take({.name = "cpus",
                             .summary = "the affinity mask",
                             .fallback = 1,
                             .stress = 3,
                             .format = Format::hex});
  std::optional<CallbackBody> on_receive = take(on_receive_argument);

  [[nodiscard]] std::int64_t run() const {
    Host& host = is_far ? bridge->far : bridge->near;
    const ActingAs side(machine().tracer, host.adapter.subject.id);
    const Result result = host.start(name(), cpus);
    if (result != Result::success || !host.active()) return code_of(result);
    give(host.endpoint());
    host.endpoint()->register_receiver(Tag::pml, function_for<Endpoint::Receiver>(on_receive));
    host.set_polling(polls);
    return 0;
  }
};

struct RegisterTag : OnEndpoint {
  Tag tag = take(tag_argument);
  std::optional<CallbackBody> on_receive = take(on_receive_argument);

  [[nodiscard]] std::int64_t run() const {
    return code_of(endpoint->register_receiver(tag, function_for<Endpoint::Receiver>(on_receive)));
  }
};

struct SwitchPolling : OnEndpoint {
  bool polls = take({.name = "state", .words = "off on"});

  void run() const { endpoint->host.set_polling(polls); }
};

struct EndEndpoint : OnEndpoint {
  static std::int64_t run() { return code_of(Endpoint::fini()); }
};

struct FinalizeModule : OnEndpoint {
  void run() const { endpoint->host.finalize(); }
};

constexpr Argument device_argument(std::string_view name) {
  return {.name = name, .summary = "N in /dev/axonN", .usual_max = 2};
}
constexpr Argument cpu_argument{.name = "cpu", .usual_max = 10};
constexpr Argument form_argument{.name = "form",
                                 .summary = "cut leaves out the second name",
                                 .fallback = 0,
                                 .words = "whole cut"};

std::string device_path(std::uint32_t number) { return fmt::format("{}{}", device_prefix, number); }

std::int64_t append_record(std::string& file, std::string_view first, std::string_view second,
                           bool cut) {
  if (file.size() > max_file_size) return code_of(Result::out_of_resource);
  file += fmt::format("{} {}\n", first, cut ? "" : second);
  return 0;
}

std::int64_t device_number(const Lookup& lookup) {
  if (lookup.outcome == Lookup::Outcome::syntax_error) return code_of(Result::bad_param);
  const auto number = lookup.device.starts_with(device_prefix)
                          ? parse_number(lookup.device.substr(device_prefix.size()))
                          : std::nullopt;
  return number ? static_cast<std::int64_t>(*number) : code_of(Result::error);
}

struct ForHost : OnBridge {
  Node* host = take({.name = "host"});

  [[nodiscard]] Component component() const { return bridge->near.component(host->name); }
};

struct AddLocalRecord : ForHost {
  std::uint32_t cpu = take(cpu_argument);
  std::uint32_t device = take(device_argument("device"));
  bool cut = take(form_argument);

  [[nodiscard]] std::int64_t run() const {
    return append_record(bridge->files.local, fmt::format("{}:{}", host->name, cpu),
                         device_path(device), cut);
  }
};

struct AddRemoteRecord : ForHost {
  std::uint32_t device = take(device_argument("device"));
  Node* peer = take({.name = "peer"});
  std::uint32_t peer_device = take(device_argument("peer_device"));
  bool cut = take(form_argument);

  [[nodiscard]] std::int64_t run() const {
    return append_record(bridge->files.remote, host->name + ':' + device_path(device),
                         peer->name + ':' + device_path(peer_device), cut);
  }
};

struct FindLocal : ForHost {
  std::uint32_t cpu = take(cpu_argument);

  [[nodiscard]] std::int64_t run() const { return device_number(component().local_device(cpu)); }
};

struct FindRemote : ForHost {
  Node* peer = take({.name = "peer"});
  std::uint32_t peer_device = take(device_argument("peer_device"));

  [[nodiscard]] std::int64_t run() const {
    return device_number(component().matching_device(peer->name, device_path(peer_device)));
  }
};

}  // namespace

std::vector<Operation> setup_operations() {
  return {
      operation<DeclareParameters>({.name = "mca",
                                    .summary = "A set of the PCIe BTL's MCA parameters",
                                    .makes = ParameterSet::type_name}),
      operation<DeclareBridge>(
          {.name = "axon",
           .summary = "An Axon PCIe bridge between two hosts: its near and far sides",
           .makes = Bridge::type_name,
           .actor_suffixes = ".near,.far,.dma,.rogue"}),
      operation<InitEndpoint>(
          {.name = names::init,
           .summary = "Start the BTL on one side, init its endpoint and register tag 0x40",
           .makes = Endpoint::type_name,
           .conduct = Conduct::misuse}),
      operation<RegisterTag>(
          {.name = "btl.register", .summary = "Set the receive callback of a tag", .weight = 3}),
      operation<SwitchPolling>(
          {.name = "btl.polling",
           .summary = "Stop the loop that calls progress until the machine heals, or start it",
           .weight = 2}),
      operation<EndEndpoint>({.name = "btl.fini", .summary = "Endpoint fini, which does nothing"}),
      operation<FinalizeModule>(
          {.name = "btl.finalize",
           .summary = "Close the module, destroying its pools and every fragment",
           .consumes = true,
           .conduct = Conduct::misuse}),
      operation<AddLocalRecord>({.name = "btl.local_record",
                                 .summary = "Add 'HOST:CPU DEVICE' to the local resources file",
                                 .conduct = Conduct::misuse}),
      operation<AddRemoteRecord>(
          {.name = "btl.remote_record",
           .summary = "Add 'HOST:DEVICE PEER:DEVICE' to the remote resources file",
           .conduct = Conduct::misuse}),
      operation<FindLocal>(
          {.name = "btl.find_local",
           .summary = "Give the number of a CPU's device; -1 if none, -5 on a syntax error",
           .conduct = Conduct::misuse}),
      operation<FindRemote>(
          {.name = "btl.find_remote",
           .summary = "Give the number of the host's device that is wired to a peer's, likewise",
           .conduct = Conduct::misuse}),
  };
}

}  // namespace fabscope::btl
