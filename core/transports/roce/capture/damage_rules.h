#pragma once

#include <map>

#include "core/transports/roce/capture/capture_context.h"

namespace fabscope::roce {

/// Tells damaged packets from those that were sent malformed, and from those that the capture cut.
class DamageRules {
 public:
  enum class Condition : std::uint8_t { usable, damaged, malformed };

  explicit DamageRules(CaptureContext& context) : context_(context) {}

  Condition check(const Event& event, const ObservedPacket& seen);
  void finish();

 private:
  /// Damaged packets from one host with no good one between them: one finding.
  struct Run {
    Evidence evidence;
    std::string first;
    std::uint64_t count = 0;
    Time time{};
    std::uint32_t header_crc = 0;
    bool skips_pad = false;
  };

  [[nodiscard]] bool is_cut_by_capture(const Event& event, const Packet& packet,
                                       std::size_t longest_frame) const;
  void add(ObjectId sender, const ObservedPacket& seen, std::string_view problem);
  void report(ObjectId sender, const Run& run) const;

  CaptureContext& context_;
  std::map<std::pair<ObjectId, ObjectId>, Run> runs_;  ///< By sender and capture point.
  /// Of each file, as each may come from another mirror.
  std::map<Seq, std::size_t> longest_frames_;
};

}  // namespace fabscope::roce
