#pragma once

#include "core/transports/mlx5/model/fpga.h"
#include "core/transports/mlx5/model/nic_queues.h"

namespace fabscope::mlx5 {

/// What a real card has no need of: the trace objects that a command's results belong to, and the
/// logic that the scenario puts in the FPGA.
struct CommandNotes {
  Subject owner;
  Subject completion_ring;
  Subject send_ring;
  Subject receive_ring;
  PeerBehaviour behaviour;
};

/// An Innova card: a ConnectX NIC with its firmware, and an FPGA behind it on a link of their own.
/// The driver reaches it only by posted writes.
class Card final : WriteTarget {
 public:
  static constexpr std::uint32_t log_max_queue_size = 15;
  static constexpr std::uint32_t log_max_message_size = 30;
  static constexpr std::uint16_t min_roce_source_port = 0xc000;
  static constexpr std::uint64_t command_offset = 0x1000;

  struct Setup {
    std::string_view name;
    Node* host;
    roce::Qpn first_qpn;
    WriteTarget* interrupts;
    WriteTarget* replies;
    std::uint32_t age;
  };

  Card(Machine& machine, const Setup& setup);

  /// A write to the doorbell page.
  void ring(std::uint64_t offset, ByteView bytes);
  /// The firmware takes one command at a time.
  void submit(const Mailbox& command, const CommandNotes& notes);

  [[nodiscard]] ObjectId nic() const { return nic_.id; }
  [[nodiscard]] ObjectId fpga() const { return fpga_port_.placement.actor; }
  [[nodiscard]] Node& fpga_node() const { return fpga_port_.node; }
  /// Null if there is none.
  [[nodiscard]] NicQueuePair* find_host_queue_pair(roce::Qpn qpn);
  [[nodiscard]] FpgaQueuePair* find_fpga_queue_pair(roce::Qpn qpn);

 private:
  struct HostQueuePair {
    std::unique_ptr<NicQueuePair> queues;
    Command last_transition = Command::reset_qp;
  };

  void land(BusAddress address, ByteView bytes) override;

  // The firmware.
  void answer(const Mailbox& command);
  Mailbox execute(const Mailbox& command);
  Mailbox create_resource(Command kind, std::uint32_t number, std::string_view name);
  Mailbox destroy_resource(Command kind, std::uint32_t number);
  Mailbox set_address(const Mailbox& command);
  Mailbox create_completion_queue(ByteView context);
  Mailbox create_queue_pair(ByteView context);
  Mailbox modify_queue_pair(const Mailbox& command);
  Mailbox destroy_queue_pair(roce::Qpn qpn);
  Mailbox create_fpga_queue_pair(ByteView context);
  Mailbox change_fpga_queue_pair(const Mailbox& command);

  Machine& machine_;
  WriteTarget& replies_;
  Subject nic_;
  roce::Port nic_port_;
  roce::Port fpga_port_;
  PostedLink downlink_;
  PostedLink uplink_;
  HostLink host_;
  FaultSite command_site_;
  CommandNotes notes_;

  std::uint32_t next_qpn_;
  std::uint32_t next_fpga_qpn_ = 0x20;  // 0 and 1 are for management.
  std::uint32_t next_number_ = 1;
  std::uint32_t next_mkey_index_ = 1;
  std::uint32_t lkey_ = 0;
  /// By the command that made it and its number.
  std::map<std::pair<Command, std::uint32_t>, Subject> resources_;
  std::map<std::uint32_t, roce::Address> addresses_;
  std::map<Cqn, std::shared_ptr<NicCompletionQueue>> completion_queues_;
  std::map<roce::Qpn, HostQueuePair> queue_pairs_;
  std::map<roce::Qpn, std::unique_ptr<FpgaQueuePair>> fpga_queue_pairs_;
};

/// The key that data segments carry for the memory key with this index.
[[nodiscard]] constexpr std::uint32_t key_for(std::uint32_t mkey_index) { return mkey_index << 8U; }

}  // namespace fabscope::mlx5
