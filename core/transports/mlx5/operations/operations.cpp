#include <cerrno>

#include "core/scenario/core_operations.h"
#include "core/transports/mlx5/model/connection.h"
#include "core/transports/mlx5/wire/events.h"
#include "core/transports/mlx5/transport.h"

namespace fabscope::mlx5 {
namespace {

constexpr std::string_view card_type = "mlx5.card";
constexpr std::string_view conn_type = "mlx5.conn";
constexpr std::uint64_t max_segment_size = 16U << 20U;

ResourcePtr declare_card(Call& call) {
  return std::make_shared<Device>(
      *call.machine, call.node(0), call.name,
      Device::Options{roce::Qpn{call.number(1)}, call.number(2), call.number(3)});
}

Task<std::int64_t> init_device(Call& call) { co_return co_await call.handle<Device>(0).init(); }

Task<std::int64_t> clean_up_device(Call& call) {
  co_return co_await call.handle<Device>(0).cleanup();
}

Task<> run_body(CallbackBody body, Connection& connection) {
  if (body) co_await body(connection.shared_from_this());
}

Task<std::int64_t> create_connection(Call& call) {
  auto& device = call.handle<Device>(0);
  // As the driver's probe would have done, unless the scenario sees to it itself.
  if (!device.ready()) {
    const int result = co_await device.init();
    if (result != 0) co_return result;
  }
  ConnectionAttributes attributes;
  attributes.tx_size = call.number(1);
  attributes.rx_size = call.number(2);
  attributes.name = call.name;
  attributes.peer = {static_cast<PeerBehaviour::Mode>(call.number(4)), call.number(5),
                     call.number(6)};
  if (const std::optional<CallbackBody> body = call.callback(7))
    attributes.recv_cb = [body = *body](Connection& connection, DmaBuffer&) {
      return run_body(body, connection);
    };
  const Connection::Created created =
      co_await Connection::create(device, attributes, static_cast<QpType>(call.number(3)));
  call.made = created.connection;
  co_return created.error;
}

Task<std::int64_t> destroy_connection(Call& call) {
  co_await call.handle<Connection>(0).destroy();
  co_return 0;
}

/// The buffer that a send describes. Memory that the scenario did not name is provided and freed
/// here.
DmaBufferPtr describe_buffer(const Call& call, Node& node) {
  auto buffer = std::make_shared<DmaBuffer>();
  buffer->dma_dir = static_cast<Direction>(call.number(4));
  const bool borrowed = call.handles[3] != nullptr;
  if (borrowed)
    buffer->sg[0] = {call.handle<BufferHandle>(3).block,
                     call.handle<BufferHandle>(3).block->size()};
  for (std::size_t index = borrowed ? 1 : 0; index < buffer->sg.size(); ++index) {
    const std::size_t size = call.number(1 + index);
    if (size == 0) continue;
    buffer->sg[index] = {node.memory.provide(node.subject.in(transport_name), "message", size),
                         size};
    buffer->sg[index].data->store(0, pattern_bytes(size, call.machine->next_serial()));
  }
  buffer->retire = [&node, borrowed](DmaBuffer& done) {
    for (const DmaBuffer::Segment& segment : std::span(done.sg).subspan(borrowed ? 1 : 0))
      if (segment.data) node.memory.free(*segment.data);
  };
  if (const std::optional<CallbackBody> body = call.callback(5))
    buffer->complete = [body = *body](Connection& connection, DmaBuffer&, std::uint8_t) {
      return run_body(body, connection);
    };
  return buffer;
}

Task<std::int64_t> send_buffer(Call& call) {
  auto& connection = call.handle<Connection>(0);
  Node& node = connection.device().node;
  if (call.handles[3] && &call.handle<BufferHandle>(3).node != &node) co_return -EFAULT;
  const DmaBufferPtr buffer = describe_buffer(call, node);
  const int result = co_await connection.send(buffer);
  if (result != 0) buffer->retire(*buffer);
  co_return result;
}

std::int64_t switch_interrupts(Call& call) {
  auto& device = call.handle<Device>(0);
  const bool enabled = call.number(1) != 0;
  if (!enabled) call.machine->disturb([&device] { device.enable_interrupts(true); });
  device.enable_interrupts(enabled);
  return 0;
}

/// The FPGA's end of the call's connection, while it works.
FpgaQueuePair* peer_of(const Call& call) {
  const auto& connection = call.handle<Connection>(0);
  FpgaQueuePair* peer = connection.device().card().find_fpga_queue_pair(connection.fpga_qpn());
  return peer != nullptr && peer->active() ? peer : nullptr;
}

std::int64_t send_from_peer(Call& call) {
  FpgaQueuePair* peer = peer_of(call);
  if (peer == nullptr) return -ENOTCONN;
  peer->send(call.number(1), call.number(2));
  return 0;
}

std::int64_t switch_peer(Call& call) {
  FpgaQueuePair* peer = peer_of(call);
  if (peer == nullptr) return -ENOTCONN;
  const bool ready = call.number(1) != 0;
  const auto& connection = call.handle<Connection>(0);
  if (!ready)
    call.machine->disturb([&card = connection.device().card(), qpn = connection.fpga_qpn()] {
      if (FpgaQueuePair* still_there = card.find_fpga_queue_pair(qpn)) still_there->set_ready(true);
    });
  peer->set_ready(ready);
  return 0;
}

std::int64_t forge_completion(Call& call) {
  const auto& connection = call.handle<Connection>(0);
  Card& card = connection.device().card();
  NicQueuePair* queues = card.find_host_queue_pair(connection.qpn());
  if (queues == nullptr) return -ENOTCONN;
  Cqe entry{};
  cqe::opcode.set(entry, call.number(1));
  cqe::wqe_counter.set(entry, call.number(2));
  cqe::byte_count.set(entry, call.number(3));
  cqe::syndrome.set(entry, call.number(4));
  const ActingAs nic(call.machine->tracer, card.nic());
  return queues->forge_completion(entry) ? 0 : -ENOSPC;
}

std::int64_t forge_packet(Call& call) {
  FpgaQueuePair* peer = peer_of(call);
  if (peer == nullptr) return -ENOTCONN;
  const Bytes payload = pattern_bytes(call.number(3), call.machine->next_serial());
  const ActingAs fpga(call.machine->tracer, call.handle<Connection>(0).device().card().fpga());
  peer->queue_pair().forge({.opcode = static_cast<std::uint8_t>(call.number(1)),
                            .psn = roce::Psn(call.number(2)),
                            .ack_request = true,
                            .syndrome = static_cast<std::uint8_t>(call.number(4)),
                            .payload = payload});
  return 0;
}

using Type = Argument::Type;

constexpr Argument card_argument{.name = "card", .type = Type::handle, .words = card_type};
constexpr Argument conn_argument{.name = "conn", .type = Type::handle, .words = conn_type};

constexpr Argument queue_size(std::string_view name) {
  return {.name = name, .fallback = sbu_qp_queue_size, .usual_max = 8, .stress = 70};
}

constexpr Argument peer_message_size{.name = "bytes",
                                     .fallback = 64,
                                     .max = max_segment_size,
                                     .usual_max = receive_size,
                                     .stress = 3 * receive_size};

std::vector<Operation> driver_operations() {
  const auto segment = [](std::string_view name, std::string_view summary, std::uint64_t fallback) {
    return Argument{.name = name,
                    .summary = summary,
                    .fallback = fallback,
                    .max = max_segment_size,
                    .usual_max = receive_size / 2,
                    .stress = 3 * receive_size};
  };
  return {
      {.name = "fpga",
       .summary = "An Innova card: its driver, its NIC, and its FPGA as a node of that name",
       .arguments =
           {{.name = "on", .type = Type::handle, .summary = "the host", .words = handle_type::node},
            {.name = "qpn",
             .summary = "the first host QP number",
             .fallback = 0x123,
             .min = 2,
             .max = 0x7f'ffff,
             .usual_max = 0x7f'ffff},
            {.name = "gids",
             .summary = "how many connections it can have",
             .fallback = 256,
             .min = 1,
             .max = UINT16_MAX,
             .usual_max = 4},
            {.name = "cqe_version", .fallback = 1, .max = 1, .usual_max = 1}},
       .makes = card_type,
       .declare = declare_card,
       .actor_suffixes = ".driver,.nic,.fpga",
       .is_node = true},
      {.name = "mlx5.device_init",
       .summary = "Get the doorbell page, PD and key; the first create does so too",
       .arguments = {card_argument},
       .run = init_device},
      {.name = names::cleanup,
       .summary = "Release them again",
       .arguments = {card_argument},
       .conduct = Conduct::teardown,
       .run = clean_up_device},
      {.name = names::create,
       .summary = "Create a connection to the FPGA",
       .arguments = {card_argument,
                     queue_size("tx_size"),
                     queue_size("rx_size"),
                     {.name = "type", .type = Type::word, .fallback = 1, .words = "shell sandbox"},
                     {.name = "peer",
                      .type = Type::word,
                      .summary = "what the FPGA does",
                      .fallback = 0,
                      .words = "echo sink source"},
                     {.name = "messages",
                      .summary = "how many a source sends",
                      .fallback = 1,
                      .usual_max = 12},
                     peer_message_size,
                     {.name = "on_receive",
                      .type = Type::callback,
                      .summary = "recv_cb",
                      .fallback = 0,
                      .words = conn_type}},
       .makes = conn_type,
       .run = create_connection},
      {.name = "mlx5.destroy",
       .summary = "Destroy a connection, flushing its sends",
       .arguments = {conn_argument},
       .consumes = true,
       .run = destroy_connection},
      {.name = names::send,
       .summary = "Send a message of up to two segments",
       .arguments = {conn_argument,
                     segment("bytes", "of the first segment; 0 for none", 64),
                     segment("bytes2", "of the second segment", 0),
                     {.name = "buffer",
                      .type = Type::handle,
                      .summary = "the first segment, in place of bytes",
                      .fallback = 0,
                      .words = handle_type::buffer},
                     {.name = "dma_dir",
                      .type = Type::word,
                      .summary = "what the caller left in that field",
                      .fallback = 0,
                      .words = "bidirectional to_device from_device"},
                     {.name = "on_complete",
                      .type = Type::callback,
                      .summary = "complete",
                      .fallback = 0,
                      .words = conn_type}},
       .conduct = Conduct::reentrant,
       .weight = 6,
       .run = send_buffer},
  };
}

std::vector<Operation> hardware_operations() {
  const Argument syndrome{.name = "syndrome", .fallback = 0, .max = UINT8_MAX, .usual_max = 0x7f};
  return {
      {.name = "mlx5.interrupts",
       .summary = "Hold back completion events, or deliver them again",
       .arguments = {card_argument, {.name = "state", .type = Type::word, .words = "off on"}},
       .run_at_once = switch_interrupts},
      {.name = "mlx5.peer_send",
       .summary = "Have the FPGA send messages",
       .arguments =
           {conn_argument,
            peer_message_size,
            {.name = "count", .fallback = 1, .max = 1U << 20U, .usual_max = 12, .stress = 80}},
       .run_at_once = send_from_peer},
      {.name = "mlx5.peer",
       .summary = "Have the FPGA answer with RNR NAKs, or take messages again",
       .arguments = {conn_argument, {.name = "state", .type = Type::word, .words = "busy ready"}},
       .run_at_once = switch_peer},
      {.name = "mlx5.forge_cqe",
       .summary = "Have the NIC write a completion that nothing caused",
       .arguments = {conn_argument,
                     {.name = "opcode", .max = 15, .usual_max = 15},
                     {.name = "counter", .fallback = 0, .max = UINT16_MAX, .usual_max = 4},
                     {.name = "bytes", .fallback = 0, .usual_max = 2 * receive_size},
                     syndrome},
       .conduct = Conduct::lie,
       .run_at_once = forge_completion,
       .actor_suffixes = ".nic"},
      {.name = "mlx5.forge_packet",
       .summary = "Have the FPGA send any packet",
       .arguments =
           {conn_argument,
            {.name = "opcode", .max = UINT8_MAX, .usual_max = 0x1f},
            {.name = "packet_psn", .fallback = 0, .max = roce::Psn::modulus - 1, .usual_max = 8},
            {.name = "bytes", .fallback = 0, .max = 4096, .usual_max = 1024, .stress = 2048},
            syndrome},
       .conduct = Conduct::lie,
       .run_at_once = forge_packet,
       .actor_suffixes = ".fpga"},
  };
}

}  // namespace

std::vector<Operation> operations() {
  std::vector<Operation> all = driver_operations();
  std::ranges::move(hardware_operations(), std::back_inserter(all));
  return all;
}

}  // namespace fabscope::mlx5
