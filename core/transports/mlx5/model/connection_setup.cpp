#include <bit>
#include <cerrno>

#include "core/transports/mlx5/model/connection.h"
#include "core/transports/mlx5/wire/events.h"

namespace fabscope::mlx5 {
namespace {

constexpr std::uint32_t port_number = 1;
constexpr std::uint32_t mtu_1024_code = 3;

using Settings = std::initializer_list<std::pair<BitField, std::uint64_t>>;

void fill(MutableBytes context, Settings settings) {
  for (const auto& [field, value] : settings) field.set(context, value);
}

std::uint64_t log2_of(std::uint32_t size) {
  return static_cast<std::uint64_t>(std::countr_zero(size));
}

}  // namespace

Connection::Connection(Device& device, const ConnectionAttributes& attributes)
    : device_(device), tracer_(device.machine.tracer), node_(device.node), attributes_(attributes) {
  subject = tracer_.create(device.subject, ObjectType::endpoint, attributes.name);
  implementer = device.implementer;
}

Task<Connection::Created> Connection::create(Device& device, const ConnectionAttributes& attributes,
                                             QpType type) {
  constexpr std::uint32_t largest = 1U << Card::log_max_queue_size;
  if (!attributes.recv_cb || attributes.tx_size - 1 >= largest || attributes.rx_size - 1 >= largest)
    co_return {.error = -EINVAL};
  if (!device.ready()) co_return {.error = -ENODEV};

  const auto connection = std::make_shared<Connection>(device, attributes);
  device.add(connection);
  const int error = co_await connection->set_up(type);
  if (error == 0) co_return {connection};
  co_await connection->tear_down(true);
  co_return {.error = error};
}

Task<int> Connection::set_up(QpType type) {
  block_ = node_.memory.allocate(subject, "conn", fpga_qpc::size);
  if (!block_) co_return -ENOMEM;
  step_ = SetupStep::allocated;
  receive_callback_ = tracer_.register_callback(subject, names::recv_cb, false);

  int result = co_await set_up_address();
  if (result == 0) result = co_await set_up_completion_queue();
  if (result == 0) result = co_await set_up_queue_pair();
  if (result == 0) result = co_await set_up_fpga_queue_pair(type);
  if (result == 0) result = co_await set_fpga_state(FpgaQpState::active);
  if (result != 0) co_return result;
  step_ = SetupStep::fpga_qp_active;

  result = co_await bring_to(Command::reset_qp);
  if (result == 0) result = co_await bring_to(Command::rst2init_qp);
  if (result != 0) co_return result;
  active_ = true;
  tracer_.set_state(subject, names::active);
  fill_receive_queue();
  step_ = SetupStep::receiving;

  result = co_await bring_to(Command::init2rtr_qp);
  may_receive_ = result == 0;
  if (result == 0) result = co_await bring_to(Command::rtr2rts_qp);
  co_return result;
}

Task<int> Connection::execute(Mailbox& mailbox) {
  co_return co_await device_.execute(
      mailbox, {subject, cq_.subject, sq_.subject, rq_.subject, attributes_.peer});
}

Task<int> Connection::set_up_address() {
  Mailbox query(Command::query_vport);
  if (const int error = co_await execute(query)) co_return error;
  roce::MacAddress mac{};
  std::ranges::copy(vport::mac.view(query.context()), mac.begin());
  const roce::Address ip = roce::Address::link_local(mac);
  fpga_qpc::remote_mac.set_bytes(fpga_qpc_, mac);
  fpga_qpc::remote_ip.set_bytes(fpga_qpc_, ip.bytes);

  const std::optional<std::uint32_t> index = device_.reserve_gid();
  if (!index) co_return -ENOSPC;
  sgid_index_ = *index;
  step_ = SetupStep::gid_reserved;

  Mailbox entry(Command::set_roce_address, sgid_index_);
  roce_address::ip.set_bytes(entry.context(), ip.bytes);
  roce_address::mac.set_bytes(entry.context(), mac);
  fill(entry.context(), {{roce_address::version, 2},
                         {roce_address::ip_version, 6},
                         {roce_address::vlan_valid, 1},
                         {roce_address::port, port_number}});
  const int result = co_await execute(entry);
  if (result == 0) step_ = SetupStep::gid_set;
  co_return result;
}

bool Connection::allocate_coherent(Coherent& memory, std::string_view name, std::size_t size) {
  memory.block = node_.memory.allocate(subject, name, size);
  if (memory.block)
    memory.address = node_.bus.map(subject, name, memory.block, size, Direction::coherent);
  return memory.address != BusAddress::none;
}

void Connection::open_ring(Ring& ring, std::string_view name, std::uint32_t size) {
  const std::uint32_t start = size == 0 ? 0 : device_.options.age;
  ring.subject = create_ring(tracer_, subject, name, {.slots = size, .start = start});
  ring.size = size;
  ring.pc = RingPointer(ring.subject, Action::produced, "pc", start);
  ring.cc = RingPointer(ring.subject, Action::consumed, "cc", start);
  ring.doorbell = RingPointer(ring.subject, Action::published, names::doorbell, start);
}

Task<int> Connection::set_up_completion_queue() {
  const std::uint32_t size = std::bit_ceil(2 * (attributes_.tx_size + attributes_.rx_size));
  if (!allocate_coherent(cq_record_, "cq.record", record::size) ||
      !allocate_coherent(cq_memory_, "cq.ring", size * cqe::size)) {
    release_completion_queue();
    co_return -ENOMEM;
  }
  Bytes entries(size * cqe::size);
  const std::uint64_t age = device_.options.age;
  for (std::uint64_t counter = age; counter < age + size; ++counter)
    entries[(counter % size + 1) * cqe::size - 1] =
        static_cast<std::uint8_t>(cqe::unused_op_own ^ counter / size % 2);
  store_record(cq_record_, record::consumer_counter, age & cq_counter_mask);
  node_.memory.write(*cq_memory_.block, 0, entries);
  open_ring(cq_, names::cq, size);

  Mailbox mailbox(Command::create_cq);
  fill(mailbox.context(), {{cqc::ring, raw(cq_memory_.address)},
                           {cqc::doorbell, raw(cq_record_.address)},
                           {cqc::log_size, log2_of(size)},
                           {cqc::uar_page, device_.shared().uar}});
  if (const int error = co_await execute(mailbox)) {
    release_completion_queue();
    co_return error;
  }
  cqn_ = Cqn{mailbox.number()};
  device_.route_events(cqn_, *this);
  poll_lock_ = std::make_unique<Lock>(device_.machine.scheduler, subject, "cq.handler");
  step_ = SetupStep::cq_created;
  arm();
  co_return 0;
}

Task<int> Connection::set_up_queue_pair() {
  open_ring(rq_, names::rq, std::bit_ceil(attributes_.rx_size));
  open_ring(sq_, names::sq, std::bit_ceil(attributes_.tx_size));
  open_ring(backlog_ring_, names::backlog, 0);
  sq_lock_ = std::make_unique<Lock>(device_.machine.scheduler, subject, names::sq_lock);
  const auto allocate_bufs = [this](Ring& ring, std::string_view name) {
    ring.bufs.resize(ring.size);
    ring.bufs_block = node_.memory.allocate(subject, name, ring.size * sizeof(std::uint64_t));
    return ring.bufs_block != nullptr;
  };
  int result = -ENOMEM;
  Mailbox mailbox(Command::create_qp);
  if (allocate_coherent(qp_record_, "qp.record", record::size) &&
      allocate_coherent(wq_memory_, "qp.rings",
                        send_queue_offset(rq_.size) + sq_.size * wqe::size) &&
      allocate_bufs(rq_, "rq.bufs") && allocate_bufs(sq_, "sq.bufs")) {
    store_record(qp_record_, record::send_counter, sq_.pc.value());
    store_record(qp_record_, record::receive_counter, rq_.pc.value() & wqe_counter_mask);
    fill(mailbox.context(), {{qpc::pm_state, qpc::migrated},
                             {qpc::fre, 1},
                             {qpc::rlky, 1},
                             {qpc::log_rq_size, log2_of(rq_.size)},
                             {qpc::log_sq_size, log2_of(sq_.size)},
                             {qpc::pd, device_.shared().pd},
                             {qpc::uar_page, device_.shared().uar},
                             {qpc::ring, raw(wq_memory_.address)},
                             {qpc::doorbell, raw(qp_record_.address)},
                             {qpc::cqn_snd, raw(cqn_)},
                             {qpc::cqn_rcv, raw(cqn_)},
                             {qpc::user_index, device_.options.cqe_version == 1 ? 0xff'ffff : 0}});
    result = co_await execute(mailbox);
  }
  if (result != 0) {
    release_work_queues();
    co_return result;
  }
  qpn_ = roce::Qpn{mailbox.number()};
  step_ = SetupStep::qp_created;
  co_return 0;
}

Task<int> Connection::set_up_fpga_queue_pair(QpType type) {
  fill(fpga_qpc_, {{fpga_qpc::qp_type, raw(type)},
                   {fpga_qpc::ether_type, roce::ether_type::vlan},
                   {fpga_qpc::next_rcv_psn, 1},
                   {fpga_qpc::pkey, roce::bth::default_partition},
                   {fpga_qpc::remote_qpn, raw(qpn_)},
                   {fpga_qpc::rnr_retry, 7},
                   {fpga_qpc::retry_count, 7}});
  Mailbox mailbox(Command::fpga_create_qp);
  copy_bytes(fpga_qpc_, mailbox.context());
  if (const int error = co_await execute(mailbox)) co_return error;
  copy_bytes(mailbox.context(), fpga_qpc_);
  fpga_qpn_ = roce::Qpn{mailbox.number()};
  step_ = SetupStep::fpga_qp_created;
  co_return 0;
}

Task<int> Connection::set_fpga_state(FpgaQpState state) {
  fpga_qpc::state.set(fpga_qpc_, raw(state));
  Mailbox mailbox(Command::fpga_modify_qp, std::to_underlying(fpga_qpn_));
  mailbox::field_select.set(mailbox.header(), 1);
  copy_bytes(fpga_qpc_, mailbox.context());
  co_return co_await execute(mailbox);
}

Task<int> Connection::bring_to(Command transition) {
  Mailbox mailbox(transition, std::to_underlying(qpn_));
  const MutableBytes context = mailbox.context();
  if (transition == Command::rst2init_qp)
    fill(context, {{qpc::pm_state, qpc::migrated},
                   {qpc::port, port_number},
                   {qpc::pd, device_.shared().pd},
                   {qpc::cqn_snd, raw(cqn_)},
                   {qpc::cqn_rcv, raw(cqn_)},
                   {qpc::doorbell, raw(qp_record_.address)}});
  if (transition == Command::init2rtr_qp) {
    fill(context, {{qpc::mtu, mtu_1024_code},
                   {qpc::log_msg_max, Card::log_max_message_size},
                   {qpc::port, port_number},
                   {qpc::remote_qpn, raw(fpga_qpn_)},
                   {qpc::next_rcv_psn, fpga_qpc::next_send_psn.get(fpga_qpc_)},
                   {qpc::udp_sport, Card::min_roce_source_port},
                   {qpc::src_addr_index, sgid_index_}});
    qpc::remote_mac.set_bytes(context, fpga_qpc::fpga_mac.view(fpga_qpc_));
    qpc::remote_ip.set_bytes(context, fpga_qpc::fpga_ip.view(fpga_qpc_));
  }
  if (transition == Command::rtr2rts_qp)
    fill(context, {{qpc::next_send_psn, fpga_qpc::next_rcv_psn.get(fpga_qpc_)},
                   {qpc::log_ack_req_freq, 8},
                   {qpc::min_rnr_nak, 0x12},
                   {qpc::ack_timeout, 0x12},
                   {qpc::retry_count, 7},
                   {qpc::rnr_retry, roce::unlimited_rnr_retry},
                   {qpc::opt_param_mask, 0x40}});
  co_return co_await execute(mailbox);
}

}  // namespace fabscope::mlx5
