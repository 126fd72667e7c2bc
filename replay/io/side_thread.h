#pragma once

#include <cassert>
#include <condition_variable>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "core/trace/event.h"

namespace fabscope {

/// Does jobs beside its caller, in order. Its thread starts with the first job, so that the short
/// runs of a fuzzer never have one. Once a job has thrown, no other runs and every call throws
/// that.
class SideThread : Immovable {
 public:
  /// A `backlog` of several unfinished jobs rides out the moments when one thread is held up.
  explicit SideThread(std::size_t backlog = 1) : backlog_(backlog) {}

  /// Waits for room in the backlog. Where no thread can be had, the caller does the job.
  void start(std::function<void()> job);
  /// Until all are done.
  void wait() { wait_for_fewer(1); }
  /// Until fewer than that many are left.
  void wait_for_fewer(std::size_t count);
  [[nodiscard]] bool is_idle() const;

 private:
  void serve(const std::stop_token& ending);
  bool have_thread();

  std::size_t backlog_;
  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::deque<std::function<void()>> jobs_;  ///< The first may be running.
  std::exception_ptr failure_;
  std::jthread thread_;  ///< Last, since its end lets the jobs finish.
};

/// Batches of work on their way through a SideThread, which come back in the order of their start.
template <class Batch>
class InFlight {
 public:
  explicit InFlight(std::size_t capacity) : capacity_(capacity), thread_(capacity) {}

  [[nodiscard]] bool is_empty() const { return batches_.empty(); }
  [[nodiscard]] bool is_full() const { return batches_.size() == capacity_; }
  /// Its work may still be going on.
  [[nodiscard]] const Batch& oldest() const { return *batches_.front(); }

  void start(std::unique_ptr<Batch> batch, std::function<void(Batch&)> work) {
    assert(!is_full());
    thread_.start([own = batches_.emplace_back(std::move(batch)).get(), work = std::move(work)] {
      work(*own);
    });
  }

  /// Waits until its work is done.
  std::unique_ptr<Batch> take_oldest() {
    thread_.wait_for_fewer(batches_.size());
    std::unique_ptr<Batch> batch = std::move(batches_.front());
    batches_.pop_front();
    return batch;
  }

  /// Waits for all, and drops them.
  void finish() {
    thread_.wait();
    batches_.clear();
  }

 private:
  std::size_t capacity_;
  std::deque<std::unique_ptr<Batch>> batches_;
  SideThread thread_;  ///< Last, so that it ends while the batches are still there.
};

}  // namespace fabscope
