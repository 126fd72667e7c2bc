#include "fuzz/explore/pin_count.h"

#include <fmt/core.h>

#include "core/base/text.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope {

void PinCount::see(const Event& event) {
  if (event.action == Action::created && !has_module)
    if (const auto needs = event.value(nvp2p::fields::needs_callbacks.name))
      add({true, *needs != 0});
  if (!has_module || event.transport != nvp2p::transport_name) return;
  if (event.action == Action::entered && event.name == nvp2p::names::free_callback) ++callbacks;
  if (event.action != Action::changed) return;
  if (event.name == nvp2p::names::pinned) ++pins;
  if (event.name == nvp2p::names::persistent) add({.pins = 1, .persistent_pins = 1});
}

void PinCount::add(const PinCount& other) {
  has_module = has_module || other.has_module;
  needs_callbacks = needs_callbacks || other.needs_callbacks;
  pins += other.pins;
  persistent_pins += other.persistent_pins;
  callbacks += other.callbacks;
}

std::string PinCount::text() const {
  return fmt::format("{} ({} persistent), {}", counted(pins, "pin"), persistent_pins,
                     counted(callbacks, "free callback"));
}

}  // namespace fabscope
