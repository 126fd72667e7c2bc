#include "replay/store/side_thread.h"

#include <condition_variable>
#include <csignal>
#include <mutex>
#include <thread>

namespace fabscope {

struct SideThread::Shared {
  void serve() {
    std::unique_lock lock(mutex);
    while (changed.wait(lock, [this] { return job || ending; }), job) {
      lock.unlock();
      try {
        job();
      } catch (...) {
        failure = std::current_exception();
      }
      lock.lock();
      job = nullptr;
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
  std::function<void()> job;
  std::exception_ptr failure;
  bool ending = false;
  std::thread thread;
};

SideThread::SideThread() = default;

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
  wait();
  if (!shared_) shared_ = std::make_unique<Shared>();
  if (!shared_->have_thread()) {
    job();
    return;
  }
  {
    const std::scoped_lock lock(shared_->mutex);
    shared_->job = std::move(job);
  }
  shared_->changed.notify_all();
}

void SideThread::wait() {
  if (!shared_) return;
  std::unique_lock lock(shared_->mutex);
  shared_->changed.wait(lock, [this] { return !shared_->job; });
  if (shared_->failure) std::rethrow_exception(std::exchange(shared_->failure, nullptr));
}

}  // namespace fabscope
