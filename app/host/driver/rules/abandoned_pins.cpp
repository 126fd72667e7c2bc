#include "app/host/driver/rules/abandoned_pins.h"

#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::driver {

AbandonedPins::AbandonedPins(const Court& court) : Subscriber(court) {
  const Interest called = Interest(Action::called).from(nvp2p::transport_name);
  on(Interest(Action::created).from(nvp2p::transport_name), &AbandonedPins::add);
  for (const auto name : {nvp2p::names::put_pages, nvp2p::names::put_pages_persistent})
    on(called.named(name), &AbandonedPins::note_put);
  on(called.named(nvp2p::names::free_page_table), &AbandonedPins::note_free);
}

void AbandonedPins::add(const Event& event) {
  const auto made = event.by_name<nvp2p::PinCreation>();
  if (const auto* block = state_.find<BlockState>(made.table_block))
    pins_[block->address] = {event.object, made.holder};
}

void AbandonedPins::note_put(const Event& event) {
  pins_.erase(event.by_name<nvp2p::TableCall>().table);
}

void AbandonedPins::note_free(const Event& event) {
  const auto found = pins_.find(event.by_name<nvp2p::TableCall>().table);
  const Object* pin = found == pins_.end() ? nullptr : state_.find(found->second.id);
  if (pin != nullptr && pin->state == nvp2p::names::pinned) found->second.abandoned = event.seq;
}

std::vector<Evidence> AbandonedPins::revoked_of(ObjectId module) const {
  std::vector<Evidence> calls;
  for (const auto& [table, pin] : pins_)
    if (pin.holder == module && pin.abandoned != Seq::none && state_.is_dead(pin.id))
      calls.push_back({pin.abandoned, pin.id});
  return calls;
}

}  // namespace fabscope::driver
