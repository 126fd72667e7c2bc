#pragma once

#include <atomic>
#include <future>

#include "app/gui/model/incremental_job.h"
#include "core/trace/event.h"

namespace fabscope::gui {

/// Work that cannot be cut into pieces, on a thread of its own. Dropping it asks the work to stop,
/// and waits until it has.
template <class Result>
class BackgroundJob : Immovable {
 public:
  using StopFlag = std::atomic<bool>;

  explicit BackgroundJob(std::function<Result(const StopFlag&)> work)
      : result_(std::async(std::launch::async, std::move(work), std::cref(stops_))) {}
  ~BackgroundJob() override { stops_ = true; }

  /// Nothing if it is not ready by then. It gives the result, or throws the work's error, once.
  [[nodiscard]] std::optional<Result> take(Deadline deadline) {
    if (result_.wait_until(deadline.at) != std::future_status::ready) return std::nullopt;
    return result_.get();
  }

 private:
  StopFlag stops_ = false;
  std::future<Result> result_;
};

}  // namespace fabscope::gui
