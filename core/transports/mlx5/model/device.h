#pragma once

#include <set>

#include "core/scenario/operation.h"
#include "core/transports/mlx5/model/card.h"

namespace fabscope::mlx5 {

class Connection;

/// The driver's state for one card, upstream's `mlx5_fpga_device`: the command interface, the
/// resources that connections share, and the threads that poll them.
class Device final : public Resource {
 public:
  static constexpr std::string_view type_name = "mlx5.card";

  struct Options {
    roce::Qpn first_qpn{0x123};
    std::uint32_t gid_count = 256;
    std::uint32_t cqe_version = 1;
    std::uint32_t age = 0;  ///< Where the counters of each new ring start.
  };
  struct Shared {
    std::uint32_t uar = 0;
    std::uint32_t pd = 0;
    std::uint32_t mkey_index = 0;
  };

  Device(Machine& owner, Node& home, std::string_view name, const Options& chosen);
  ~Device() override;
  void discard_tasks() override;

  /// `mlx5_fpga_conn_device_init`. Does nothing if it has already succeeded.
  Task<int> init();
  /// `mlx5_fpga_conn_device_cleanup`. Refuses with -EBUSY while a connection exists.
  Task<int> cleanup();

  /// Runs a firmware command, and leaves the reply in `mailbox`. Gives 0 or a negative errno.
  Task<int> execute(Mailbox& mailbox, const CommandNotes& notes);
  /// The same, for a command that needs nothing but a number and whose reply does not matter.
  Task<int> execute(Command command, std::uint32_t number);

  /// Holds back completion events, and delivers them when enabled again.
  void enable_interrupts(bool enabled);
  void schedule_tasklet(Cqn cqn);

  /// A connection is listed from the start of its creation until it is gone.
  void add(const std::shared_ptr<Connection>& connection);
  void route_events(Cqn cqn, Connection& connection);
  void remove(const Connection& connection, Cqn cqn);
  std::optional<std::uint32_t> reserve_gid();
  void release_gid(std::uint32_t index) { free_gids_.insert(index); }

  Node* as_node() override { return &card_.fpga_node(); }
  [[nodiscard]] bool ready() const { return step_ == SetupStep::ready; }
  [[nodiscard]] const Shared& shared() const { return shared_; }
  [[nodiscard]] Card& card() { return card_; }

  Machine& machine;
  Node& node;
  const Options options;

 private:
  enum class SetupStep : std::uint8_t { none, roce_enabled, has_uar, has_pd, ready };

  /// A register of the host that the card writes.
  class Register final : public WriteTarget {
   public:
    explicit Register(std::function<void(ByteView)> written) : written_(std::move(written)) {}
    void land(BusAddress /*address*/, ByteView bytes) override { written_(bytes); }

   private:
    std::function<void(ByteView)> written_;
  };
  /// A thread and the completion queues that wait for it.
  struct Poller {
    Thread thread;
    std::deque<Cqn> pending;
    bool enabled = true;
  };

  Subject create_subject(std::string_view name);
  Task<int> advance();
  Task<> unwind();
  void start(Poller& poller);
  Task<> drain(Poller& poller);

  Register interrupt_register_;
  Register reply_register_;
  Card card_;
  Lock setup_lock_;
  Lock command_lock_;
  WaitQueue reply_waiters_;
  Mailbox reply_;
  SetupStep step_ = SetupStep::none;
  Shared shared_;
  std::uint32_t gids_used_ = 0;
  std::set<std::uint32_t> free_gids_;
  std::map<ObjectId, std::shared_ptr<Connection>> connections_;
  std::map<Cqn, Connection*> by_cqn_;
  Poller interrupts_;
  Poller tasklets_;
};

}  // namespace fabscope::mlx5
