#include "replay/io/side_thread.h"

#include <condition_variable>
#include <csignal>
#include <deque>
#include <mutex>
#include <thread>

namespace fabscope {

struct SideThread::Shared {
  void serve() {
    std::unique_lock lock(mutex);
    while (changed.wait(lock, [this] { return !jobs.empty() || ending; }), !jobs.empty()) {
      std::function<void()> job = std::move(jobs.front());
      lock.unlock();
      std::exception_ptr thrown;
      try {
        std::exchange(job, nullptr)();
      } catch (...) {
        thrown = std::current_exception();
      }
      lock.lock();
      jobs.pop_front();
      failure = thrown;
      if (failure) jobs.clear();
      changed.notify_all();
    }
  }

  bool have_thread() {
    if (thread.joinable()) return true;
    // It inherits the mask, and signals are the main thread's business.
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    try {
      thread = std::thread(&Shared::serve, this);
    } catch (const std::system_error&) {
      thread = {};
    }
    pthread_sigmask(SIG_SETMASK, &before, nullptr);
    return thread.joinable();
  }

  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> jobs;  ///< The first may be running.
  std::exception_ptr failure;
  bool ending = false;
  std::thread thread;
};

SideThread::SideThread(std::size_t backlog) : backlog_(backlog) {}

SideThread::~SideThread() {
  if (!shared_ || !shared_->thread.joinable()) return;
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->ending = true;
  }
  shared_->changed.notify_all();
  shared_->thread.join();
}

void SideThread::start(std::function<void()> job) {
  wait_for_fewer(backlog_);
  if (!shared_) shared_ = std::make_unique<Shared>();
  if (!shared_->have_thread()) {
    job();
    return;
  }
  {
    const std::scoped_lock lock(shared_->mutex);
    if (!shared_->failure) shared_->jobs.push_back(std::move(job));
  }
  shared_->changed.notify_all();
}

void SideThread::wait_for_fewer(std::size_t count) {
  if (!shared_) return;
  std::unique_lock lock(shared_->mutex);
  shared_->changed.wait(lock, [&] { return shared_->jobs.size() < count; });
  if (shared_->failure) std::rethrow_exception(shared_->failure);
}

bool SideThread::is_idle() const {
  if (!shared_) return true;
  const std::scoped_lock lock(shared_->mutex);
  if (shared_->failure) std::rethrow_exception(shared_->failure);
  return shared_->jobs.empty();
}

}  // namespace fabscope
