#pragma once

// A run whose switch is joined to a wire. Its virtual time keeps to the wire's clock.

#include "app/host/libraries/wire/wire.h"
#include "app/host/wire/wire.h"
#include "core/hosting/program_call.h"
#include "core/run/run.h"

namespace fabscope::outside {

/// Runs a scenario to its end. While its threads wait and nothing else is left to run, the outside
/// gets the `patience`, or for 0 for ever. `flush` lets a reader of the capture catch up. The
/// verdict says if the wire closed early.
[[nodiscard]] Verdict run_on_wire(Run& run, Wire& wire, Time patience,
                                  const std::function<void()>& flush);

/// The same among hosted programs, where the loop is another's.
class HostedWire : Immovable {
 public:
  using Clock = std::chrono::steady_clock;
  using Submit = std::function<void(ProgramCall)>;

  /// The run must not have taken a step. Throws InputError.
  HostedWire(Run& run, std::string_view place, int other_descriptor);

  /// It is readable when a frame has come, or when the other one is.
  [[nodiscard]] int descriptor() const { return both_.get(); }
  /// When to call `exchange` at the latest.
  [[nodiscard]] Clock::time_point deadline() const;
  /// Lets time pass, and takes in what has come. `take_calls` takes those that the programs have
  /// made meanwhile, since a frame may rely on them. Gives whether the other descriptor is
  /// readable.
  bool exchange(const std::function<void()>& take_calls, const Submit& submit);
  /// Whether a packet has come since this was last asked.
  [[nodiscard]] bool take_traffic();
  /// What follows would run faster than the wire's clock, so no more of it goes out.
  void unplug();
  /// It says if the wire closed early.
  [[nodiscard]] const Verdict& verdict() const { return verdict_; }

 private:
  /// The frames that have come, each with the time that passed before it. The last may be empty.
  std::vector<std::pair<Time, Bytes>> collect();
  void pass_time(Time until, Bytes frame, const Submit& submit);

  Run& run_;
  std::unique_ptr<Wire> wire_;
  int other_descriptor_;
  wire::File both_;
  Time wire_time_{};     ///< At the last exchange.
  Time virtual_time_{};  ///< That went with it. The machine hears of it only when that matters.
  std::uint64_t step_count_ = 0;
  bool had_timer_ = false;
  std::uint64_t packets_seen_ = 0;
  Verdict verdict_;
};

}  // namespace fabscope::outside
