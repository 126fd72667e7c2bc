#pragma once

#include "core/hosting/service.h"
#include "core/transports/scif/model/card.h"
#include "core/transports/scif/model/host.h"

namespace fabscope::scif {

/// What the host does about a card that stays silent.
enum class Watchdog : std::uint8_t { off, stop, reboot };

struct Options {
  std::uint16_t host_version = version;
  Time timeout = default_alive_timeout;  ///< NODE_ALIVE_TIMEOUT
  Watchdog watchdog = Watchdog::reboot;
  unsigned cpu_model = 0;  ///< The host's, which sets the threshold of proxy DMA.
  Port last_port{UINT16_MAX};
  bool caching = false;  ///< Whether SCIF_RMA_USECACHE has an effect.
  bool tests = false;    ///< A test build, which knows the TEST message.
  std::uint32_t node_ring_size = node_qp_size;
  std::uint32_t age = 0;  ///< The bytes that each new ring has had.
};

/// A host and its cards.
class Fabric final : public Resource, public ServiceProvider {
 public:
  static constexpr std::string_view type_name = "scif.fabric";

  Fabric(Machine& owner, Node& home, std::string_view name, const Options& settings);

  Machine& machine;
  const Options options;
  ObjectId liar = ObjectId::none;  ///< The actor of forged messages and indices.

  [[nodiscard]] Host& host() const { return *host_; }
  [[nodiscard]] std::span<const std::unique_ptr<Card>> cards() const { return cards_; }
  /// Throws InputError if there are `max_cards` already.
  Card& add_card(std::string_view name, const Card::Options& settings);

  /// Null for a node that is not there.
  [[nodiscard]] Card* card(std::uint64_t node) const;
  [[nodiscard]] Driver* driver(NodeId node) const;
  [[nodiscard]] Driver* driver_on(const Node& node) const;
  /// The wire between two nodes; a new one if the last was cut.
  std::shared_ptr<Wire> wire(NodeId one, NodeId other);

  /// Returns when each card that boots by itself has come up or failed.
  Task<> first_boot();
  void wake_waiters() const;
  void discard_tasks() override;
  /// The calls that libscif forwards.
  std::unique_ptr<Service> serve(Node& node) override;

 private:
  Task<> boot_first(Card& card);

  std::map<std::pair<NodeId, NodeId>, std::shared_ptr<Wire>> wires_;
  std::unique_ptr<Host> host_;
  std::vector<std::unique_ptr<Card>> cards_;
  unsigned first_boots_ = 0;
  WaitQueue booted_;
};

}  // namespace fabscope::scif
