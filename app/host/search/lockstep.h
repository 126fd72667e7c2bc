#pragma once

#include "app/host/programs/director.h"
#include "app/host/search/fatal_faults.h"
#include "app/host/search/perturbed_call.h"
#include "app/host/search/rest_detector.h"

namespace fabscope::host {

/// Takes one call at a time, and only while all threads rest, so that real time decides nothing.
/// Threads take turns. What a perturbation holds back waits until nothing else can go on, and the
/// newest goes first.
class Lockstep final : public Director {
 public:
  Lockstep(Disturbance disturbance, std::vector<std::string> nodes)
      : chooser_(std::move(disturbance), nodes.size()), nodes_(std::move(nodes)) {}

  void begin(const Stage& stage) override;
  bool act(std::optional<std::size_t> starting) override;
  [[nodiscard]] bool holds_anything(std::optional<std::size_t> command) const override;
  void release_all() override;
  void conclude(Result& result, const Verdict& ends) override;

  [[nodiscard]] const std::vector<PerturbedCall>& perturbed() const { return perturbed_; }
  /// The first call from each place that was made while another thread had one to make.
  [[nodiscard]] const std::vector<CallId>& contended() const { return contended_; }
  [[nodiscard]] std::uint64_t call_count() const { return call_count_; }

 private:
  using ThreadId = std::pair<ProgramId, std::uint32_t>;
  struct Held {
    std::size_t number = 0;  ///< In `perturbed_`.
    ThreadId thread;
    Clock::time_point since;
    std::uint64_t first_turn = 0;
    unsigned advance_count = 0;
  };

  [[nodiscard]] Programs& programs() const { return stage_.run->programs(); }
  [[nodiscard]] bool is_idle(const Caller& caller) const {
    return stage_.call_server->is_idle(caller);
  }
  [[nodiscard]] bool has(Perturbation kind) const;
  [[nodiscard]] bool is_slow(const Held& held) const;
  [[nodiscard]] bool is_held(const Caller& caller) const;
  [[nodiscard]] const Caller* next_in_line() const;
  [[nodiscard]] bool is_overdue(const Held& held) const;
  /// How far ahead the machine may go by itself before the newest hold ends.
  [[nodiscard]] Time reach_of_time() const;
  void take_turn(const Caller& caller);
  void perturb(const Caller& caller, Decision decision, CallSite site);
  void note_new_holds();
  void release(std::size_t index);
  /// False if there is nothing to do but wait in real time.
  bool go_on_without_calls();

  Chooser chooser_;
  std::vector<std::string> nodes_;
  Stage stage_;
  std::unique_ptr<RestDetector> rest_;
  std::map<CallId, std::uint64_t> ordinals_;  ///< By all but the ordinal.
  std::map<ThreadId, std::uint64_t> last_turns_;
  std::vector<PerturbedCall> perturbed_;
  std::vector<Held> held_;             ///< Oldest first.
  std::vector<Held> expected_;         ///< Holds that a device has yet to begin, and may never.
  std::vector<std::size_t> released_;  ///< Those that still want to hear of further calls.
  std::vector<CallId> contended_;
  std::set<std::tuple<ProgramId, std::string, std::uint32_t>> contended_places_;
  std::set<ProgramId> killed_;
  FatalFaults fatal_faults_;
  std::uint64_t turn_count_ = 0;
  std::uint64_t call_count_ = 0;
  Clock::time_point last_deed_;
  Clock::time_point stirred_at_;  ///< The deed after which spinning threads last got a moment.
  Clock::time_point last_pause_;  ///< In which time could pass.
};

}  // namespace fabscope::host
