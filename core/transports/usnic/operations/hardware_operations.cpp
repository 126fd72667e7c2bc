// The switch and the VICs of a scenario, and what it can make them do.

#include "core/transports/usnic/operations/handles.h"
#include "core/transports/usnic/hosted/service.h"

namespace fabscope::usnic {
namespace {

constexpr std::string_view switch_type = "usnic.switch";

struct VicHandle final : Handle<Device>, ServiceProvider {
  using Handle::Handle;
  std::unique_ptr<Service> serve(Node& node) override {
    return &node == &object->node ? make_service(*object) : nullptr;
  }
};

ResourcePtr declare_switch(Call& call) {
  Machine& machine = *call.machine;
  return std::make_shared<Handle<Switch>>(
      std::make_shared<Switch>(machine),
      machine.tracer.create(machine.subject.in(transport_name), ObjectType::resource, call.name));
}

ResourcePtr declare_vic(Call& call) {
  auto device = std::make_shared<Device>(
      *call.machine, call.node(0), object_of<Switch>(call, 1), call.name,
      Device::Options{call.number(2), static_cast<Release>(call.number(3))});
  return std::make_shared<VicHandle>(device, device->provider);
}

std::int64_t pause_nic(Call& call) {
  Nic& nic = object_of<Device>(call, 0).nic;
  const bool paused = call.number(1) != 0;
  if (paused) call.machine->disturb([&nic] { nic.set_paused(false); });
  nic.set_paused(paused);
  return 0;
}

std::int64_t forge_frame(Call& call) {
  Nic& nic = object_of<Device>(call, 0).nic;
  Station source = nic.station;
  Station destination = object_of<Device>(call, 1).nic.station;
  destination.address.port = static_cast<std::uint16_t>(call.number(2));
  source.address.port = static_cast<std::uint16_t>(call.number(3));
  const std::size_t size = call.number(4);
  Bytes bytes = pattern_bytes(header_size + size, call.machine->next_serial());
  std::ranges::copy(make_header(source, destination), bytes.begin());
  set_payload_size(bytes, size);
  if (call.number(5) != 0) frame::ip_length.set(bytes, call.number(5));
  if (call.number(6) != 0) frame::udp_length.set(bytes, call.number(6));
  finish_frame(bytes);
  const ActingAs acting(call.machine->tracer, nic.subject.id);
  // Not a `lie_fault`: whatever arrives, the receiving provider has to keep every rule.
  call.machine->tracer.inject(nic.port, "forge");
  nic.send_frame(std::move(bytes));
  return 0;
}

std::int64_t forge_cq_entry(Call& call) {
  const auto& endpoint = object_of<Endpoint>(call, 0);
  const std::optional<QueueNumber> number = endpoint.queue_number();
  if (!number) return -fi::eopbadstate;
  const Nic& nic = endpoint.device.nic;
  const auto side = static_cast<Side>(call.number(1));
  CompletionWriter& writer = *nic.queue(*number, side).completions;
  if (writer.unread_count() >= writer.ring().size - 1) return -ENOSPC;
  Descriptor entry{};
  const std::uint64_t usual_type = side == Side::send ? cq::send_type : cq::receive_type;
  cq::type.set(entry, call.number(6) == 0 ? usual_type : call.number(6));
  cq::queue.set(entry, raw(*number));
  cq::index.set(entry, call.number(2));
  if (side == Side::receive) {
    cq::bytes_written.set(entry, call.number(3));
    cq::eop.set(entry, call.number(4));
    cq::flags.set(entry, call.number(5));
  }
  const ActingAs acting(call.machine->tracer, nic.subject.id);
  call.machine->tracer.inject(endpoint.subject, lie_fault);
  writer.write(entry);
  return 0;
}

}  // namespace

std::vector<Operation> hardware_operations() {
  using argument::Type;
  const auto stated_length = [](std::string_view name) {
    return Argument{.name = name,
                    .summary = "0 for the true one",
                    .fallback = 0,
                    .max = UINT16_MAX,
                    .usual_max = 80,
                    .stress = UINT16_MAX};
  };
  return {
      {.name = "switch",
       .summary = "An Ethernet segment, 192.0.2.0/24, whose VICs get the host numbers from 1",
       .makes = switch_type,
       .declare = declare_switch},
      {.name = "vic",
       .summary = "A Cisco VIC, and libfabric's usnic provider for it",
       .arguments =
           {{.name = "on", .type = Type::handle, .summary = "the host", .words = handle_type::node},
            {.name = "to", .type = Type::handle, .summary = "its switch", .words = switch_type},
            {.name = "mtu",
             .fallback = 1500,
             .min = 68,
             .max = 9000,
             .usual_min = 1500,
             .usual_max = 9000,
             .stress_min = 68,
             .stress = 9000},
            {.name = "libfabric",
             .type = Type::word,
             .summary = "the provider's release",
             .fallback = 0,
             .words = "1.17 2.6"}},
       .makes = argument::vic.words,
       .declare = declare_vic,
       .actor_suffixes = ".provider,.nic"},
      {.name = "usnic.pause",
       .summary = "Keep a NIC from reading send descriptors, or let it go on",
       .arguments = {argument::vic, {.name = "state", .type = Type::word, .words = "off on"}},
       .run_at_once = pause_nic},
      {.name = "usnic.forge_frame",
       .summary = "Have a NIC send a frame with any lengths, and good checksums",
       .arguments = {argument::vic,
                     argument::remote_vic,
                     argument::port,
                     {.name = "source_port",
                      .fallback = 9,
                      .max = UINT16_MAX,
                      .notable = argument::usual_ports},
                     {.name = "bytes",
                      .fallback = 8,
                      .max = max_descriptor_length,
                      .usual_max = 40,
                      .stress = 10'000},
                     stated_length("ip_length"),
                     stated_length("udp_length")},
       .conduct = Conduct::lie,
       .weight = 2,
       .run_at_once = forge_frame,
       .actor_suffixes = ".nic"},
      {.name = "usnic.forge_cqe",
       .summary = "Have the NIC write a CQ entry that nothing caused",
       .arguments = {argument::ep,
                     {.name = "queue", .type = Type::word, .words = "tx rx"},
                     {.name = "index",
                      .fallback = 0,
                      .max = max_credits,
                      .usual_max = 4,
                      .stress = max_credits},
                     {.name = "bytes",
                      .fallback = 0,
                      .max = max_descriptor_length,
                      .usual_max = 80,
                      .stress = max_descriptor_length},
                     {.name = "eop", .fallback = 1, .max = 1, .usual_max = 1},
                     {.name = "flags",
                      .fallback = cq::good_frame,
                      .max = UINT8_MAX,
                      .usual_max = UINT8_MAX,
                      .format = Format::hex},
                     {.name = "entry_type",
                      .summary = "0 for that of the queue",
                      .fallback = 0,
                      .max = INT8_MAX,
                      .usual_max = 8}},
       .conduct = Conduct::lie,
       .run_at_once = forge_cq_entry,
       .actor_suffixes = ".nic"}};
}

}  // namespace fabscope::usnic
