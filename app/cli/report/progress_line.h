#pragma once

#include <chrono>
#include <string_view>

#include "core/trace/event.h"

namespace fabscope::cli {

/// On a terminal, a line of standard error that is drawn over. Elsewhere, a new one every 30 s.
class ProgressLine : Immovable {
 public:
  ProgressLine();
  ~ProgressLine() override { clear(); }

  [[nodiscard]] bool is_live() const { return is_live_; }
  /// It may be called at any rate. False if it is too soon for another.
  bool show(std::string_view line);
  /// Makes room for other output.
  void clear();

 private:
  bool is_live_;
  bool is_drawn_ = false;
  std::chrono::steady_clock::time_point shown_ = std::chrono::steady_clock::now();
};

}  // namespace fabscope::cli
