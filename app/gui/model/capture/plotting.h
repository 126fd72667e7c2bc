#pragma once

#include "app/gui/model/background_job.h"
#include "replay/survey/plot.h"

namespace fabscope::gui {

/// Keeps a plot up to date. A large survey is plotted on a thread, and the last plot serves
/// meanwhile.
class Plotting {
 public:
  /// Returns true if `plot` has changed.
  bool update(const std::shared_ptr<const Survey>& survey, const PlotRequest& request);

  /// Null until the first one is ready.
  [[nodiscard]] const Plot* plot() const { return plot_ ? &*plot_ : nullptr; }
  [[nodiscard]] bool is_pending() const { return is_pending_; }

 private:
  std::shared_ptr<const Survey> survey_;
  std::optional<Plot> plot_;
  std::unique_ptr<BackgroundJob<Plot>> job_;
  bool is_pending_ = false;
};

}  // namespace fabscope::gui
