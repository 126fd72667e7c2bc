#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace fabscope::gui {

using Clock = std::chrono::steady_clock;

/// The end of the time that one frame gives to work other than drawing.
struct Deadline {
  Clock::time_point at = Clock::time_point::max();

  static Deadline in(Clock::duration time) { return {Clock::now() + time}; }
  [[nodiscard]] bool passed() const { return Clock::now() >= at; }
};

struct Progress {
  std::string label;
  std::optional<float> share;  ///< Nothing if the end is not known.

  void reach(std::uint64_t done, std::uint64_t total) {
    share = total == 0 ? 1 : std::min(1.0F, static_cast<float>(done) / static_cast<float>(total));
  }
};

/// Long work, done in pieces of a few milliseconds between frames. Dropping it cancels it.
struct IncrementalJob {
  Progress progress;
  /// Returns true while there is more to do.
  std::function<bool(Progress&)> piece;
  /// It only moves the cursor, so a newer request may take its place.
  bool gives_way = false;
};

}  // namespace fabscope::gui
