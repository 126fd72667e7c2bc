#include "app/host/wire/wired_run.h"

#include <sys/epoll.h>

#include "app/host/wire/sockets.h"
#include "core/sim/outside/uplink.h"

namespace fabscope::outside {
namespace {

using namespace std::chrono_literals;

constexpr Time hosted_tick = 1ms;
/// How far a testbench runs between two looks at the programs.
constexpr Time simulator_tick = 20us;

Uplink& plug_in(Run& run, Wire& wire) {
  run.inject(OutsideInput{}.text());
  run.uplink()->transmit = [&wire](ByteView frame) { wire.send(frame); };
  return *run.uplink();
}

Time time_of(const Run& run) { return run.scheduler().tracer().now; }

Time next_step_time(const Run& run, Time end_of_patience) {
  if (!run.scheduler().idle()) return run.scheduler().next_due();
  return run.has_running_thread() ? end_of_patience : time_of(run);
}

void keep_to_wire(Run& run, Wire& wire, Time patience, const std::function<void()>& flush) {
  constexpr auto flush_interval = 200ms;
  const Scheduler& scheduler = run.scheduler();
  Time last_activity{};
  auto next_flush = std::chrono::steady_clock::now();
  // The machine's clock stands still while it is behind, since an answer that waits in the socket
  // must not look late.
  Time lost{};
  const Time longest_lag = wire.descriptor() ? 2ms : max_time;
  while (!run.ended()) {
    if (std::chrono::steady_clock::now() >= next_flush) {
      flush();
      next_flush = std::chrono::steady_clock::now() + flush_interval;
    }
    const Time due =
        next_step_time(run, patience == Time() ? max_time / 4 : last_activity + patience);
    std::optional<Bytes> frame;
    if (due > time_of(run)) {
      const Time until = std::min(due + lost, wire.now() + flush_interval);
      frame = wire.receive(until);
      if (wire.now() - until > longest_lag)
        lost = wire.now() - (frame ? time_of(run) : until - lost);
    }
    const Time now = wire.now() - lost;
    const std::uint64_t count_before = run.uplink()->received_count();
    if (frame) {
      run.inject(OutsideInput{now, std::move(*frame)}.text());
    } else if (due <= std::max(now, time_of(run))) {
      if (!scheduler.idle()) last_activity = due;
      // What an idle machine does next, it does after the wait.
      if (scheduler.idle() && due > time_of(run)) run.inject(OutsideInput{due}.text());
      run.step();
    }
    if (run.uplink()->received_count() != count_before) last_activity = now;
  }
  static_cast<void>(wire.receive(Time()));
}

}  // namespace

Verdict run_on_wire(Run& run, Wire& wire, Time patience, const std::function<void()>& flush) {
  Uplink& uplink = plug_in(run, wire);
  Verdict verdict;
  try {
    keep_to_wire(run, wire, patience, flush);
  } catch (const WireClosed& closed) {
    if (!run.ended()) verdict.unexamined.emplace_back(closed.what());
  }
  uplink.transmit = nullptr;
  run.run_to_end();
  return verdict;
}

HostedWire::HostedWire(Run& run, std::string_view place, int other_descriptor)
    : run_(run),
      wire_(open_wire(place)),
      other_descriptor_(other_descriptor),
      both_(epoll_create1(EPOLL_CLOEXEC)) {
  plug_in(run, *wire_);
  epoll_event readable{EPOLLIN};
  for (const std::optional<int> descriptor : {wire_->descriptor(), {other_descriptor}})
    if (descriptor && epoll_ctl(both_.get(), EPOLL_CTL_ADD, *descriptor, &readable) != 0)
      fail_to("wait for the wire");
}

HostedWire::Clock::time_point HostedWire::deadline() const {
  return Clock::now() + (wire_ && !wire_->descriptor() ? Time() : hosted_tick);
}

void HostedWire::pass_time(Time until, Bytes frame, const Submit& submit) {
  const auto hand_in = [&](const OutsideInput& input) {
    submit({.name = std::string(OutsideInput::call_name), .bytes = input.text()});
  };
  const Scheduler& scheduler = run_.scheduler();
  // Each input takes the machine no further than to its next step.
  while (!run_.ended() && !scheduler.idle() && scheduler.next_due() <= until) hand_in({until});
  // A timer that a program's next call sets must not start in the past.
  if (!frame.empty() || (!scheduler.idle() && until - time_of(run_) >= hosted_tick))
    hand_in({until, std::move(frame)});
}

std::vector<std::pair<Time, Bytes>> HostedWire::collect() {
  constexpr std::size_t max_frames = 64;
  if (!wire_) return {{hosted_tick, {}}};
  const bool is_real = wire_->descriptor().has_value();
  std::vector<std::pair<Time, Bytes>> arrivals;
  try {
    do {
      std::optional<Bytes> frame = wire_->receive(is_real ? Time() : wire_->now() + simulator_tick);
      const Time before = std::exchange(wire_time_, wire_->now());
      // Time in which we did not look does not count against the peer.
      arrivals.emplace_back(std::min(wire_time_ - before, is_real ? 2 * hosted_tick : max_time),
                            std::move(frame).value_or(Bytes()));
    } while (is_real && !arrivals.back().second.empty() && arrivals.size() < max_frames);
  } catch (const WireClosed& closed) {
    verdict_.unexamined.emplace_back(closed.what());
    unplug();
  }
  return arrivals;
}

bool HostedWire::exchange(const std::function<void()>& take_calls, const Submit& submit) {
  std::vector<std::pair<Time, Bytes>> arrivals = collect();
  if (!arrivals.empty() && !arrivals.front().second.empty()) take_calls();
  // Time in which nothing was pending does not count against a timer that a program has just set.
  if (!had_timer_ && run_.step_count() != step_count_) virtual_time_ = time_of(run_);
  for (auto& [elapsed, frame] : arrivals) {
    pass_time(virtual_time_ += elapsed, std::move(frame), submit);
    // The machine does at once what is due soon, which later timers are not to pay for.
    virtual_time_ = std::max(virtual_time_, time_of(run_));
  }
  step_count_ = run_.step_count();
  had_timer_ = !run_.scheduler().idle();
  return wait_to_read(other_descriptor_, Time());
}

bool HostedWire::take_traffic() {
  const std::uint64_t count = run_.uplink()->received_count();
  return std::exchange(packets_seen_, count) != count;
}

void HostedWire::unplug() {
  run_.uplink()->transmit = nullptr;
  wire_.reset();
}

}  // namespace fabscope::outside
