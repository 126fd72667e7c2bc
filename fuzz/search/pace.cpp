#include "fuzz/search/pace.h"

#include <utility>

namespace fabscope {

void Pace::note_run(ByteView input, std::uint64_t event_count) {
  if (event_count > long_run_events) {
    constexpr std::size_t remembered_runs = 65'536;
    long_runs_.resize(remembered_runs);
    const std::uint32_t crc = crc32(input);
    long_runs_[crc % long_runs_.size()] = {crc, event_count};
  }
  const auto events = static_cast<std::int64_t>(event_count);
  excess_ += events - usual_events;
  if (wants_brief()) {
    allowance_ -= events;
  } else {
    stretch_ += events;
    if (stretch_ < stretch_events) return;
    allowance_ = std::exchange(stretch_, 0);
  }
  if (excess_ <= 0 || allowance_ <= 0) excess_ = allowance_ = 0;
}

bool Pace::passes_over(ByteView input, Random& random) const {
  if (long_runs_.empty()) return false;
  const std::uint32_t crc = crc32(input);
  const LongRun& run = long_runs_[crc % long_runs_.size()];
  return run.input_crc == crc && run.event_count != 0 &&
         random.below(run.event_count) >= long_run_events;
}

}  // namespace fabscope
