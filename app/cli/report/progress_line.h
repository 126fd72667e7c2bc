#pragma once

#include <chrono>
#include <string_view>

#include "replay/io/progress.h"

namespace fabscope::cli {

/// On a terminal, a line of standard error that is drawn over. Elsewhere, a new one every 30 s.
class ProgressLine : Immovable {
 public:
  ProgressLine();
  ~ProgressLine() override { clear(); }

  [[nodiscard]] bool is_live() const { return is_live_; }
  [[nodiscard]] bool is_due() const;
  /// It may be called at any rate. False if it is too soon for another.
  bool show(std::string_view line);
  /// Makes room for other output.
  static void clear();

 private:
  bool is_live_;
  bool has_drawn_ = false;
  std::chrono::steady_clock::time_point shown_ = std::chrono::steady_clock::now();
};

/// While it lives, a terminal shows what `report_progress` is told.
class ShownProgress final : public ProgressListener {
 public:
  void hear(const std::function<std::string()>& describe) override {
    if (line_.is_live() && line_.is_due()) line_.show(describe());
  }

 private:
  ProgressLine line_;
};

}  // namespace fabscope::cli
