#pragma once

#include "core/sim/hold.h"
#include "core/transports/verbs/model/adapter.h"
#include "core/transports/verbs/wire/cm_message.h"

namespace fabscope::verbs {

class CmId;

/// An adapter's queue pair 1, and the ports and identifiers behind it.
class ConnectionManager final : roce::PacketHandler {
 public:
  explicit ConnectionManager(Adapter& adapter);

  /// The identifier that has that port, if any.
  [[nodiscard]] CmId* holder_of(PortSpace space, std::uint16_t port) const {
    return entry_or(ports_, {space, port});
  }
  /// Takes the port, or for 0 a free one. Gives 0 if there is none.
  std::uint16_t take_port(PortSpace space, std::uint16_t port, CmId& holder);
  /// Gives the number by which messages name the identifier.
  std::uint32_t enrol(CmId& id);
  void forget(const CmId& id);

  /// An identifier has begun to listen on that port.
  void note_listener(std::uint16_t port);

  void send(std::uint32_t ip, const CmMessage& message);
  /// Messages wait, in their order, from now until that has been released.
  void hold_messages(Hold hold) { outbox_.emplace_back(std::move(hold)); }
  void resume();

 private:
  void handle(const roce::Incoming& packet) override;
  [[nodiscard]] Subject subject() const override { return adapter_.subject; }
  void transmit(std::uint32_t ip, const CmMessage& message);
  void on_request(std::uint32_t ip, const CmMessage& request, bool may_wait);
  void retry_early_requests(bool may_wait);
  /// The identifier whose peer is the sender of that message.
  [[nodiscard]] CmId* facing(std::uint32_t ip, const CmMessage& message) const;

  Adapter& adapter_;
  std::map<std::pair<PortSpace, std::uint16_t>, CmId*> ports_;
  std::map<std::uint64_t, CmId*> ids_;
  /// Those that requests have brought, by their peers' addresses and numbers.
  std::map<std::pair<std::uint32_t, std::uint64_t>, CmId*> passive_ids_;
  std::set<std::uint16_t> listened_ports_;
  /// Those that wait for a server to listen again, with their senders' addresses.
  std::vector<std::pair<std::uint32_t, CmMessage>> early_requests_;
  std::deque<std::variant<Hold, std::pair<std::uint32_t, CmMessage>>> outbox_;
  Timer patience_;
  std::uint32_t id_count_ = 0;
  std::uint32_t port_count_ = 0;
  roce::Psn next_psn_;
};

}  // namespace fabscope::verbs
