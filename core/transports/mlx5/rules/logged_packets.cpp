#include "core/transports/mlx5/rules/logged_packets.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/text.h"

namespace fabscope::mlx5::logged {

void PacketIndex::see(const Event& packet) {
  constexpr std::uint64_t max_id = std::uint64_t{1} << 18U;
  const std::uint64_t id = raw(packet.object);
  if (id >= max_id) return;
  if (id >= flows_.size()) flows_.resize(id + 1);
  flows_[id] = {packet.actor, flows_[id].packet_count + 1, packet.as<ImportedPacket>().frame};
}

void PacketIndex::settle(const State& state) {
  for (const Object* object : state.objects()) {
    const auto* pair = object->as<QueuePairState>();
    if (pair != nullptr && raw(object->id) < flows_.size() &&
        flows_[raw(object->id)].packet_count != 0)
      by_addresses_.emplace(
          std::minmax(state.name(flows_[raw(object->id)].sender), state.name(pair->node)),
          object->id);
    // A window of PSNs belongs to the queue pair that sends them.
    const auto* window = object->as<RingState>();
    const auto* sender = window == nullptr ? nullptr : state.find<QueuePairState>(object->parent);
    if (sender != nullptr && raw(sender->peer) < flows_.size())
      flows_[raw(sender->peer)].unacknowledged = window->used();
  }
}

std::string PacketIndex::describe(const std::string& first, const std::string& second,
                                  const State& state, std::vector<ObjectId>& named) const {
  constexpr std::size_t max_named = 4;
  if (flows_.empty()) return {};
  std::vector<ObjectId> targets;
  for (auto [entry, end] = by_addresses_.equal_range(std::minmax(first, second)); entry != end;
       ++entry)
    targets.push_back(entry->second);
  if (targets.empty()) return "The packet capture has no connection between these GIDs.";
  // Those that were left waiting come first.
  std::ranges::sort(
      targets, {}, [&](ObjectId id) { return std::pair(flows_[raw(id)].unacknowledged == 0, id); });
  std::vector<std::string> parts;
  for (const ObjectId id : std::span(targets).first(std::min(targets.size(), max_named))) {
    const Flow& flow = flows_[raw(id)];
    const auto* pair = state.find<QueuePairState>(id);
    named.push_back(id);
    parts.push_back(fmt::format("{} from {} to {} QP {:#x} up to frame {}",
                                counted(flow.packet_count, "packet"), state.name(flow.sender),
                                state.name(pair->node), pair->number, flow.last_frame));
    if (flow.unacknowledged != 0)
      parts.back() +=
          fmt::format(", with {} never acknowledged", counted(flow.unacknowledged, "PSN"));
  }
  if (targets.size() > max_named)
    parts.push_back(fmt::format("and {} more", targets.size() - max_named));
  return fmt::format("The packet capture matches by GID: {}.", fmt::join(parts, "; "));
}

}  // namespace fabscope::mlx5::logged
