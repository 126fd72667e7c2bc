#include "core/rules/blockage.h"

#include <fmt/core.h>

namespace fabscope {

std::string stretch_text(const TrackedPacket& packet, const State& state) {
  return fmt::format("between {} and {}", state.name(packet.last_point),
                     state.name(packet.next_point));
}

void Blockage::add(const TrackedPacket& packet) {
  packet_.size = std::min(*packet_.size, *packet.size);
  packet_.largest_before = std::max(*packet_.largest_before, *packet.largest_before);
  packet_.largest_after = std::max(*packet_.largest_after, *packet.largest_after);
}

bool Blockage::is_by_size() const {
  // Every IPv4 link carries this much.
  constexpr std::uint64_t smallest_mtu = 576;
  const std::uint64_t passed = std::max(*packet_.largest_before, *packet_.largest_after);
  return passed != 0 && packet_.size > std::max(passed, smallest_mtu);
}

std::string Blockage::text(std::string_view source, std::string_view destination,
                           const State& state) const {
  const std::string stretch = stretch_text(packet_, state);
  const std::string next = state.name(packet_.next_point);
  std::string text;
  if (is_by_size()) {
    const std::uint64_t echo_header_size = destination.contains(':') ? 48 : 28;
    text = fmt::format(
        "Only large packets from {} to {} are lost {}: those of {} bytes and more are missing, and "
        "those of up to {} arrive. So an MTU there seems too small: `ping -M do -s {} {}` on {} "
        "fails if it is",
        source, destination, stretch, *packet_.size,
        std::max(*packet_.largest_before, *packet_.largest_after), packet_.size - echo_header_size,
        destination, source);
  } else {
    text = fmt::format("The path from {} to {} is dead {}. {}", source, destination, stretch,
                       packet_.largest_after == 0
                           ? "Nothing else gets through after that: look at the links and routes"
                           : "Other traffic gets through after that: look at the route that this "
                             "flow is hashed to, at its priority, and at filters");
  }
  if (packet_.passage == Passage::unseen)
    text +=
        fmt::format(". That holds unless {} cannot see this flow, of which it has nothing", next);
  if (packet_.passage == Passage::unwatched)
    text += fmt::format(". That holds unless {} was stopped at that moment, where it ends", next);
  return text;
}

}  // namespace fabscope
