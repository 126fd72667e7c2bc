#include "core/transports/mlx5/operations/operations.h"

#include <cerrno>

#include "core/scenario/age.h"
#include "core/scenario/core_operations.h"
#include "core/transports/mlx5/model/connection.h"
#include "core/transports/mlx5/wire/events.h"

namespace fabscope::mlx5 {
namespace {

constexpr std::uint64_t max_segment_size = 16U << 20U;

constexpr Argument queue_size(std::string_view name) {
  return {.name = name, .fallback = sbu_qp_queue_size, .usual_max = 8, .stress = 70};
}

constexpr std::array<std::uint64_t, 2> whole_packets{1024, receive_size};

constexpr Argument segment_size(std::string_view name, std::string_view summary,
                                std::uint64_t fallback) {
  return {.name = name,
          .summary = summary,
          .fallback = fallback,
          .max = max_segment_size,
          .usual_max = receive_size / 2,
          .stress = 3 * receive_size};
}

constexpr Argument connection_callback(std::string_view name, std::string_view summary) {
  return {.name = name, .summary = summary, .fallback = 0, .words = Connection::type_name};
}

constexpr Argument peer_message_size{.name = "bytes",
                                     .fallback = 64,
                                     .max = max_segment_size,
                                     .usual_max = receive_size,
                                     .stress = 3 * receive_size,
                                     .notable = whole_packets};
constexpr Argument forged_syndrome{
    .name = "syndrome", .fallback = 0, .max = UINT8_MAX, .usual_max = 0x7f};

Task<> run_body(CallbackBody body, Connection& connection) {
  if (body) co_await body(connection.shared_from_this());
}

struct DeclareCard : Arguments {
  Node* host = take({.name = "on", .summary = "the host"});
  roce::Qpn first_qpn = take({.name = "qpn",
                              .summary = "the first host QP number",
                              .fallback = 0x123,
                              .min = 2,
                              .max = 0x7f'ffff,
                              .usual_max = 0x7f'ffff});
  std::uint32_t gid_count = take({.name = "gids",
                                  .summary = "how many connections it can have",
                                  .fallback = 256,
                                  .min = 1,
                                  .max = UINT16_MAX,
                                  .usual_max = 4});
  std::uint32_t cqe_version =
      take({.name = "cqe_version", .fallback = 1, .max = 1, .usual_max = 1});
  std::uint32_t age = take(age_argument("where the counters of each new ring start"));

  [[nodiscard]] ResourcePtr run() const {
    return std::make_shared<Device>(machine(), *host, name(),
                                    Device::Options{first_qpn, gid_count, cqe_version, age});
  }
};

struct OnCard : Arguments {
  Device* device = take({.name = "card"});
};

struct OnConnection : Arguments {
  Connection* connection = take({.name = "conn"});

  [[nodiscard]] Card& card() const { return connection->device().card(); }
  /// The FPGA's end of it, while that works.
  [[nodiscard]] FpgaQueuePair* find_peer() const {
    FpgaQueuePair* peer = card().find_fpga_queue_pair(connection->fpga_qpn());
    return peer != nullptr && peer->active() ? peer : nullptr;
  }
};

struct InitDevice : OnCard {
  Task<std::int64_t> run() const { co_return co_await device->init(); }
};

struct CleanUpDevice : OnCard {
  Task<std::int64_t> run() const { co_return co_await device->cleanup(); }
};

struct CreateConnection : OnCard {
  std::uint32_t tx_size = take(queue_size("tx_size"));
  std::uint32_t rx_size = take(queue_size("rx_size"));
  QpType type = take({.name = "type", .fallback = raw(QpType::sandbox), .words = "shell sandbox"});
  PeerBehaviour::Mode mode = take({.name = "peer",
                                   .summary = "what the FPGA does",
                                   .fallback = 0,
                                   .words = "echo sink source"});
  std::uint32_t message_count = take(
      {.name = "messages", .summary = "how many a source sends", .fallback = 1, .usual_max = 12});
  std::size_t message_size = take(peer_message_size);
  std::optional<CallbackBody> on_receive = take(connection_callback("on_receive", "recv_cb"));

  Task<std::int64_t> run() const {
    // As the driver's probe would have done, unless the scenario sees to it itself.
    if (const int error = device->ready() ? 0 : co_await device->init()) co_return error;
    ConnectionAttributes attributes{.tx_size = tx_size,
                                    .rx_size = rx_size,
                                    .name = name(),
                                    .peer = {mode, message_count, message_size}};
    if (on_receive)
      attributes.recv_cb = [body = *on_receive](Connection& connection, DmaBuffer&) {
        return run_body(body, connection);
      };
    const Connection::Created created = co_await Connection::create(*device, attributes, type);
    give(created.connection);
    co_return created.error;
  }
};

struct DestroyConnection : OnConnection {
  Task<> run() const { return connection->destroy(); }
};

struct SendBuffer : OnConnection {
  std::size_t first_size = take(segment_size("bytes", "of the first segment; 0 for none", 64));
  std::size_t second_size = take(segment_size("bytes2", "of the second segment", 0));
  BufferHandle* lent =
      take({.name = "buffer", .summary = "the first segment, in place of bytes", .fallback = 0});
  Direction direction = take({.name = "dma_dir",
                              .summary = "what the caller left in that field",
                              .fallback = 0,
                              .words = "bidirectional to_device from_device"});
  std::optional<CallbackBody> on_complete = take(connection_callback("on_complete", "complete"));

  [[nodiscard]] DmaBuffer::Segment provide(Node& node, std::size_t size) const {
    if (size == 0) return {};
    const BlockPtr block = node.memory.provide(node.subject.in(transport_name), "message", size);
    block->store(0, pattern_bytes(size, machine().next_serial()));
    return {block, size};
  }

  /// Memory that the scenario did not name is provided and freed here.
  [[nodiscard]] DmaBufferPtr describe(Node& node) const {
    auto buffer = std::make_shared<DmaBuffer>();
    buffer->dma_dir = direction;
    const bool borrowed = lent != nullptr;
    buffer->sg = {
        borrowed ? DmaBuffer::Segment{lent->block, lent->block->size()} : provide(node, first_size),
        provide(node, second_size)};
    buffer->retire = [&node, borrowed](DmaBuffer& done) {
      for (const DmaBuffer::Segment& segment : std::span(done.sg).subspan(borrowed ? 1 : 0))
        if (segment.data) node.memory.free(*segment.data);
    };
    if (on_complete)
      buffer->complete = [body = *on_complete](Connection& owner, DmaBuffer&, std::uint8_t) {
        return run_body(body, owner);
      };
    return buffer;
  }

  Task<std::int64_t> run() const {
    Node& node = connection->device().node;
    if (lent != nullptr && &lent->node != &node) co_return -EFAULT;
    const DmaBufferPtr buffer = describe(node);
    const int result = co_await connection->send(buffer);
    if (result != 0) buffer->retire(*buffer);
    co_return result;
  }
};

struct SwitchInterrupts : OnCard {
  bool enabled = take({.name = "state", .words = "off on"});

  void run() const {
    if (!enabled) machine().disturb([target = device] { target->enable_interrupts(true); });
    device->enable_interrupts(enabled);
  }
};

struct SendFromPeer : OnConnection {
  std::size_t size = take(peer_message_size);
  std::uint32_t count =
      take({.name = "count", .fallback = 1, .max = 1U << 20U, .usual_max = 12, .stress = 80});

  [[nodiscard]] std::int64_t run() const {
    FpgaQueuePair* peer = find_peer();
    if (peer == nullptr) return -ENOTCONN;
    peer->send(size, count);
    return 0;
  }
};

struct SwitchPeer : OnConnection {
  bool ready = take({.name = "state", .words = "busy ready"});

  [[nodiscard]] std::int64_t run() const {
    FpgaQueuePair* peer = find_peer();
    if (peer == nullptr) return -ENOTCONN;
    if (!ready)
      machine().disturb([&card = card(), qpn = connection->fpga_qpn()] {
        if (FpgaQueuePair* still_there = card.find_fpga_queue_pair(qpn))
          still_there->set_ready(true);
      });
    peer->set_ready(ready);
    return 0;
  }
};

struct ForgeCompletion : OnConnection {
  std::uint8_t opcode = take({.name = "opcode", .max = 15, .usual_max = 15});
  std::uint16_t counter =
      take({.name = "counter", .fallback = 0, .max = UINT16_MAX, .usual_max = 4});
  std::uint32_t size = take({.name = "bytes", .fallback = 0, .usual_max = 2 * receive_size});
  std::uint8_t syndrome = take(forged_syndrome);

  [[nodiscard]] std::int64_t run() const {
    NicQueuePair* queues = card().find_host_queue_pair(connection->qpn());
    if (queues == nullptr) return -ENOTCONN;
    Cqe entry{};
    cqe::opcode.set(entry, opcode);
    cqe::wqe_counter.set(entry, counter);
    cqe::byte_count.set(entry, size);
    cqe::syndrome.set(entry, syndrome);
    const ActingAs nic(machine().tracer, card().nic());
    return queues->forge_completion(entry) ? 0 : -ENOSPC;
  }
};

struct ForgePacket : OnConnection {
  std::uint8_t opcode = take({.name = "opcode", .max = UINT8_MAX, .usual_max = 0x1f});
  std::uint32_t psn =
      take({.name = "packet_psn", .fallback = 0, .max = roce::Psn::modulus - 1, .usual_max = 8});
  std::size_t size =
      take({.name = "bytes", .fallback = 0, .max = 4096, .usual_max = 1024, .stress = 2048});
  std::uint8_t syndrome = take(forged_syndrome);

  [[nodiscard]] std::int64_t run() const {
    FpgaQueuePair* peer = find_peer();
    if (peer == nullptr) return -ENOTCONN;
    const Bytes payload = pattern_bytes(size, machine().next_serial());
    const ActingAs fpga(machine().tracer, card().fpga());
    peer->queue_pair().forge({.opcode = opcode,
                              .psn = roce::Psn(psn),
                              .ack_request = true,
                              .syndrome = syndrome,
                              .payload = payload});
    return 0;
  }
};

}  // namespace

std::vector<Operation> operations() {
  return {
      operation<DeclareCard>(
          {.name = "fpga",
           .summary = "An Innova card: its driver, its NIC, and its FPGA as a node of that name",
           .makes = Device::type_name,
           .actor_suffixes = ".driver,.nic,.fpga",
           .is_node = true}),
      operation<InitDevice>(
          {.name = "mlx5.device_init",
           .summary = "Get the doorbell page, PD and key; the first create does so too"}),
      operation<CleanUpDevice>(
          {.name = names::cleanup, .summary = "Release them again", .conduct = Conduct::teardown}),
      operation<CreateConnection>({.name = names::create,
                                   .summary = "Create a connection to the FPGA",
                                   .makes = Connection::type_name}),
      operation<DestroyConnection>({.name = "mlx5.destroy",
                                    .summary = "Destroy a connection, flushing its sends",
                                    .consumes = true}),
      operation<SendBuffer>({.name = names::send,
                             .summary = "Send a message of up to two segments",
                             .conduct = Conduct::reentrant,
                             .weight = 6}),
      operation<SwitchInterrupts>(
          {.name = "mlx5.interrupts",
           .summary = "Hold back completion events, or deliver them again"}),
      operation<SendFromPeer>({.name = "mlx5.peer_send", .summary = "Have the FPGA send messages"}),
      operation<SwitchPeer>(
          {.name = "mlx5.peer",
           .summary = "Have the FPGA answer with RNR NAKs, or take messages again"}),
      operation<ForgeCompletion>({.name = "mlx5.forge_cqe",
                                  .summary = "Have the NIC write a completion that nothing caused",
                                  .conduct = Conduct::lie,
                                  .actor_suffixes = ".nic"}),
      operation<ForgePacket>({.name = "mlx5.forge_packet",
                              .summary = "Have the FPGA send any packet",
                              .conduct = Conduct::lie,
                              .actor_suffixes = ".fpga"}),
  };
}

}  // namespace fabscope::mlx5
