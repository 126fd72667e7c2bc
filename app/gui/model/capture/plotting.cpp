#include "app/gui/model/capture/plotting.h"

namespace fabscope::gui {

bool Plotting::update(const std::shared_ptr<const Survey>& survey, const PlotRequest& request) {
  constexpr std::chrono::milliseconds patience(4);
  if (std::exchange(survey_, survey) != survey) {
    job_.reset();
    plot_.reset();
  }
  const auto is_current = [&] { return plot_ && plot_->request == request; };
  // One that is under way may finish, so that something is shown during a long zoom.
  const bool starts = !job_ && !is_current();
  if (starts)
    job_ = std::make_unique<BackgroundJob<Plot>>([survey, request](const std::atomic<bool>& stops) {
      return fabscope::plot(*survey, request, stops);
    });
  std::optional<Plot> fresh;
  if (job_) fresh = job_->take(starts ? Deadline::in(patience) : Deadline::in({}));
  const bool has_changed = fresh.has_value();
  if (has_changed) {
    job_.reset();
    plot_ = std::move(fresh);
  }
  is_pending_ = job_ || !is_current();
  return has_changed;
}

}  // namespace fabscope::gui
