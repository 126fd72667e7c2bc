#include "app/host/search/fatal_faults.h"

#include <algorithm>

#include "core/scenario/hosted_commands.h"

namespace fabscope::host {
namespace {

/// What a correct program meets when its peer goes away in the middle of their work.
constexpr auto signs_of_lost_peer = std::to_array<std::string_view>(
    {"verbs.not-connected", "verbs.remote-access", "roce.retry-exhausted", "roce.rnr-exhausted",
     "roce.access-error", "roce.remote-error"});

bool is_wait_for_peer(const Finding& finding) {
  return finding.rule == "stall.blocked" || finding.rule == "verbs.hang";
}

}  // namespace

void FatalFaults::note(Perturbation kind, const State& state) {
  if (kind != Perturbation::death && kind != Perturbation::no_memory) return;
  has_death_ |= kind == Perturbation::death;
  if (first_) return;
  first_ = state.seq();
  had_failed_before_ = !failed_commands(state).empty();
}

bool FatalFaults::explain(const Finding& finding) const {
  // The peer of a program that could not set itself up may well wait for ever, and may have begun
  // to before the fault. A death is there to be noticed.
  if (is_wait_for_peer(finding)) return !has_death_;
  return finding.seq > first_ && std::ranges::count(signs_of_lost_peer, finding.rule) != 0;
}

void FatalFaults::judge(Result& result, const Verdict& ends) const {
  Verdict& verdict = result.outcome.verdict;
  if (first_) {
    std::erase_if(verdict.unexpected, [this](const Finding& it) { return explain(it); });
    // The programs gave up before they had done all that the scenario expects.
    std::erase_if(verdict.unmet,
                  [](const Unmet& it) { return it.line != 0 && it.seq == Seq::none; });
    result.fell_silent &= has_death_;
  }
  if (!first_ || verdict.failed() || had_failed_before_ || result.has_crash || result.fell_silent)
    verdict.add(ends);
}

}  // namespace fabscope::host
