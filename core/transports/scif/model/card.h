#pragma once

#include "core/transports/scif/model/driver.h"

namespace fabscope::scif {

/// The driver on a card.
class Card final : public Driver {
 public:
  struct Options {
    bool boots = true;  ///< By itself, when the run begins.
    std::optional<std::uint64_t> numa_node;
    bool proxy = true;
  };

  Card(Fabric& owner, Node& home, NodeId number, std::string_view label, const Options& settings);

  const Options options;

  /// `micscif_setup_card_qp`, with the boot parameter `scif_addr`.
  Task<int> setup_card_qp(BusAddress host_queue_pair);
  /// Leaves the fabric in order, as when the driver is unloaded.
  Task<int> exit();
  /// Stops everything that the driver does: for a time, or else until the machine heals.
  int hang(std::optional<Time> duration);
  [[nodiscard]] bool responds() const { return !hung && !node.power.dead; }

  Task<int> reach(Peer& other) override;
  Task<std::optional<std::uint64_t>> online_nodes() override;
  void reset() override;

 private:
  Task<> manage(Peer& from, Message message) override;
  void hear(Peer& /*from*/) override {}
  void remove(Peer& other) override;
  std::optional<std::uint64_t> sleepers(const Message& message) override;

  void end_hang();
  [[nodiscard]] Doorbell free_doorbell() const;
  /// The record of another card that a message names, or null.
  Peer* other_card(std::uint64_t node);
  Task<> add_peer(Peer& other, Message message);
  void join_peer(Peer& other, const Message& message);
  Task<> await_online(Peer& other, std::shared_ptr<Link> link);
  void give_up(Peer& other);

  BlockPtr smpt_;
  Timer hang_timer_;
  Time hung_since_{};
};

}  // namespace fabscope::scif
