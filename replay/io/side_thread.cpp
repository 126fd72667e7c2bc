#include "replay/io/side_thread.h"

#include <csignal>

namespace fabscope {

void SideThread::serve(const std::stop_token& ending) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, ending, [this] { return !jobs_.empty(); })) {
    std::function<void()> job = std::move(jobs_.front());
    lock.unlock();
    std::exception_ptr thrown;
    try {
      std::exchange(job, nullptr)();
    } catch (...) {
      thrown = std::current_exception();
    }
    lock.lock();
    jobs_.pop_front();
    failure_ = thrown;
    if (failure_) jobs_.clear();
    changed_.notify_all();
  }
}

bool SideThread::have_thread() {
  if (thread_.joinable()) return true;
  // It inherits the mask, and signals are the main thread's business.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  try {
    thread_ = std::jthread([this](const std::stop_token& ending) { serve(ending); });
  } catch (const std::system_error&) {
    thread_ = {};
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return thread_.joinable();
}

void SideThread::start(std::function<void()> job) {
  wait_for_fewer(backlog_);
  if (!have_thread()) {
    job();
    return;
  }
  {
    const std::scoped_lock lock(mutex_);
    if (!failure_) jobs_.push_back(std::move(job));
  }
  changed_.notify_all();
}

void SideThread::wait_for_fewer(std::size_t count) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return jobs_.size() < count; });
  if (failure_) std::rethrow_exception(failure_);
}

bool SideThread::is_idle() const {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  return jobs_.empty();
}

}  // namespace fabscope
