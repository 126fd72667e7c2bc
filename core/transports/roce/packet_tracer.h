#pragma once

#include <map>

#include "core/transports/roce/packet.h"
#include "core/transports/roce/path.h"

namespace fabscope::roce {

struct CapturedPacket {
  Framing framing = Framing::ethernet;
  ByteView bytes;
  Time time{};
  std::uint64_t frame = 0;
  std::uint64_t wire_length = 0;
};

/// Turns captured packets into events: one for each packet, and a node, queue pair and PSN ring
/// for each host and connection that they reveal. It pairs the two directions, by the connection
/// manager's messages or else by PSNs.
class PacketTracer {
 public:
  explicit PacketTracer(EventSink& sink);

  /// Returns false, and emits nothing, for other traffic.
  bool add(const CapturedPacket& captured);

 private:
  struct FlowKey {
    Address source;
    Address destination;
    Qpn dest_qp{};

    auto operator<=>(const FlowKey&) const = default;
  };
  /// The packets to one queue pair.
  struct Flow {
    FlowKey key;
    Subject target;
    Flow* reverse = nullptr;
    std::vector<FlowKey> candidates;  ///< For `reverse`, while the responses fit several.
    std::uint32_t mtu = 0;
    bool started = false;
    Psn oldest;
    Psn next;
    Psn reach;  ///< As far as its requests may extend while the MTU is unknown.
    Subject window;
    RingPointer sent;
    RingPointer acknowledged;
  };
  /// A connection request, by its sender, its receiver and the sender's communication id.
  using RequestKey = std::tuple<Address, Address, std::uint32_t>;

  Subject node_at(const Address& address);
  Flow& flow_for(const FlowKey& key);
  void retire(const FlowKey& key);
  void on_management(const Packet& packet);
  void on_reply(const Packet& packet, ByteView reply);
  void pair_by_psn(Flow& responses, const Packet& packet);
  /// Announces the end that sends `own` and receives `answers`.
  void join(Flow& own, Flow& answers, Path path);
  void open_window(Flow& flow, Psn oldest, Psn next);
  void advance(Flow& flow, Psn end);
  void acknowledge(Flow& flow, Psn end);
  void on_request(Flow& flow, const Packet& packet);
  void on_response(Flow& requests, const Packet& packet);

  Tracer tracer_;
  Subject machine_;
  std::map<Address, Subject> nodes_;
  std::map<FlowKey, Flow> flows_;
  std::map<RequestKey, Bytes> requests_;
};

}  // namespace fabscope::roce
