#pragma once

#include <cstdint>

namespace fabscope::roce {

/// What has happened on the simulated links that can make a correct requester retry.
struct LinkTroubles {
  /// Packets that a fault struck, that no queue pair took or that drew an RNR NAK, and queue pairs
  /// that ended.
  std::uint64_t strike_count = 0;
  std::int64_t in_flight_count = 0;
  bool has_forgery = false;  ///< Which explains any number of retries.
};

}  // namespace fabscope::roce
