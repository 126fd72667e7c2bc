#pragma once

#include "core/transports/scif/model/driver.h"

namespace fabscope::scif {

class Card;

/// The driver on the host, which also manages the cards.
class Host final : public Driver {
 public:
  Host(Fabric& owner, Node& home, std::string_view label);

  void load();
  /// Stops every card, and then itself.
  int unload();

  Task<int> boot(Card& card);
  /// `micscif_setuphost_response`.
  Task<> respond_to_init(Peer& card, Message message);
  /// Resets the card without its consent, has every node remove it, and perhaps boots it again.
  Task<int> lose(Card& card, bool reboot);
  /// One round of power management.
  Task<int> put_to_sleep(Card& card);
  Task<int> set_smpt(Card& card, std::uint64_t entry, std::uint64_t address);

  Task<int> reach(Peer& other) override;
  Task<std::optional<std::uint64_t>> online_nodes() override;

 private:
  /// The nodes that have yet to answer a NODE_REMOVE.
  using Awaited = std::set<NodeId>;

  struct Slot {
    std::uint64_t boot_count = 0;
    std::uint64_t last_good_boot = 0;
    bool booting = false;
    bool removing = false;
    bool heard = false;
    Awaited awaited;
    std::set<NodeId> linked;
    std::set<std::uint64_t> depends_on;
    std::unique_ptr<Timer> watchdog;
  };
  struct Round {
    std::uint64_t number = 0;
    NodeId card{};
    bool failed = false;
    Awaited awaited;
  };

  Task<> manage(Peer& from, Message message) override;
  void hear(Peer& from) override;
  void remove(Peer& card) override;
  std::optional<std::uint64_t> sleepers(const Message& message) override;
  bool in_use(const Peer& other) override;

  Slot& slot(NodeId card) { return slots_[raw(card)]; }
  /// The record of a card that is alive and not on its way out, or null.
  Peer* live_card(std::uint64_t node);
  [[nodiscard]] std::uint64_t node_mask() const;

  Task<> handle_exit(Peer& card, Message message);
  Task<> remove_everywhere(Peer& card);
  Task<bool> collect_answers(Awaited& awaited, Message message);
  void note_remove_ack(const Peer& from, const Message& message);
  void arm_watchdog(Card& card);
  Task<> watch(Card& card);
  Task<> recover(Card& card);

  Task<> link_cards(Peer& requester, Message message);
  Task<> forward(const Peer& author, Message message);
  Task<> handle_wake_up(Peer& from, Message message);
  void wake(Peer& card);

  std::array<Slot, max_cards + 1> slots_;
  std::optional<Round> round_;
  std::uint64_t round_count_ = 0;
  std::uint64_t highest_id_ = 0;
};

}  // namespace fabscope::scif
