#include "core/sim/switch.h"

#include <algorithm>

#include "core/base/input_error.h"
#include "core/sim/outside/uplink.h"

namespace fabscope {

Switch::Switch(Machine& machine, std::uint32_t first_host)
    : machine_(machine), last_host_(first_host - 1) {}

Switch::~Switch() = default;

const Switch::Plug* Switch::first_like(const Plug& asker, auto is_wanted) const {
  const auto found = std::ranges::find_if(
      plugs_, [&](const Plug& it) { return it.layout == asker.layout && is_wanted(it); });
  return found == plugs_.end() ? nullptr : &*found;
}

Switch::Plug& Switch::attach(Device device) {
  Plug plug{std::move(device)};
  const auto partner = std::ranges::find_if(
      plugs_, [&](const Plug& it) { return it.node == plug.node && find(plug, it.ip) == nullptr; });
  if (partner == plugs_.end() && last_host_ == max_hosts)
    throw InputError("a switch has at most {} addresses", max_hosts);
  plug.ip = partner == plugs_.end() ? subnet | ++last_host_ : partner->ip;
  const auto sharers = static_cast<std::uint8_t>(std::ranges::count(plugs_, plug.ip, &Plug::ip));
  plug.mac = {0x02, 0, 0, 0, sharers, static_cast<std::uint8_t>(plug.ip)};
  return plugs_.emplace_back(std::move(plug));
}

std::size_t Switch::count_beside(const Plug& plug) const {
  return static_cast<std::size_t>(std::ranges::count_if(
      plugs_, [&](const Plug& it) { return it.node == plug.node && it.layout == plug.layout; }));
}

const Switch::Plug* Switch::find(const Plug& asker, std::uint32_t ip) const {
  return first_like(asker, [&](const Plug& it) { return it.ip == ip; });
}

const Switch::Plug* Switch::find(const Plug& asker, const MacAddress& mac) const {
  return first_like(asker, [&](const Plug& it) { return it.mac == mac; });
}

std::uint32_t Switch::destination_for(const Plug& from, std::uint32_t ip) const {
  if (!is_loopback(ip)) return ip;
  const Plug* other = first_like(from, [&](const Plug& it) { return it.node != from.node; });
  return other == nullptr ? from.ip : other->ip;
}

void Switch::forward(const Plug& from, const Plug& to, Bytes frame) {
  const std::pair key{from.port.id, to.port.id};
  auto link = links_.find(key);
  if (link == links_.end()) {
    const PacketLink::Ends ends{from.port,           to.port,    to.receiver, to.placement,
                                machine_.network.id, from.layout};
    link = links_
               .try_emplace(key, machine_.scheduler, machine_.faults,
                            fmt::format("{} to {}", from.name, to.name), ends)
               .first;
  }
  if (&to == outside_for(from)) static_cast<void>(uplink_->address(frame));
  link->second.is_down = from.is_down || to.is_down;
  link->second.send(std::move(frame));
}

Uplink* Switch::open_uplink() {
  const auto model = std::ranges::find_if(plugs_, &Plug::may_go_outside);
  if (!uplink_ && model != plugs_.end())
    uplink_ = std::make_unique<Uplink>(machine_, *this, *model);
  return uplink_.get();
}

const Switch::Plug* Switch::outside_for(const Plug& asker) const {
  return uplink_ && asker.may_go_outside ? &uplink_->plug() : nullptr;
}

}  // namespace fabscope
