#pragma once

#include <string>

#include "core/trace/state.h"
#include "core/trace/tracked_packet.h"

namespace fabscope {

/// "between a.pcap and b.pcap".
[[nodiscard]] std::string stretch_text(const TrackedPacket& packet, const State& state);

/// Packets of one flow that keep vanishing between two capture points, and what gets through there.
class Blockage {
 public:
  explicit Blockage(const TrackedPacket& first) : packet_(first) {}

  void add(const TrackedPacket& packet);
  /// Whether all of them are larger than any packet that has got through.
  [[nodiscard]] bool is_by_size() const;
  /// Sentences that say where the path between those hosts fails, how, and what to try.
  [[nodiscard]] std::string text(std::string_view source, std::string_view destination,
                                 const State& state) const;

 private:
  TrackedPacket packet_;  ///< With the least size, and the greatest that passed.
};

}  // namespace fabscope
