#pragma once

#include <vector>

#include "core/base/bytes.h"
#include "fuzz/search/random.h"

namespace fabscope {

/// Shares the search's time out among short and long programs. A corpus fills with long ones, since
/// they reach the most, but brief ones try far more arguments and first steps in the same time.
class Pace {
 public:
  void note_run(ByteView input, std::uint64_t event_count);

  /// After each stretch of long runs, brief programs get a turn: until the mean is down to
  /// `usual_events`, but for no more events than the stretch had.
  [[nodiscard]] bool wants_brief() const { return allowance_ > 0; }
  /// A very long program is mutated the more rarely, the longer it is.
  [[nodiscard]] bool passes_over(ByteView input, Random& random) const;

 private:
  struct LongRun {
    std::uint32_t input_crc = 0;
    std::uint64_t event_count = 0;
  };

  static constexpr std::int64_t usual_events = 160;
  static constexpr std::int64_t stretch_events = 30'000;
  static constexpr std::uint64_t long_run_events = 500;

  std::int64_t stretch_ = 0;
  std::int64_t excess_ = 0;  ///< Of events over the usual, in this stretch and turn.
  std::int64_t allowance_ = 0;
  std::vector<LongRun> long_runs_;  ///< By CRC. A newer one takes an older one's place.
};

}  // namespace fabscope
