#include "core/transports/mlx5/model/card.h"

namespace fabscope::mlx5 {
namespace {

/// The FPGA is a node of its own, so that it can stall or die while the host goes on.
roce::Port::Setup add_fpga(Machine& machine, std::string_view name) {
  Node& node = machine.add_node(name);
  const std::string device = fmt::format("{}.fpga", name);
  return {&node,
          machine.tracer.create(node.subject.in(transport_name), ObjectType::device, device)};
}

}  // namespace

Card::Card(Machine& machine, const Setup& setup)
    : machine_(machine),
      replies_(*setup.replies),
      nic_(machine.tracer.create(setup.host->subject.in(transport_name), ObjectType::device,
                                 fmt::format("{}.nic", setup.name))),
      nic_port_(machine, {setup.host, nic_}),
      fpga_port_(machine, add_fpga(machine, setup.name)),
      downlink_(machine.scheduler, fmt::format("{} pcie down", setup.name), nic_port_.placement),
      uplink_(machine.scheduler, fmt::format("{} pcie up", setup.name), nic_port_.placement),
      host_{machine.tracer, setup.host->bus, uplink_, *setup.interrupts, setup.age},
      command_site_{FaultTarget::command, std::string(setup.name)},
      next_qpn_(std::to_underlying(setup.first_qpn)) {
  nic_port_.connect(fpga_port_, fmt::format("{} to fpga", setup.name));
  fpga_port_.connect(nic_port_, fmt::format("{} to host", setup.name));
  fpga_port_.headers.tagged = true;
}

void Card::ring(std::uint64_t offset, ByteView bytes) {
  downlink_.post(*this, BusAddress{offset}, bytes);
}

void Card::submit(const Mailbox& command, const CommandNotes& notes) {
  notes_ = notes;
  ring(command_offset, command.bytes());
}

void Card::land(BusAddress address, ByteView bytes) {
  if (raw(address) == command_offset) answer(Mailbox(bytes));
  if (raw(address) == uar::send_offset)
    if (NicQueuePair* queues = find_host_queue_pair(roce::Qpn{wqe::qpn.get32(bytes)}))
      queues->on_doorbell();
  if (raw(address) == uar::arm_offset)
    if (const auto found = completion_queues_.find(Cqn{arm::cqn.get32(bytes)});
        found != completion_queues_.end())
      found->second->arm(bytes);
}

NicQueuePair* Card::find_host_queue_pair(roce::Qpn qpn) {
  const auto found = queue_pairs_.find(qpn);
  return found == queue_pairs_.end() ? nullptr : found->second.queues.get();
}

FpgaQueuePair* Card::find_fpga_queue_pair(roce::Qpn qpn) {
  const auto found = fpga_queue_pairs_.find(qpn);
  return found == fpga_queue_pairs_.end() ? nullptr : found->second.get();
}

}  // namespace fabscope::mlx5
