#include <fmt/core.h>

#include "core/scenario/core_operations.h"
#include "core/base/text.h"
#include "core/transports/btl/model/bridge.h"
#include "core/transports/btl/operations/operations.h"

namespace fabscope::btl {
namespace {

constexpr std::string_view parameters_type = "btl.parameters";
constexpr std::string_view device_prefix = "/dev/axon";
/// Each lookup puts the whole file in the trace.
constexpr std::size_t max_file_size = 64U << 10U;

struct ParameterSet final : Resource {
  Parameters values;
};

ResourcePtr declare_parameters(Call& call) {
  auto set = std::make_shared<ParameterSet>();
  set->subject = call.machine->tracer.create(call.machine->subject.in(transport_name),
                                             ObjectType::resource, call.name);
  set->values = {call.number(0), call.number(1), call.number(2),     call.number(3),
                 call.number(4), call.number(5), call.number(6) != 0};
  return set;
}

ResourcePtr declare_bridge(Call& call) {
  const auto order = [&](std::size_t index) {
    return call.number(index) == 0 ? std::endian::little : std::endian::big;
  };
  const Parameters near = call.handles[4] ? call.handle<ParameterSet>(4).values : Parameters();
  const Parameters far = call.handles[5] ? call.handle<ParameterSet>(5).values : near;
  auto bridge =
      std::make_shared<Bridge>(*call.machine, call.name, Bridge::End{&call.node(0), order(2), near},
                               Bridge::End{&call.node(1), order(3), far});
  if (call.number(6) != 0) bridge->files = {};
  return bridge;
}

std::int64_t append_record(std::string& file, std::string_view first, std::string_view second,
                           bool cut) {
  if (file.size() > max_file_size) return code_of(Result::out_of_resource);
  file += fmt::format("{} {}\n", first, cut ? "" : second);
  return 0;
}

/// The host and device that the arguments from `index` name.
std::string host_device(const Call& call, std::size_t index) {
  return fmt::format("{}:{}{}", call.node(index).name, device_prefix, call.number(index + 1));
}

std::int64_t add_local_record(Call& call) {
  return append_record(call.handle<Bridge>(0).files.local,
                       fmt::format("{}:{}", call.node(1).name, call.number(2)),
                       fmt::format("{}{}", device_prefix, call.number(3)), call.number(4) != 0);
}

std::int64_t add_remote_record(Call& call) {
  return append_record(call.handle<Bridge>(0).files.remote, host_device(call, 1),
                       host_device(call, 3), call.number(5) != 0);
}

std::int64_t device_number(const Lookup& lookup) {
  if (lookup.outcome == Lookup::Outcome::syntax_error) return code_of(Result::bad_param);
  const auto number = lookup.device.starts_with(device_prefix)
                          ? parse_number(lookup.device.substr(device_prefix.size()))
                          : std::nullopt;
  return number ? static_cast<std::int64_t>(*number) : code_of(Result::error);
}

Component asking_component(const Call& call) {
  return call.handle<Bridge>(0).near.component(call.node(1).name);
}

std::int64_t look_up_local(Call& call) {
  return device_number(asking_component(call).local_device(call.number(2)));
}

std::int64_t look_up_remote(Call& call) {
  return device_number(asking_component(call).matching_device(
      call.node(2).name, fmt::format("{}{}", device_prefix, call.number(3))));
}

Endpoint::Receiver receiver_for(const Call& call, std::size_t index) {
  CallbackBody body = call.callback(index).value_or(nullptr);
  if (!body) return nullptr;
  return [body = std::move(body)](Endpoint& endpoint, Tag, ByteView) {
    return body(endpoint.shared_from_this());
  };
}

std::int64_t init_endpoint(Call& call) {
  auto& bridge = call.handle<Bridge>(0);
  Host& host = call.number(1) == 0 ? bridge.near : bridge.far;
  const ActingAs side(call.machine->tracer, host.adapter.subject.id);
  const Result result = host.start(call.name, call.number(3));
  if (result != Result::success || !host.active()) return code_of(result);
  call.made = host.endpoint();
  host.endpoint()->register_receiver(Tag::pml, receiver_for(call, 4));
  host.set_polling(call.number(2) != 0);
  return 0;
}

std::int64_t register_tag(Call& call) {
  return code_of(call.handle<Endpoint>(0).register_receiver(static_cast<Tag>(call.number(1)),
                                                            receiver_for(call, 2)));
}

std::int64_t switch_polling(Call& call) {
  Host::of(call.handle<Endpoint>(0)).set_polling(call.number(1) != 0);
  return 0;
}

std::int64_t end_endpoint(Call& /*call*/) { return code_of(Endpoint::fini()); }

std::int64_t finalize_module(Call& call) {
  Host::of(call.handle<Endpoint>(0)).finalize();
  return 0;
}

constexpr Argument node_argument(std::string_view name, std::string_view summary = "") {
  return {
      .name = name, .type = Argument::Type::handle, .summary = summary, .words = handle_type::node};
}

std::vector<Argument> parameter_arguments() {
  static constexpr std::array<std::uint64_t, 3> queue_lengths{128, 256, 4096};
  static constexpr std::array<std::uint64_t, 3> eager_sizes{16, 100, 2048};
  static constexpr std::array<std::uint64_t, 3> max_sizes{2048, 5000, 16'384};
  static constexpr std::array<std::uint64_t, 1> checked{1};
  constexpr Parameters defaults;
  const auto pool = [](std::string_view name, std::string_view summary, std::uint64_t fallback) {
    return Argument{.name = name,
                    .summary = summary,
                    .fallback = fallback,
                    .max = UINT16_MAX,
                    .usual_min = 1,
                    .usual_max = 4};
  };
  return {
      {.name = "recv_queue_len",
       .summary = "FIFO slots, a power of two",
       .fallback = defaults.recv_queue_len,
       .max = sma::size,
       .notable = queue_lengths},
      pool("free_list_num", "the first size of each send pool", defaults.free_list_num),
      pool("free_list_inc", "the step by which it grows", defaults.free_list_inc),
      pool("free_list_max", "its limit; 0 for none", defaults.free_list_max),
      {.name = "first_frag_size",
       .summary = "an eager buffer, with its header",
       .fallback = defaults.first_frag_size,
       .max = sma::size,
       .notable = eager_sizes},
      {.name = "max_send_size",
       .summary = "a max buffer, with its header",
       .fallback = defaults.max_send_size,
       .max = sma::size,
       .notable = max_sizes},
      {.name = "size_check",
       .type = Argument::Type::word,
       .summary = "refuse a FIFO below 4 x free_list_max",
       .fallback = 1,
       .words = "off on",
       .notable = checked},
  };
}

std::vector<Operation> declarations() {
  static constexpr std::array<std::uint64_t, 1> generated{0};
  const auto order = [](std::string_view name, std::uint64_t fallback) {
    return Argument{.name = name,
                    .type = Argument::Type::word,
                    .summary = "that host's byte order",
                    .fallback = fallback,
                    .words = byte_order_words};
  };
  const auto parameters = [](std::string_view name, std::string_view summary) {
    return Argument{.name = name,
                    .type = Argument::Type::handle,
                    .summary = summary,
                    .fallback = 0,
                    .words = parameters_type};
  };
  return {
      {.name = "mca",
       .summary = "A set of the PCIe BTL's MCA parameters",
       .arguments = parameter_arguments(),
       .makes = parameters_type,
       .declare = declare_parameters},
      {.name = "axon",
       .summary = "An Axon PCIe bridge between two hosts: its near and far sides",
       .arguments = {node_argument("on", "the near side's node"),
                     node_argument("to", "the far side's node"),
                     order("near", 0),
                     order("far", 1),
                     parameters("params", "an mca for both sides"),
                     parameters("far_params", "another for the far side"),
                     {.name = "files",
                      .type = Argument::Type::word,
                      .summary = "what the two configuration files start with",
                      .fallback = 0,
                      .words = "generated empty",
                      .notable = generated}},
       .makes = bridge_type,
       .declare = declare_bridge,
       .actor_suffixes = ".near,.far,.dma,.rogue"},
  };
}

std::vector<Operation> file_operations() {
  const auto device = [](std::string_view name) {
    return Argument{.name = name, .summary = "N in /dev/axonN", .usual_max = 2};
  };
  const Argument cpu{.name = "cpu", .usual_max = 10};
  const Argument form{.name = "form",
                      .type = Argument::Type::word,
                      .summary = "cut leaves out the second name",
                      .fallback = 0,
                      .words = "whole cut"};
  return {
      {.name = "btl.local_record",
       .summary = "Add 'HOST:CPU DEVICE' to the local resources file",
       .arguments = {bridge_argument, node_argument("host"), cpu, device("device"), form},
       .conduct = Conduct::misuse,
       .run_at_once = add_local_record},
      {.name = "btl.remote_record",
       .summary = "Add 'HOST:DEVICE PEER:DEVICE' to the remote resources file",
       .arguments = {bridge_argument, node_argument("host"), device("device"),
                     node_argument("peer"), device("peer_device"), form},
       .conduct = Conduct::misuse,
       .run_at_once = add_remote_record},
      {.name = "btl.find_local",
       .summary = "Give the number of a CPU's device; -1 if none, -5 on a syntax error",
       .arguments = {bridge_argument, node_argument("host"), cpu},
       .conduct = Conduct::misuse,
       .run_at_once = look_up_local},
      {.name = "btl.find_remote",
       .summary = "Give the number of the host's device that is wired to a peer's, likewise",
       .arguments = {bridge_argument, node_argument("host"), node_argument("peer"),
                     device("peer_device")},
       .conduct = Conduct::misuse,
       .run_at_once = look_up_remote},
  };
}

std::vector<Operation> endpoint_operations() {
  const Argument on_receive = callback_argument("on_receive", "runs for each message with the tag");
  return {
      {.name = names::init,
       .summary = "Start the BTL on one side, init its endpoint and register tag 0x40",
       .arguments = {bridge_argument,
                     {.name = "side", .type = Argument::Type::word, .words = "near far"},
                     {.name = "polling",
                      .type = Argument::Type::word,
                      .summary = "whether a loop calls progress",
                      .fallback = 1,
                      .words = "off on"},
                     {.name = "cpus",
                      .summary = "the affinity mask",
                      .fallback = 1,
                      .stress = 3,
                      .format = Format::hex},
                     on_receive},
       .makes = endpoint_type,
       .conduct = Conduct::misuse,
       .run_at_once = init_endpoint},
      {.name = "btl.register",
       .summary = "Set the receive callback of a tag",
       .arguments = {endpoint_argument, tag_argument, on_receive},
       .weight = 3,
       .run_at_once = register_tag},
      {.name = "btl.polling",
       .summary = "Stop the loop that calls progress until the machine heals, or start it",
       .arguments = {endpoint_argument,
                     {.name = "state", .type = Argument::Type::word, .words = "off on"}},
       .weight = 2,
       .run_at_once = switch_polling},
      {.name = "btl.fini",
       .summary = "Endpoint fini, which does nothing",
       .arguments = {endpoint_argument},
       .run_at_once = end_endpoint},
      {.name = "btl.finalize",
       .summary = "Close the module, destroying its pools and every fragment",
       .arguments = {endpoint_argument},
       .consumes = true,
       .conduct = Conduct::misuse,
       .run_at_once = finalize_module},
  };
}

}  // namespace

std::vector<Operation> setup_operations() {
  std::vector<Operation> all = declarations();
  std::ranges::move(endpoint_operations(), std::back_inserter(all));
  std::ranges::move(file_operations(), std::back_inserter(all));
  return all;
}

}  // namespace fabscope::btl
