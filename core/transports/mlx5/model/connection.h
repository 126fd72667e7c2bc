#pragma once

#include "core/transports/mlx5/model/device.h"

namespace fabscope::mlx5 {

inline constexpr std::string_view unmap_size_defect = "mlx5.unmap-size";
inline constexpr std::string_view stale_direction_defect = "mlx5.stale-direction";

/// Upstream's `mlx5_fpga_dma_buf`.
struct DmaBuffer {
  struct Segment {
    BlockPtr data;
    std::size_t size = 0;
    BusAddress dma_addr = BusAddress::none;
  };

  Direction dma_dir = Direction::bidirectional;
  std::array<Segment, 2> sg;
  /// Optional. The status is 0 or the syndrome of the completion.
  std::function<Task<>(Connection&, DmaBuffer&, std::uint8_t status)> complete;
  /// Optional, and not upstream's: runs last, once the driver is done with an accepted buffer.
  std::function<void(DmaBuffer&)> retire;
};

using DmaBufferPtr = std::shared_ptr<DmaBuffer>;

/// Upstream's `mlx5_fpga_conn_attr`; its `cb_arg` is whatever `recv_cb` captures.
struct ConnectionAttributes {
  std::uint32_t tx_size = sbu_qp_queue_size;
  std::uint32_t rx_size = sbu_qp_queue_size;
  /// Required. The buffer is valid only until it returns, which may be before `create` does.
  std::function<Task<>(Connection&, DmaBuffer&)> recv_cb;

  std::string_view name = "conn";
  PeerBehaviour peer;
};

/// A reliable connection between the host and its FPGA, upstream's `mlx5_fpga_conn`.
class Connection final : public Resource {
 public:
  static constexpr std::string_view type_name = "mlx5.conn";

  struct Created {
    std::shared_ptr<Connection> connection;
    int error = 0;
  };

  /// `mlx5_fpga_conn_create`. The device must be ready.
  static Task<Created> create(Device& device, const ConnectionAttributes& attributes, QpType type);
  /// `mlx5_fpga_conn_destroy`. Every accepted send has completed when it returns.
  Task<> destroy();
  /// `mlx5_fpga_conn_send`. After 0 the buffer is the driver's until its `complete`.
  Task<int> send(DmaBufferPtr buffer);
  /// The completion handler, run for an event or as the tasklet.
  Task<> poll(bool for_event);

  [[nodiscard]] Device& device() const { return device_; }
  [[nodiscard]] roce::Qpn qpn() const { return qpn_; }
  [[nodiscard]] roce::Qpn fpga_qpn() const { return fpga_qpn_; }

  /// Only for `create`.
  Connection(Device& device, const ConnectionAttributes& attributes);

 private:
  /// How far creation has come, which is what teardown has to undo.
  enum class SetupStep : std::uint8_t {
    none,
    allocated,
    gid_reserved,
    gid_set,
    cq_created,
    qp_created,
    fpga_qp_created,
    fpga_qp_active,
    receiving
  };
  struct Coherent {
    BlockPtr block;
    BusAddress address = BusAddress::none;
  };
  struct Posted {
    DmaBufferPtr buffer;
    Subject completion;  ///< Only for a send.
  };
  struct Ring {
    Subject subject;
    std::uint32_t size = 0;
    RingPointer pc;
    RingPointer cc;
    RingPointer doorbell;
    BlockPtr bufs_block;  ///< Stands for upstream's allocation of `bufs`, which can fail.
    std::vector<Posted> bufs;

    [[nodiscard]] std::uint32_t used() const { return pc.value() - cc.value(); }
    [[nodiscard]] bool full() const { return used() >= size; }
    [[nodiscard]] std::uint32_t slot(std::uint32_t counter) const { return counter & (size - 1); }
  };

  // Set-up, in connection_setup.cpp.
  Task<int> set_up(QpType type);
  Task<int> set_up_address();
  Task<int> set_up_completion_queue();
  Task<int> set_up_queue_pair();
  Task<int> set_up_fpga_queue_pair(QpType type);
  Task<int> set_fpga_state(FpgaQpState state);
  Task<int> bring_to(Command transition);
  Task<int> execute(Mailbox& mailbox);
  void open_ring(Ring& ring, std::string_view name, std::uint32_t size);
  bool allocate_coherent(Coherent& memory, std::string_view name, std::size_t size);

  // Teardown, in connection_teardown.cpp.
  Task<> tear_down(bool undoing_create);
  Task<> flush_sends();
  void free_receive_buffers();
  void release_work_queues();
  void release_completion_queue();
  void release(Coherent& memory);
  void release(Ring& ring);

  // The data path, in connection.cpp.
  int map(DmaBuffer& buffer, std::string_view name);
  void unmap(DmaBuffer& buffer);
  void post_send(Posted request);
  int post_receive(const DmaBufferPtr& buffer);
  void fill_receive_queue();
  void write_segment(MutableBytes segment, const DmaBuffer::Segment& source) const;
  static void store_record(const Coherent& record, std::size_t offset, std::uint64_t value);
  void publish(Ring& ring, const Coherent& record, std::size_t offset, std::uint32_t value);
  void arm();
  bool take_completion(Cqe& entry);
  Posted take_posted(Ring& ring, const Cqe& entry);
  Task<> on_send_completion(const Cqe& entry, std::uint8_t status);
  Task<> on_receive_completion(const Cqe& entry, std::uint8_t status);
  Task<> complete(Posted request, std::uint8_t status);
  void deactivate();

  Device& device_;
  Tracer& tracer_;
  Node& node_;
  ConnectionAttributes attributes_;
  SetupStep step_ = SetupStep::none;
  bool active_ = false;
  bool closing_ = false;
  bool may_receive_ = false;  ///< The queue pair has reached RTR.

  BlockPtr block_;
  Subject receive_callback_;
  std::unique_ptr<Lock> sq_lock_;
  /// Held while completions are handled. Taking it is how teardown waits for the handler.
  std::unique_ptr<Lock> poll_lock_;
  std::array<std::uint8_t, fpga_qpc::size> fpga_qpc_{};
  roce::Qpn fpga_qpn_{};
  roce::Qpn qpn_{};
  std::uint32_t sgid_index_ = 0;
  Cqn cqn_{};
  std::uint32_t arm_sn_ = 0;
  Coherent cq_record_;
  Coherent cq_memory_;
  Coherent qp_record_;
  Coherent wq_memory_;
  Ring cq_;
  Ring sq_;
  Ring rq_;
  Ring backlog_ring_;
  std::deque<Posted> backlog_;
};

}  // namespace fabscope::mlx5
