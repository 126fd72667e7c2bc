#pragma once

#include <map>

#include "core/trace/state.h"

namespace fabscope::mlx5::logged {

/// What a packet capture that was given beside the logs shows of each pair of addresses.
class PacketIndex {
 public:
  void see(const Event& packet);
  /// Call once all packets are seen.
  void settle(const State& state);

  /// A sentence on the traffic between the two, or nothing if there is no packet capture. Appends
  /// the queue pairs that it names.
  std::string describe(const std::string& first, const std::string& second, const State& state,
                       std::vector<ObjectId>& named) const;

 private:
  /// The packets to one queue pair.
  struct Flow {
    ObjectId sender = ObjectId::none;
    std::uint64_t packet_count = 0;
    std::uint64_t last_frame = 0;
    std::uint64_t unacknowledged = 0;
  };

  std::vector<Flow> flows_;  ///< By the queue pair's id, since this sees every packet.
  std::multimap<std::pair<std::string, std::string>, ObjectId> by_addresses_;
};

}  // namespace fabscope::mlx5::logged
