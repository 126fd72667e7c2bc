#pragma once

#include "core/trace/event.h"

namespace fabscope {

/// What became of a packet between the points at which its path was captured.
enum class Passage : std::uint8_t {
  arrived,    ///< No point that should have it lacks it.
  lost,       ///< The next point lacks it, and has others of its flow.
  unseen,     ///< The next point has nothing of its flow, and may be blind to that.
  unwatched,  ///< The capture at the next point ends before it.
  overtaken,
  damaged,
};

/// `observed`: an imported packet between two hosts whose traffic was captured at several points.
/// Each point that has the packet gives one event.
struct TrackedPacket : TypedValues {
  field::Number<"frame"> frame;
  field::Number<"frame.len"> length;
  field::Number<"frame.file", Seq> file;
  field::Flag<"frame.interleaved"> interleaved;
  field::Object<"frame.point"> point;
  /// The event of another point stands for this packet: for a response that of the last point, and
  /// otherwise of the first. So a connection is judged as its requester sees it, on one clock.
  field::Flag<"frame.copy"> is_copy;
  field::Flag<"frame.final"> is_final;  ///< No later point has it.
  field::Word<"frame.passage", Passage, "arrived lost unseen unwatched overtaken damaged"> passage;
  /// That happened between these two. A packet that arrived has only the last that saw it.
  field::Object<"frame.last_point"> last_point;
  field::Object<"frame.next_point"> next_point;
  /// Until when the points that have it went on capturing.
  field::Number<"frame.watched_ns"> watched_ns;
  // Of one that did not arrive: its length from the IP header on, and the greatest of any protocol
  // that reached the next point from the same host, before it and after it.
  field::Number<"frame.ip_len"> size;
  field::Number<"frame.passed_before"> largest_before;
  field::Number<"frame.passed_after"> largest_after;

  [[nodiscard]] bool is_missing() const {
    return passage == Passage::lost || passage == Passage::unseen || passage == Passage::unwatched;
  }
};

}  // namespace fabscope
