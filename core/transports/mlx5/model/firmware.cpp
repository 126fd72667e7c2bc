#include "core/transports/mlx5/model/card.h"
#include "core/transports/mlx5/wire/events.h"

namespace fabscope::mlx5 {
namespace {

Mailbox done(std::uint32_t number = 0, ByteView context = {}) {
  return {FirmwareStatus::ok, number, context};
}
Mailbox refused(FirmwareStatus status) { return {status, 0}; }

bool releases_something(const Mailbox& command) {
  switch (command.command()) {
    case Command::destroy_mkey:
    case Command::destroy_cq:
    case Command::destroy_qp:
    case Command::dealloc_pd:
    case Command::dealloc_uar:
    case Command::fpga_destroy_qp: return true;
    case Command::modify_vport: return vport::roce_enabled.get(command.context()) == 0;
    case Command::set_roce_address: return roce_address::version.get(command.context()) == 0;
    default: return false;
  }
}

}  // namespace

void Card::answer(const Mailbox& command) {
  const Event received{.action = Action::delivered,
                       .name = "command",
                       .layout = mailbox::input_layout,
                       .bytes = command.bytes()};
  const auto fault = machine_.faults.strike(command_site_, nic_, received);
  if (fault)
    machine_.tracer.inject(nic_, fault_names[raw(FaultType::fail_command)], fault->spec->status);
  // The driver ignores a failed teardown and frees the memory, so the resource must go regardless.
  Mailbox reply = !fault || releases_something(command) ? execute(command) : Mailbox();
  if (fault) reply = refused(FirmwareStatus{fault->spec->status});
  uplink_.post(replies_, BusAddress::none, reply.bytes());
}

Mailbox Card::execute(const Mailbox& command) {
  const std::uint32_t number = command.number();
  const bool needs_fpga =
      command.command() == Command::fpga_create_qp || command.command() == Command::fpga_modify_qp;
  if (needs_fpga && fpga_node().power.dead) return refused(FirmwareStatus::internal_error);
  switch (command.command()) {
    case Command::query_vport: {
      std::array<std::uint8_t, vport::size> context{};
      vport::roce_enabled.set(context, resources_.count({Command::modify_vport, 0}));
      vport::mac.set_bytes(context, nic_port_.headers.source);
      return done(0, context);
    }
    case Command::modify_vport:
      return releases_something(command)
                 ? destroy_resource(Command::modify_vport, 0)
                 : create_resource(Command::modify_vport, 0, "roce-enabled");
    case Command::alloc_uar: return create_resource(Command::alloc_uar, next_number_++, "uar");
    case Command::dealloc_uar: return destroy_resource(Command::alloc_uar, number);
    case Command::alloc_pd: return create_resource(Command::alloc_pd, next_number_++, "pd");
    case Command::dealloc_pd: return destroy_resource(Command::alloc_pd, number);
    case Command::create_mkey:
      lkey_ = key_for(next_mkey_index_);
      return create_resource(Command::create_mkey, next_mkey_index_++, "mkey");
    case Command::destroy_mkey: return destroy_resource(Command::create_mkey, number);
    case Command::set_roce_address: return set_address(command);
    case Command::create_cq: return create_completion_queue(command.context());
    case Command::destroy_cq:
      completion_queues_.erase(Cqn{number});
      return destroy_resource(Command::create_cq, number);
    case Command::create_qp: return create_queue_pair(command.context());
    case Command::destroy_qp: return destroy_queue_pair(roce::Qpn{number});
    case Command::reset_qp:
    case Command::rst2init_qp:
    case Command::init2rtr_qp:
    case Command::rtr2rts_qp: return modify_queue_pair(command);
    case Command::fpga_create_qp: return create_fpga_queue_pair(command.context());
    case Command::fpga_modify_qp:
    case Command::fpga_destroy_qp: return change_fpga_queue_pair(command);
  }
  return refused(FirmwareStatus::bad_operation);
}

Mailbox Card::create_resource(Command kind, std::uint32_t number, std::string_view name) {
  resources_[{kind, number}] = machine_.tracer.create(notes_.owner, ObjectType::resource, name);
  return done(number);
}

Mailbox Card::destroy_resource(Command kind, std::uint32_t number) {
  const auto entry = resources_.extract({kind, number});
  if (entry.empty()) return refused(FirmwareStatus::bad_resource);
  machine_.tracer.destroy(entry.mapped());
  return done();
}

Mailbox Card::set_address(const Mailbox& command) {
  if (releases_something(command)) {
    addresses_.erase(command.number());
    return destroy_resource(Command::set_roce_address, command.number());
  }
  addresses_[command.number()] = roce::Address::from(roce_address::ip.view(command.context()));
  nic_port_.headers.tagged = roce_address::vlan_valid.get(command.context()) != 0;
  return create_resource(Command::set_roce_address, command.number(), "gid");
}

Mailbox Card::create_completion_queue(ByteView context) {
  const Cqn number{next_number_++};
  completion_queues_[number] =
      std::make_shared<NicCompletionQueue>(host_, number, notes_.completion_ring, context);
  return create_resource(Command::create_cq, std::to_underlying(number), "cq-context");
}

Mailbox Card::create_queue_pair(ByteView context) {
  const auto completions = completion_queues_.find(Cqn{qpc::cqn_snd.get32(context)});
  if (completions == completion_queues_.end()) return refused(FirmwareStatus::bad_resource);
  const roce::Qpn qpn{next_qpn_++};
  const NicQueuePair::Setup setup{notes_.owner, notes_.send_ring,    notes_.receive_ring,
                                  qpn,          completions->second, lkey_};
  queue_pairs_[qpn].queues = std::make_unique<NicQueuePair>(host_, nic_port_, setup, context);
  return done(std::to_underlying(qpn));
}

Mailbox Card::modify_queue_pair(const Mailbox& command) {
  const auto found = queue_pairs_.find(roce::Qpn{command.number()});
  if (found == queue_pairs_.end()) return refused(FirmwareStatus::bad_resource);
  roce::QueuePair& pair = found->second.queues->queue_pair();
  const Command transition = command.command();
  const Command required = transition == Command::rst2init_qp
                               ? Command::reset_qp
                               : static_cast<Command>(raw(transition) - 1);
  if (transition != Command::reset_qp &&
      (found->second.last_transition != required || pair.failed()))
    return refused(FirmwareStatus::bad_qp_state);
  found->second.last_transition = transition;

  const ByteView context = command.context();
  roce::Path path = pair.path();
  if (transition == Command::reset_qp) {
    pair.reset(names::rst);
  } else if (transition == Command::rst2init_qp) {
    machine_.tracer.set_state(pair.subject(), names::init);
  } else if (transition == Command::init2rtr_qp) {
    path = {.local = addresses_[qpc::src_addr_index.get32(context)],
            .remote = roce::Address::from(qpc::remote_ip.view(context)),
            .remote_qpn = roce::Qpn{qpc::remote_qpn.get32(context)},
            .receive_psn = roce::Psn(qpc::next_rcv_psn.get(context)),
            .mtu = roce::mtu_from_code(qpc::mtu.get(context))};
    nic_port_.headers.hop_limit = static_cast<std::uint8_t>(qpc::hop_limit.get(context));
    nic_port_.headers.udp_source_port = static_cast<std::uint16_t>(qpc::udp_sport.get(context));
    FpgaQueuePair* peer = find_fpga_queue_pair(path.remote_qpn);
    pair.connect(path, peer == nullptr ? ObjectId::none : peer->queue_pair().subject().id,
                 names::rtr);
    if (peer != nullptr) peer->on_host_ready();
  } else {
    path.send_psn = roce::Psn(qpc::next_send_psn.get(context));
    path.timeout_code = qpc::ack_timeout.get32(context);
    path.retry_count = qpc::retry_count.get32(context);
    path.rnr_retry = qpc::rnr_retry.get32(context);
    path.rnr_timer_code = qpc::min_rnr_nak.get32(context);
    FpgaQueuePair* peer = find_fpga_queue_pair(path.remote_qpn);
    pair.connect(path, peer == nullptr ? ObjectId::none : peer->queue_pair().subject().id,
                 names::rts);
  }
  return done();
}

Mailbox Card::destroy_queue_pair(roce::Qpn qpn) {
  const auto entry = queue_pairs_.extract(qpn);
  if (entry.empty()) return refused(FirmwareStatus::bad_resource);
  entry.mapped().queues->queue_pair().destroy();
  return done();
}

Mailbox Card::create_fpga_queue_pair(ByteView context) {
  NicQueuePair* host = find_host_queue_pair(roce::Qpn{fpga_qpc::remote_qpn.get32(context)});
  if (host == nullptr) return refused(FirmwareStatus::bad_parameter);
  const roce::Qpn qpn{next_fpga_qpn_++};
  Mailbox reply = done(std::to_underlying(qpn), context);
  const roce::MacAddress& mac = fpga_port_.headers.source;
  fpga_qpc::fpga_mac.set_bytes(reply.context(), mac);
  fpga_qpc::fpga_ip.set_bytes(reply.context(), roce::Address::link_local(mac).bytes);
  const FpgaQueuePair::Setup setup{notes_.owner, qpn, host->queue_pair().subject().id,
                                   notes_.behaviour};
  fpga_queue_pairs_[qpn] = std::make_unique<FpgaQueuePair>(fpga_port_, setup, reply.context());
  return reply;
}

Mailbox Card::change_fpga_queue_pair(const Mailbox& command) {
  const roce::Qpn qpn{command.number()};
  FpgaQueuePair* pair = find_fpga_queue_pair(qpn);
  if (pair == nullptr) return refused(FirmwareStatus::bad_resource);
  if (command.command() == Command::fpga_destroy_qp) {
    pair->queue_pair().destroy();
    fpga_queue_pairs_.erase(qpn);
  } else if ((mailbox::field_select.get(command.bytes()) & 1U) != 0) {
    pair->set_state(static_cast<FpgaQpState>(fpga_qpc::state.get(command.context())));
  }
  return done();
}

}  // namespace fabscope::mlx5
