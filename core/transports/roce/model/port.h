#pragma once

#include "core/sim/switch.h"
#include "core/transports/roce/wire/packet.h"
#include "core/transports/roce/wire/path.h"

namespace fabscope::roce {

struct Outgoing {
  std::uint8_t opcode = opcode::send_only;
  Psn psn;
  bool ack_request = false;
  std::uint8_t syndrome = aeth::ack;  ///< Where the opcode has an AETH.
  Psn msn;
  ByteView payload;
  Target target;  ///< Where it has a RETH or an AtomicETH.
  AtomicOperands operands;
  std::uint64_t original = 0;  ///< For an atomic acknowledgement.
  std::uint32_t immediate = 0;
  bool solicited = false;
  std::uint32_t qkey = 0;  ///< Where it has a DETH.
};

/// The headers below RoCE that one port puts on its frames.
struct LinkHeaders {
  MacAddress source{};
  MacAddress destination{};
  bool tagged = false;  ///< With VLAN id 0.
  std::uint8_t hop_limit = 64;
  std::uint16_t udp_source_port = 0xc000;
  std::uint16_t ip_id = 0;
};

/// A RoCEv2 frame, over IPv4 or IPv6 as the path's addresses are. Extension headers that `Outgoing`
/// has no value for are zero.
[[nodiscard]] Bytes encode_frame(const LinkHeaders& link, const Path& path, const Outgoing& packet);

/// A sound packet that has come to a port, with the headers that only a receiver needs.
struct Incoming : Packet {
  ByteView ip;  ///< Its IPv4 or IPv6 header.

  [[nodiscard]] ByteView extension(Extension which) const;
  [[nodiscard]] std::optional<std::uint32_t> immediate() const;
  [[nodiscard]] Target target() const;
};

class WorkQueues;

class PacketHandler : public Immovable {
 public:
  virtual void handle(const Incoming& packet) = 0;
  [[nodiscard]] virtual Subject subject() const = 0;
  [[nodiscard]] virtual WorkQueues* work_queues() const { return nullptr; }
};

/// A device's end of a cable, to another port or to a switch. It drops what is damaged or not for
/// one of its queue pairs.
class Port final : public PacketReceiver {
 public:
  struct Setup {
    Node* node;
    Subject device;
  };

  Port(Machine& owner, const Setup& setup);

  /// Lays the cable from this port to the other; `name` labels its steps and faults.
  void connect(Port& other, const std::string& name);
  /// Plugs it into the switch, which gives it its addresses.
  Switch::Plug& connect(Switch& network, const std::string& name);
  /// Who on the switch has that address, if anyone. An uplink stands for all other hosts.
  [[nodiscard]] const Switch::Plug* neighbour(const Address& address) const;
  /// The queue pair that has that number at that neighbour, if any.
  [[nodiscard]] const PacketHandler* remote_queue_pair(const Address& address, Qpn qpn) const;
  void attach(Qpn qpn, PacketHandler& handler) { handlers_[qpn] = &handler; }
  void detach(Qpn qpn) { handlers_.erase(qpn); }
  void send(const Path& path, const Outgoing& packet);
  void receive(ByteView frame) override;

  Machine& machine;
  Node& node;
  const Placement placement;
  const Subject subject;
  LinkHeaders headers;

 private:
  [[nodiscard]] const Switch::Plug* simulated_neighbour(const Address& address) const;

  std::optional<PacketLink> link_;
  Switch* switch_ = nullptr;
  const Switch::Plug* plug_ = nullptr;
  std::map<Qpn, PacketHandler*> handlers_;
};

}  // namespace fabscope::roce
