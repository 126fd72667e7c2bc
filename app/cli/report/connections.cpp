#include "app/cli/report/connections.h"

#include <fmt/core.h>

namespace fabscope::cli {

void Connections::observe(const Event& event, const State& state) {
  if (event.action == Action::destroyed) paired_.erase(event.object);
  const auto* pair =
      event.action == Action::changed ? state.find<QueuePairState>(event.object) : nullptr;
  const auto* peer = pair == nullptr ? nullptr : state.find<QueuePairState>(pair->peer);
  if (peer == nullptr || !paired_.insert(event.object).second) return;
  paired_.insert(pair->peer);
  if (count_++ < max_shown)
    shown_.push_back(fmt::format("{} QP {:#x} <-> {} QP {:#x}", state.name(pair->node),
                                 pair->number, state.name(peer->node), peer->number));
}

std::vector<std::string> Connections::lines() const {
  std::vector<std::string> lines = shown_;
  if (count_ > shown_.size()) lines.push_back(fmt::format("and {} more", count_ - shown_.size()));
  return lines;
}

}  // namespace fabscope::cli
