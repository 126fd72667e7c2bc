#include "app/host/search/program_search.h"

#include <fmt/ranges.h>

#include <cstring>
#include <thread>

#include "app/host/search/fatal_faults.h"
#include "core/base/text.h"
#include "replay/io/interruption.h"

namespace fabscope::host {
namespace {

using namespace std::chrono_literals;

constexpr Clock::duration longest_shrinking = 2min;

/// Many races need one slow call and no other near it, which chance seldom gives.
std::vector<Disturbance> sweep_over(std::span<const CallId> calls) {
  std::vector<Disturbance> names;
  std::vector<Disturbance> places;
  std::set<CallId> seen;
  for (const CallId& call : calls) {
    const std::vector<Decision> slow{{call, Perturbation::slow_call}};
    if (seen.insert({call.command, call.process, call.name}).second)
      names.push_back({.fixed = slow, .spreads = true});
    places.push_back({.fixed = slow});
  }
  names.insert(names.end(), places.begin(), places.end());
  return names;
}

}  // namespace

ProgramSearch::ProgramSearch(Plan plan, const Registry& registry, SearchOptions options)
    : plan_(std::move(plan)), registry_(registry), options_(std::move(options)) {
  catch_interruptions();
}

Disturbance ProgramSearch::disturbance_at(std::uint64_t index) const {
  const std::uint64_t period = options_.recorded.empty() ? 2 : 4;
  if (index != 0 && index % period == 0 && index / period <= sweep_.size()) {
    Disturbance single = sweep_[index / period - 1];
    single.seed = options_.first_seed + index;
    return single;
  }
  // The calls that mattered may have moved in an edited program, so the second run spreads them.
  const bool spreads = !options_.recorded.empty() && index % 4 == 1;
  const bool is_fresh = index % 4 == 3;
  return {.seed = options_.first_seed + index,
          .fixed = is_fresh ? std::vector<Decision>() : options_.recorded,
          .spreads = spreads,
          .is_random = index > (spreads ? 1U : 0U),
          .has_faults = options_.has_faults};
}

bool ProgramSearch::may_begin() const {
  const std::uint64_t index = ended_count_ + trials_.size();
  // The first run is alone, since it tells how long one may take.
  return index < options_.run_count && (index == 0 || first_run_) &&
         (index == 0 || !options_.time || Clock::now() < start_ + *options_.time);
}

void ProgramSearch::pause(const std::string& activity) const {
  if (options_.on_progress) options_.on_progress(activity);
  std::this_thread::sleep_for(500us);
}

std::optional<TrialResult> ProgramSearch::next_failure() {
  while (interrupting_signal() == 0) {
    const auto running_count = std::ranges::count(trials_, false, &Trial::has_ended);
    if (std::cmp_less(running_count, options_.jobs) &&
        trials_.size() < std::size_t{8} * options_.jobs && may_begin()) {
      trials_.emplace_back(plan_, registry_, disturbance_at(ended_count_ + trials_.size()));
    } else if (trials_.empty()) {
      break;
    } else if (!trials_.front().has_ended()) {
      const std::chrono::duration<double> elapsed = Clock::now() - start_;
      pause(fmt::format("run {}{} ({:.1f}/s)", ended_count_ + 1,
                        options_.time ? "" : fmt::format(" of {}", options_.run_count),
                        static_cast<double>(ended_count_) / elapsed.count()));
    } else {
      TrialResult result = without_false_failure(trials_.front().result());
      trials_.pop_front();
      if (result.run.signal != 0 || interrupting_signal() != 0) break;
      account_for(result);
      if (result.failed()) return result;
    }
  }
  trials_.clear();
  return std::nullopt;
}

TrialResult ProgramSearch::run_alone(const Plan& plan, const TrialResult& like,
                                     std::vector<Decision> decisions) {
  const std::string activity = fmt::format("seed {} fails; trying it with {}", like.seed,
                                           counted(decisions.size(), "perturbation"));
  Trial trial(plan, registry_, {like.seed, std::move(decisions)});
  while (!trial.has_ended()) {
    if (interrupting_signal() != 0) return {};
    pause(activity);
  }
  TrialResult result = trial.result();
  if (result.run.signal != 0) return {};
  return result;
}

/// A protected page fails the system calls that use it, which is no fault of the program's.
TrialResult ProgramSearch::without_false_failure(TrialResult result) {
  if (!result.failed() || result.signature() == "program.used-in-flight") return result;
  std::vector<Decision> decisions = result.decisions;
  bool has_watch = false;
  for (Decision& decision : decisions)
    if (decision.kind == Perturbation::late_watched) {
      decision.kind = Perturbation::late_transfer;
      has_watch = true;
    }
  return has_watch ? run_alone(plan_, result, std::move(decisions)) : result;
}

void ProgramSearch::account_for(const TrialResult& result) {
  constexpr std::size_t max_digests = 100'000;
  ++ended_count_;
  call_count_ += result.call_count;
  if (digests_.size() < max_digests) digests_.insert(result.run.digest);
  for (const Decision& decision : result.decisions) {
    ++perturbation_counts_[decision.kind];
    has_met_recorded_ |= std::ranges::any_of(options_.recorded, [&](const Decision& it) {
      return it.kind == decision.kind && it.call.name == decision.call.name &&
             it.call.command == decision.call.command;
    });
  }
  if (!first_run_) {
    first_run_ = result;
    sweep_ = sweep_over(result.contended);
    untried_ = result.run.untried;
    if (plan_.patience != 0s) plan_.longest_silence = 3 * plan_.patience + 10 * result.duration;
  }
  std::erase_if(untried_, [&](const std::string& it) { return !result.run.untried.contains(it); });
  if (result.failed()) return;
  for (const std::string& gap : result.run.outcome.verdict.unexamined)
    if (!result.run.untried.contains(gap)) unexamined_.insert(gap);
}

TrialResult ProgramSearch::shrink(TrialResult failure) {
  // Other runs would only compete for the processor, and are begun again if the search goes on.
  trials_.clear();
  if (failure.decisions.empty()) return failure;
  const std::string signature = failure.signature();
  const Clock::time_point deadline = Clock::now() + longest_shrinking;
  Plan hasty = plan_;
  hasty.is_hasty = std::ranges::any_of(failure.run.outcome.verdict.unexpected, is_stall);

  TrialResult best = failure;
  const auto fails_without = [&](std::size_t first, std::size_t count) {
    if (Clock::now() > deadline || interrupting_signal() != 0) return false;
    std::vector<Decision> rest = best.decisions;
    const auto start = rest.begin() + static_cast<std::ptrdiff_t>(first);
    rest.erase(start, start + static_cast<std::ptrdiff_t>(std::min(count, rest.size() - first)));
    TrialResult result = run_alone(hasty, best, std::move(rest));
    if (result.signature() != signature) return false;
    best = std::move(result);
    return true;
  };
  for (std::size_t count = best.decisions.size(); count != 0;) {
    const std::size_t before = best.decisions.size();
    for (std::size_t first = 0; first < best.decisions.size();)
      if (!fails_without(first, count)) first += count;
    const std::size_t left = best.decisions.size();
    // One may have been needed only to undo another, so the last round is repeated.
    if (count == 1 && (left == before || left == 1)) break;
    count = (std::min(count, left) + 1) / 2;
  }

  const bool has_shrunk = best.decisions.size() < failure.decisions.size();
  if (has_shrunk && !hasty.is_hasty) return best;
  if (TrialResult again = run_alone(plan_, best, best.decisions); again.signature() == signature)
    return again;
  failure.run.outcome.verdict.examined.emplace_back(
      "it did not fail again with those, so something outside the fabric has a part in it, such as "
      "the time, another thread or a port that runs share");
  return failure;
}

Verdict ProgramSearch::scope() const {
  std::vector<std::string> kinds;
  kinds.reserve(perturbation_counts_.size());
  for (const auto& [kind, count] : perturbation_counts_)
    kinds.push_back(fmt::format("{} {}", count, perturbation_names[raw(kind)]));
  Verdict verdict{.examined = {fmt::format(
                      "searched {} ({} distinct) with {}; perturbed: {}",
                      counted(ended_count_, "run"), digests_.size(), counted(call_count_, "call"),
                      kinds.empty() ? "none" : fmt::to_string(fmt::join(kinds, ", ")))},
                  .unexamined = {unexamined_.begin(), unexamined_.end()}};
  verdict.unexamined.insert(verdict.unexamined.end(), untried_.begin(), untried_.end());
  if (const int signal = interrupting_signal(); signal != 0 || ended_count_ == 0)
    verdict.unexamined.push_back(signal == 0
                                     ? "the search was interrupted"
                                     : fmt::format("the search was interrupted by signal {} ({})",
                                                   signal, strsignal(signal)));
  else if (!options_.recorded.empty() && !has_met_recorded_)
    verdict.unexamined.push_back(fmt::format(
        "the programs no longer make a call that can be perturbed as the recorded {} was",
        options_.recorded.front().call.name));
  return verdict;
}

}  // namespace fabscope::host
