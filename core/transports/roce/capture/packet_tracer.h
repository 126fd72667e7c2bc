#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <map>
#include <memory>

#include "core/base/range_index.h"
#include "core/trace/tracked_packet.h"
#include "core/transports/roce/wire/packet.h"
#include "core/transports/roce/wire/path.h"

namespace fabscope::roce {

struct CapturedPacket {
  Framing framing = Framing::ethernet;
  ByteView bytes;
  Time time{};
  std::uint64_t frame = 0;
  std::uint64_t wire_length = 0;
  Seq file = Seq::none;                    ///< The first event of its file, if there are several.
  bool interleaved = false;                ///< Another file covers the same time.
  const TrackedPacket* tracked = nullptr;  ///< If its path was captured at several points.

  [[nodiscard]] Event event() const {
    Event made{.action = Action::observed,
               .name = names::imported_packet,
               .layout = framing_layouts[raw(framing)],
               .bytes = bytes};
    if (tracked != nullptr) {
      TrackedPacket values = *tracked;
      std::tie(values.frame, values.length, values.file) = std::tie(frame, wire_length, file);
      made.set(values);
      return made;
    }
    made.set(MergedPacket{
        .frame = frame, .length = wire_length, .file = file, .interleaved = interleaved});
    if (file == Seq::none) made.omit_from(&MergedPacket::file);
    return made;
  }
};

/// Turns captured packets into events: one for each packet, and a node, queue pair and PSN ring
/// for each host and connection that they reveal. It pairs the two directions, by the connection
/// manager's messages or else by PSNs.
class PacketTracer {
 public:
  /// What the user knows of the capture.
  struct Setup {
    bool lossless = false;
    std::uint32_t link_gbps = 0;

    [[nodiscard]] Event event() const {
      return Event{.action = Action::changed, .name = names::capture_begun}.with(
          CaptureSetup{.lossless = lossless, .link_gbps = link_gbps});
    }
  };

  PacketTracer(Tracer& tracer, Setup setup) : tracer_(tracer), setup_(setup) {}

  /// Sets the tracer's time, and returns the machine, made if need be.
  Subject begin(Time time);
  /// False for other traffic, even if it happens to use RoCE's port. `packet` is its outline.
  [[nodiscard]] bool takes(const CapturedPacket& captured, const Packet& packet) const;
  /// For a packet that it `takes`.
  void add(const CapturedPacket& captured, const Packet& packet);
  /// For any other packet, which only shows what the capture can see.
  void add_other(const CapturedPacket& captured, const Packet& packet);
  /// The node or port that sent any packet, made if need be, with the tracer set to its time.
  Subject sender_of(const CapturedPacket& captured, const Packet& packet);
  /// The capture went on until `end`. Returns the machine, if there was any packet.
  Subject finish(Time end);

 private:
  struct FlowKey {
    Address source;
    Address destination;
    Qpn dest_qp{};

    static FlowKey of(const Packet& packet) {
      return {packet.source, packet.destination, packet.dest_qp};
    }
    bool operator==(const FlowKey&) const = default;
  };
  struct FlowHash {
    std::size_t operator()(const FlowKey& key) const;
  };
  /// Where a flow stands among the `Unsettled`.
  struct Filing {
    bool on_trial = false;
    std::uint64_t psn_count = 0;  ///< At least as many as it has used.

    bool operator==(const Filing&) const = default;
  };
  /// The packets to one queue pair.
  struct Flow {
    FlowKey key;
    Subject sender;
    Subject target;
    Flow* reverse = nullptr;
    bool unverifiable = false;  ///< Its ICRCs all fail, so they say nothing of one packet.
    bool started = false;
    std::uint32_t mtu = 0;
    std::uint16_t udp_port = 0;  ///< That it is sent from.
    /// It was paired by PSNs, and may yet prove to be paired wrongly.
    bool on_trial = false;
    std::uint32_t fit_count = 0;  ///< Of its latest responses, which fit one and the same flow.
    Psn first;
    Psn oldest;
    Psn next;
    Psn reach;  ///< As far as its requests may extend while the MTU is unknown.
    Time latest{};
    Subject window;
    RingPointer sent;
    RingPointer acknowledged;
    std::vector<Qpn> candidates;       ///< For `reverse`, while the responses fit several.
    bool has_many_candidates = false;  ///< Too many to list.
    std::optional<Filing> filing;
    std::size_t responses_to_skip = 0;
    // For connections that run in step, where only the order of the packets tells them apart.
    std::optional<Psn> presumed_answered;
    Qpn presumed_asker{};
    std::uint32_t presumed_count = 0;
  };
  /// The flows with requests from one host to another that are unpaired or on trial.
  struct Unsettled {
    /// Whether they are on trial, and their UDP port. Each flow is in a group with no port.
    using Group = std::pair<bool, std::optional<std::uint16_t>>;

