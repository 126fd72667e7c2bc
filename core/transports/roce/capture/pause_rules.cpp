#include "core/transports/roce/capture/pause_rules.h"

#include "core/base/text.h"

namespace fabscope::roce {
namespace {

constexpr std::size_t priority_count = 8;
constexpr std::size_t whole_link = priority_count;

}  // namespace

std::uint64_t PauseRules::rate() const {
  constexpr std::uint64_t assumed_gbps = 100;
  return link_gbps == 0 ? assumed_gbps : link_gbps;
}

void PauseRules::on_frame(ObjectId port, const ObservedPacket& seen) {
  const ByteView frame = seen.packet.pause;
  if (mac_control::opcode.get(frame) == mac_control::link_pause) {
    add({port, whole_link}, seen, mac_control::link_time.get(frame));
    return;
  }
  const std::uint64_t enabled = mac_control::enabled.get(frame);
  for (std::size_t priority = 0; priority < priority_count; ++priority) {
    const BitField& time = mac_control::priority_fields[2 + priority];
    if ((enabled >> priority & 1U) != 0 && time.offset + time.size <= frame.size())
      add({port, priority}, seen, time.get(frame));
  }
}

void PauseRules::add(const Key& key, const ObservedPacket& seen, std::uint64_t quanta) {
  constexpr std::uint64_t bits_per_quantum = 512;
  Episode& episode = episodes_[key];
  if (seen.time - episode.until > std::chrono::seconds(1)) report(key, std::exchange(episode, {}));
  // Each frame replaces what is left of the one before it.
  if (episode.frame_count != 0)
    episode.total -= std::clamp(episode.until - seen.time, Time(), episode.total);
  const Time pause(quanta * bits_per_quantum / rate());
  episode.total += pause;
  episode.until = seen.time + pause;
  if (quanta == 0) return;
  if (episode.frame_count++ == 0) episode.evidence = seen.evidence;
  episode.quanta += quanta;
  extend(episode.evidence, seen.evidence);
}

void PauseRules::report(const Key& key, const Episode& episode) const {
  if (episode.frame_count == 0) return;
  judge_.report(
      rule::pause, episode.evidence, key.first,
      "{} is paused by {} of {} quanta in all: {} at {} Gbit/s{}",
      key.second == whole_link ? "the whole link" : fmt::format("priority {}", key.second),
      counted(episode.frame_count, "frame"), episode.quanta, format_duration(episode.total), rate(),
      link_gbps == 0 ? ", if that is the link's speed" : "");
}

void PauseRules::finish() {
  for (const auto& [key, episode] : std::exchange(episodes_, {})) report(key, episode);
}

}  // namespace fabscope::roce
