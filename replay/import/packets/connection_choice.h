#pragma once

#include <map>
#include <set>

#include "core/trace/filter.h"
#include "core/transports/roce/wire/packet.h"

namespace fabscope {

/// The connections that a filter chooses: those in which any packet matches, each with both of its
/// directions and the connection manager's messages for it. A rule that saw only the matching
/// packets would miss their answers, and take the gaps for losses.
///
/// It is shown a whole trace first, and asked afterwards.
class ConnectionChoice final : public EventSink {
 public:
  ConnectionChoice(const Filter& filter, Layouts layouts);

  /// The packet in an event, if there is one.
  [[nodiscard]] static std::optional<roce::Packet> packet_in(const Event& event);

  void accept(const Event& event) override { see(event, true); }
  void see(const Event& event, bool may_match);
  /// Call once all is seen.
  void settle();

  [[nodiscard]] bool has_seen_packets() const { return has_seen_packets_; }
  [[nodiscard]] bool has(const roce::Packet& packet) const {
    return chosen_.contains(key_of(packet));
  }
  [[nodiscard]] bool has(ObjectId queue_pair) const;
  /// For an event that is no packet.
  [[nodiscard]] bool matches(const Event& event, const State& state) const;

 private:
  /// Packets that are taken or left together.
  struct Key {
    enum class Kind : std::uint8_t {
      flow,       ///< To one queue pair.
      unpaired,   ///< Stands for the flows between two hosts whose other direction is unknown.
      exchange,   ///< The connection manager's, by the communication id of `first`.
      datagrams,  ///< Between two hosts, and for usNIC two ports.
      pauses,     ///< Of one port.
    };

    Kind kind = Kind::flow;
    roce::Address first;
    roce::Address second;
    std::uint64_t number = 0;

    auto operator<=>(const Key&) const = default;
  };

  [[nodiscard]] static Key key_of(const roce::Packet& packet);
  void link(const Key& one, const Key& other);
  void link_exchange(const roce::Packet& packet, ByteView message);
  void link_unpaired();

  const Filter& filter_;
  std::vector<Layout> layouts_;
  State state_;
  bool has_seen_packets_ = false;
  std::set<Key> flows_;
  std::set<Key> chosen_;
  std::map<Key, std::set<Key>> links_;
  std::map<ObjectId, std::pair<Key, Key>> pairs_;  ///< The two flows of each paired queue pair.
};

}  // namespace fabscope
