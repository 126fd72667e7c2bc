#include "core/transports/usnic/model/switch.h"

#include <algorithm>

#include "core/base/input_error.h"
#include "core/transports/usnic/model/nic.h"

namespace fabscope::usnic {

Station Switch::attach(Nic& nic) {
  if (nics_.size() == max_ports) throw InputError("a switch takes at most {} VICs", max_ports);
  nics_.push_back(&nic);
  const auto host = static_cast<std::uint8_t>(nics_.size());
  return {{0x02, 0, 0, 0, 0, host}, {subnet | host}};
}

std::size_t Switch::count_on(const Node& node) const {
  return static_cast<std::size_t>(
      std::ranges::count_if(nics_, [&](const Nic* nic) { return &nic->node == &node; }));
}

Nic* Switch::resolve(std::uint32_t ip) const {
  const auto found = std::ranges::find_if(nics_, [&](const Nic* nic) {
    return nic->station.address.ip == ip && !nic->node.power.dead;
  });
  return found == nics_.end() ? nullptr : *found;
}

Nic* Switch::route(const Nic& from, const MacAddress& to) const {
  const auto found = std::ranges::find_if(
      nics_, [&](const Nic* nic) { return nic != &from && nic->station.mac == to; });
  return found == nics_.end() ? nullptr : *found;
}

void Switch::forward(const Nic& from, Nic& to, Bytes bytes) {
  const std::pair key{from.subject.id, to.subject.id};
  auto link = links_.find(key);
  if (link == links_.end()) {
    const PacketLink::Ends ends{from.port,           to.port,      &to, to.placement,
                                machine_.network.id, frame::layout};
    link = links_
               .try_emplace(key, machine_.scheduler, machine_.faults,
                            fmt::format("{} to {}", from.name, to.name), ends)
               .first;
  }
  link->second.send(std::move(bytes));
}

}  // namespace fabscope::usnic
