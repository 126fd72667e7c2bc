#include "app/host/search/rest_detector.h"

#include "app/host/programs/processes/process_tree.h"

namespace fabscope::host {
namespace {

using namespace std::chrono_literals;

// By processor time, so that a busy host changes nothing.
constexpr auto long_computation = 5ms;
constexpr auto spinners_reaction = 300us;

}  // namespace

bool RestDetector::waits_in_machine(pid_t thread) const {
  const Caller* caller = call_server_.caller(thread);
  return caller != nullptr && (caller->in_call || caller->held);
}

bool RestDetector::spins(pid_t process, pid_t thread) {
  const Caller* caller = call_server_.caller(thread);
  const std::pair place{thread, caller == nullptr ? 0 : caller->call.stack};
  const std::chrono::nanoseconds now = processor_time_of(process);
  const auto spent = now - busy_since_.try_emplace(thread, now).first->second;
  if (spent >= long_computation) spinners_.insert(place);
  return spent >= spinners_reaction && spinners_.contains(place);
}

bool RestDetector::all_rest() {
  if (const std::uint64_t writes = call_server_.write_count();
      std::exchange(writes_seen_, writes) != writes)
    stir();
  for (const auto& [process, threads] : threads_)
    for (const pid_t thread : threads)
      if (!waits_in_machine(thread) && is_runnable(process, thread) && !spins(process, thread))
        return false;
  // Those may have started others before they came to rest.
  const std::string newest = newest_process();
  if (std::exchange(newest_process_, newest) == newest && Clock::now() < listed_ + 20ms)
    return true;
  listed_ = Clock::now();
  std::map<pid_t, std::vector<pid_t>> now{{root_, {root_}}};
  for (const pid_t process : descendants_of(root_)) now[process] = threads_of(process);
  return std::exchange(threads_, now) == now;
}

bool RestDetector::any_sleeps() const {
  for (const auto& [process, threads] : threads_) {
    if (process == root_ ||
        std::ranges::all_of(threads, [this](pid_t it) { return waits_in_machine(it); }))
      continue;
    for (const ThreadSample& sample : sample_threads(process))
      if (sample.state == ThreadSample::State::sleeping && !waits_in_machine(sample.thread))
        return true;
  }
  return false;
}

}  // namespace fabscope::host
