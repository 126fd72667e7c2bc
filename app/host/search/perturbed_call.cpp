#include "app/host/search/perturbed_call.h"

#include <fmt/format.h>

#include <algorithm>

namespace fabscope::host {
namespace {

std::string where(const CallSite& site) {
  return site.place.empty() ? "on " + site.node : fmt::format("at {} on {}", site.place, site.node);
}

bool allows(const CallSite& site, Perturbation kind) {
  return std::ranges::count(site.leeway.choices, kind) != 0;
}

bool moves_data(const CallSite& site) { return allows(site, Perturbation::death); }

}  // namespace

/// Late work is felt when its own program goes on, and a slow call when another does. Of those
/// calls, the first that moves data says most, and then one of a connection manager.
void PerturbedCall::note_overtaker(const CallSite& other) {
  const bool is_own = other.program == site_.program;
  int rank = is_own == is_slowness(decision.kind) ? 1 : 4;
  if (moves_data(other))
    rank += 2;
  else if (allows(other, Perturbation::late_transfer))
    rank += 1;
  if (rank <= overtaker_rank_) return;
  overtaker_ = other;
  overtaker_rank_ = rank;
}

bool PerturbedCall::note_follower(const CallSite& other) {
  if (!overtaker_ || decision.kind != Perturbation::late_transfer || moves_data(site_))
    return false;
  if (other.program != site_.program) follower_ = other;
  return !follower_;
}

std::string PerturbedCall::text() const {
  const std::string call = fmt::format("the {} {}", site_.name, where(site_));
  const std::string work = fmt::format("this {}, posted {},", site_.leeway.work, where(site_));
  const std::string after =
      overtaker_ ? fmt::format("after the {} {}", overtaker_->name, where(*overtaker_))
                 : "only once all threads wait";
  switch (decision.kind) {
    case Perturbation::none: break;
    case Perturbation::slow_call: return fmt::format("{} is slow, and comes {}", call, after);
    case Perturbation::slow_return: return fmt::format("{} is slow, and returns {}", call, after);
    case Perturbation::late_transfer:
    case Perturbation::late_watched:
      if (!follower_) return fmt::format("{} lands {}", work, after);
      return fmt::format("{} lands {}, and so the {} {} comes after that too", work, after,
                         follower_->name, where(*follower_));
    case Perturbation::last_piece_only:
      return fmt::format("the end of {} lands first, and the rest {}", work, after);
    case Perturbation::late_datagram: return fmt::format("{} arrives {}", work, after);
    case Perturbation::late_completion: return fmt::format("{} completes {}", work, after);
    case Perturbation::lost_request: return work + " loses its first packet";
    case Perturbation::lost_answer: return work + " loses its second packet or its answer";
    case Perturbation::not_ready: return work + " finds its receiver not ready (RNR)";
    case Perturbation::link_down: return "the link goes down for a moment at " + call;
    case Perturbation::death: return "the process is killed just before " + call;
    case Perturbation::no_memory: return call + " fails with ENOMEM";
  }
  return {};
}

}  // namespace fabscope::host
