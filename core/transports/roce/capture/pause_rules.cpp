#include "core/transports/roce/capture/pause_rules.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {
namespace {

constexpr std::size_t priority_count = 8;
constexpr std::size_t whole_link = priority_count;

}  // namespace

std::uint64_t PauseWatch::rate() const {
  constexpr std::uint64_t assumed_gbps = 100;
  return link_gbps == 0 ? assumed_gbps : link_gbps;
}

void PauseWatch::on_frame(ObjectId port, const Sighting& sighting) {
  const ByteView frame = sighting.packet.pause;
  if (mac_control::opcode.get(frame) == mac_control::link_pause) {
    add({port, whole_link}, sighting, mac_control::link_fields[1].get(frame));
    return;
  }
  const std::uint64_t enabled = mac_control::priority_fields[1].get(frame);
  for (std::size_t priority = 0; priority < priority_count; ++priority) {
    const BitField& time = mac_control::priority_fields[2 + priority];
    if ((enabled >> priority & 1U) != 0 && time.offset + time.size <= frame.size())
      add({port, priority}, sighting, time.get(frame));
  }
}

void PauseWatch::add(const Key& key, const Sighting& sighting, std::uint64_t quanta) {
  constexpr std::uint64_t bits_per_quantum = 512;
  Episode& episode = episodes_[key];
  if (sighting.time - episode.until > std::chrono::seconds(1))
    report(key, std::exchange(episode, {}));
  // Each frame replaces what is left of the one before it.
  if (episode.frame_count != 0)
    episode.total -= std::clamp(episode.until - sighting.time, Time(), episode.total);
  const Time pause(quanta * bits_per_quantum / rate());
  episode.total += pause;
  episode.until = sighting.time + pause;
  if (quanta == 0) return;
  if (episode.frame_count++ == 0) episode.evidence = sighting.evidence;
  episode.quanta += quanta;
  extend(episode.evidence, sighting.evidence);
}

void PauseWatch::report(const Key& key, const Episode& episode) const {
  if (episode.frame_count == 0) return;
  judge_.report(
      rule::pause, episode.evidence, key.first,
      fmt::format(
          "{} is paused by {} of {} quanta in all: {} at {} Gbit/s{}",
          key.second == whole_link ? "the whole link" : fmt::format("priority {}", key.second),
          counted(episode.frame_count, "frame"), episode.quanta, format_duration(episode.total),
          rate(), link_gbps == 0 ? ", if that is the link's speed" : ""));
}

void PauseWatch::finish() {
  for (const auto& [key, episode] : std::exchange(episodes_, {})) report(key, episode);
}

}  // namespace fabscope::roce
