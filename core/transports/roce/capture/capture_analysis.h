#pragma once

#include "core/transports/roce/capture/congestion_rules.h"
#include "core/transports/roce/capture/damage_rules.h"
#include "core/transports/roce/capture/pause_rules.h"
#include "core/transports/roce/capture/setup_rules.h"
#include "core/transports/roce/capture/stream/observed_stream.h"
#include "core/transports/roce/capture/unfollowed_rules.h"
#include "core/transports/roce/wire/flat_table.h"

namespace fabscope::roce {

/// The analyser's work on an import: it hands each packet that a PacketTracer has sorted and paired
/// to those who watch for its kind.
class CaptureAnalysis : Immovable {
 public:
  CaptureAnalysis(const Judge& judge, const State& state, ObjectId network);

  void on_packet(const Event& event, const Packet& packet);
  void on_path(const Event& event, const Path& path);
  /// Any other change of a state or object.
  void on_other(const Event& event);
  void finish();
  /// As a judge's.
  void foresee(std::span<const Event> events) const;

  [[nodiscard]] std::vector<ConnectionSummary> connections() const;

 private:
  /// One requester. It is known by the queue pair that its requests go to or, for responses that no
  /// requests can be found for, by its own.
  struct Requester {
    std::unique_ptr<ObservedStream> stream;
    ObservedEndpoint endpoint;
  };
  /// Takes the responses of a flow that is not paired.
  struct Strays : Requester {
    std::optional<StrayAnswer> latest;  ///< Until they are paired.
  };
  /// The packets to one queue pair.
  struct Flow {
    ObjectId key = ObjectId::none;  ///< That queue pair.
    Flow* reverse = nullptr;
    bool leads = true;  ///< Its sender began the connection.
    bool any_intact = false;
    bool has_packets = false;
    std::uint32_t damaged_count = 0;
    Requester sender;
    std::unique_ptr<Strays> strays;
  };

  Flow& flow_for(ObjectId target);
  ObservedStream& stream_of(Requester& requester);
  [[nodiscard]] std::vector<Flow*> flows_in_order() const;
  void advance_to(Time time);
  void on_connected(const Event& event, const ObservedPacket& seen, bool damaged);
  bool on_request(Flow& flow, const ObservedPacket& seen);
  void on_response(Flow& flow, ObjectId sender, const ObservedPacket& seen);
  static void hand_out_strays(std::span<Flow* const> flows);
  void check_last_naks(std::span<Flow* const> flows) const;
  static void separate(Flow& flow);
  static void close(Flow& flow, Time now);
  static std::optional<ConnectionSummary> summary_of(const Flow& flow);
  [[nodiscard]] ObjectId node_of(ObjectId queue_pair) const;

  const State& state_;
  ObjectId network_;
  CaptureContext context_;
  DamageRules damage_;
  CongestionRules congestion_;
  PauseRules pauses_;
  SetupRules setups_;
  UnfollowedRules unfollowed_;
  FlatTable<Flow, std::hash<ObjectId>> flows_;

  Time now_{};  ///< The latest that the capture is known to have reached.
};

}  // namespace fabscope::roce
