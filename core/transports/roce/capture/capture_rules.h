#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/transports/roce/capture/congestion_rules.h"
#include "core/transports/roce/capture/damage_rules.h"
#include "core/transports/roce/capture/pause_rules.h"
#include "core/transports/roce/capture/setup_rules.h"
#include "core/transports/roce/capture/stream/observed_stream.h"
#include "core/transports/roce/capture/unfollowed_rules.h"

namespace fabscope::roce {

/// The judge of imported packets, which were seen somewhere between the ends. It hands each one
/// that a PacketTracer has sorted and paired to the rules for its kind.
class CaptureRules final : public Judge {
 public:
  explicit CaptureRules(const Court& court);

  void finish() override;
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

  void on_packet(const Event& event);
  void on_observed(const Event& event, const ObservedPacket& seen);
  void on_copy(const Event& event, const ObservedPacket& seen);
  void on_path(const Event& event);
  void on_setup(const Event& event);
  void on_other_traffic(const Event& event);
  void on_unpaired(const Event& event);
  void on_destroyed(const Event& event);

  Flow& flow_for(ObjectId target);
  ObservedStream& stream_of(Requester& requester);
  [[nodiscard]] std::vector<Flow*> flows_in_order() const;
  void advance_to(Time time);
  void check_marks(const ObservedPacket& seen);
  void on_connected(const Event& event, const ObservedPacket& seen, bool damaged);
  bool on_request(Flow& flow, const ObservedPacket& seen);
  void on_response(Flow& flow, ObjectId sender, const ObservedPacket& seen);
  static void hand_out_strays(std::span<Flow* const> flows);
  void check_last_naks(std::span<Flow* const> flows) const;
  static void close(Flow& flow, Time now);
  [[nodiscard]] ObjectId node_of(ObjectId queue_pair) const;

  CaptureContext context_{*this, state_, facts<Facts>()};
  DamageRules damage_{context_};
  CongestionRules congestion_{context_, state_};
  PauseRules pauses_{*this};
  SetupRules setups_{context_};
  UnfollowedRules unfollowed_{context_};
  boost::unordered_flat_map<ObjectId, std::unique_ptr<Flow>> flows_;
  Time now_{};  ///< The latest that the capture is known to have reached.
};

}  // namespace fabscope::roce
