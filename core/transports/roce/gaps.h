#pragma once

#include <deque>

#include "core/transports/roce/sighting.h"

namespace fabscope::roce {

/// The PSNs of one stream that a capture skipped. What follows a gap tells whether the network lost
/// them, reordered them, or only the capture missed them.
class Gaps {
 public:
  Gaps(const Judge& judge, const Party& party) : judge_(judge), party_(party) {}

  void open(Psn first, Psn end, const Evidence& evidence);
  /// A packet that was skipped has turned up.
  void fill(Psn psn);
  /// The responder asked for `psn`. Returns true if that explains a gap.
  bool on_nak(Psn psn);
  /// A packet that had been seen is sent again, so a gap that was filled before it was a loss.
  void on_resend(Psn psn);
  void on_acknowledged(Psn end);
  void close();

 private:
  struct Gap {
    Psn first;
    Psn end;
    Evidence evidence;
    bool filled = false;
  };
  /// With no acknowledgements in the capture, gaps are settled once this many are open.
  static constexpr std::size_t capacity = 256;

  void report_loss(const Gap& gap) const;
  void settle_oldest(bool acknowledged);

  const Judge& judge_;
  const Party& party_;
  std::deque<Gap> gaps_;
};

}  // namespace fabscope::roce
