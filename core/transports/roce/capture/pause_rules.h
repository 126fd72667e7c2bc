#pragma once

#include <map>

#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

namespace rule {
inline constexpr Rule pause{"roce.pause", Severity::warning, "A port asked its neighbour to pause",
                            "Its buffer was filling, so it stopped a whole priority, with every "
                            "connection on it. Look at what drains that port. Adapters usually "
                            "consume these frames, so their absence proves nothing."};
}  // namespace rule

/// Adds up the pauses that each port asks for, priority by priority.
class PauseRules {
 public:
  explicit PauseRules(const Judge& judge) : judge_(judge) {}

  void on_frame(ObjectId port, const ObservedPacket& seen);
  void finish();

  std::uint64_t link_gbps = 0;  ///< 0 if unknown.

 private:
  /// Up to a second without a pause.
  struct Episode {
    Evidence evidence;
    std::uint64_t frame_count = 0;
    std::uint64_t quanta = 0;
    Time total{};
    Time until{};
  };
  using Key = std::pair<ObjectId, std::size_t>;

  void add(const Key& key, const ObservedPacket& seen, std::uint64_t quanta);
  void report(const Key& key, const Episode& episode) const;
  [[nodiscard]] std::uint64_t rate() const;

  const Judge& judge_;
  std::map<Key, Episode> episodes_;
};

}  // namespace fabscope::roce
