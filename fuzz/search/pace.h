#pragma once

#include <cstdint>

namespace fabscope {

/// A corpus fills with long programs, since they reach the most, but brief ones try far more
/// arguments and first steps in the same time. So after each stretch of long runs, brief programs
/// get a turn: until the mean is down to `usual_events`, but for no more events than the stretch
/// had.
class Pace {
 public:
  [[nodiscard]] bool wants_brief() const { return allowance_ > 0; }

  void note_run(std::uint64_t event_count) {
    const auto events = static_cast<std::int64_t>(event_count);
    excess_ += events - usual_events;
    if (wants_brief()) {
      allowance_ = excess_ > 0 ? allowance_ - events : 0;
      if (!wants_brief()) excess_ = 0;
    } else if ((stretch_ += events) >= stretch_events) {
      allowance_ = excess_ > 0 ? stretch_ : 0;
      if (!wants_brief()) excess_ = 0;
      stretch_ = 0;
    }
  }

 private:
  static constexpr std::int64_t usual_events = 160;
  static constexpr std::int64_t stretch_events = 30'000;

  std::int64_t stretch_ = 0;
  std::int64_t excess_ = 0;
  std::int64_t allowance_ = 0;
};

}  // namespace fabscope
