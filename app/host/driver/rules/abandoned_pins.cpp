#include "app/host/driver/rules/abandoned_pins.h"

#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::driver {

void AbandonedPins::see(const Event& event) {
  namespace calls = nvp2p::names;
  if (event.action == Action::created) {
    const auto table =
        static_cast<ObjectId>(event.value(nvp2p::fields::table_block.name).value_or(0));
    if (const auto* block = state_.find<BlockState>(table))
      pins_[block->address] = {event.object, event.object_at(creation::parent)};
  }
  if (event.action != Action::called) return;
  const auto found = pins_.find(event.value(nvp2p::fields::table.name).value_or(0));
  if (found == pins_.end()) return;
  const Object* pin = state_.find(found->second.id);
  if (event.name == calls::put_pages || event.name == calls::put_pages_persistent)
    pins_.erase(found);
  else if (event.name == calls::free_page_table && pin != nullptr && pin->state == calls::pinned)
    found->second.abandoned = event.seq;
}

std::vector<Evidence> AbandonedPins::revoked_of(ObjectId module) const {
  std::vector<Evidence> calls;
  for (const auto& [table, pin] : pins_)
    if (pin.holder == module && pin.abandoned != Seq::none && state_.is_dead(pin.id))
      calls.push_back({pin.abandoned, pin.id});
  return calls;
}

}  // namespace fabscope::driver