    /// From now on, each flow is in the group of its port too.
    void group_by_port();

    std::size_t count = 0;
    bool has_port_groups = false;
    std::map<Group, RangeIndex<Flow*>> by_psn;
  };
  struct Request {
    Bytes message;
    bool answered = false;
  };
  /// A connection request, by its sender, its receiver and the sender's communication id.
  using RequestKey = std::tuple<Address, Address, std::uint32_t>;

  Subject node_at(const Address& address);
  [[nodiscard]] Flow* find_flow(const FlowKey& key) const;
  Flow& flow_for(const FlowKey& key);
  [[nodiscard]] static bool is_in_sequence(const Flow& flow, const Packet& packet);
  [[nodiscard]] static bool is_reused(const Flow& flow, const Packet& packet, Time now);
  /// The flow of a packet that is not `in_sequence`, and whether to believe its numbers.
  std::pair<Flow*, bool> place(Flow* flow, const CapturedPacket& captured, const Packet& packet);
  void retire(const FlowKey& key);
  void on_management(const Packet& packet);
  void on_reply(const Packet& packet, ByteView reply);
  /// How far a response's PSN may lie before and after the requests that it answers.
  [[nodiscard]] std::pair<std::int32_t, std::int32_t> leeway_of(const Packet& packet,
                                                                const Unsettled& others) const;
  [[nodiscard]] bool has_asked(const Flow& flow, const Packet& packet,
                               const Unsettled& others) const;
  /// The flows of the group that have sent what the response answers, by their QP. Nothing if so
  /// many run in step that a search of them all would take too long.
  [[nodiscard]] std::optional<std::vector<Flow*>> askers_of(const Flow& responses,
                                                            const Packet& packet,
                                                            const Unsettled& others,
                                                            Unsettled::Group group) const;
  /// The best of the askers: unpaired if any is, and then those that fitted before, which it notes.
  std::vector<Flow*> narrow_askers(Flow& responses, const Packet& packet, Unsettled& others);
  /// The one of `askers` whose turn it has been each time, if answers come in the order of
  /// requests.
  static Flow* asker_by_order(Flow& responses, const Packet& packet, std::span<Flow* const> askers);
  void pair_by_psn(Flow& responses, const Packet& packet);
  void try_pair(Flow& responses, const Packet& packet);
  void pair_on_trial(Flow& requests, Flow& responses);
  void separate(Flow& flow);
  /// Announces the end that sends `own` and receives `answers`.
  void join(Flow& own, Flow& answers, Path path);
  /// Enters a flow among the `Unsettled`, or moves it there after a change.
  void file(Flow& flow);
  void unfile(Flow& flow);
  void settle(Flow& flow);
  void open_window(Flow& flow, Psn oldest, Psn next);
  void advance(Flow& flow, Psn end);
  void acknowledge(Flow& flow, Psn end);
  void on_request(Flow& flow, const Packet& packet);
  void on_response(Flow& requests, const Packet& packet);

  Tracer& tracer_;
  Setup setup_;
  Subject machine_;
  Time latest_{};
  std::map<Address, Subject> nodes_;
  std::map<MacAddress, Subject> pausers_;
  /// When other traffic last went from one node to another.
  std::map<std::pair<ObjectId, ObjectId>, Time> other_traffic_;
  boost::unordered_flat_map<FlowKey, std::unique_ptr<Flow>, FlowHash> flows_;
  /// How many damaged packets have named a flow that no good one has.
  boost::unordered_flat_map<FlowKey, std::uint32_t, FlowHash> unproven_;
  std::map<std::pair<Address, Address>, Unsettled> unsettled_;  ///< By source and destination.
  std::map<RequestKey, Request> requests_;
};

}  // namespace fabscope::roce
