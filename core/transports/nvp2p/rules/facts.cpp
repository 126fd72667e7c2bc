#include "core/transports/nvp2p/rules/facts.h"

#include <algorithm>

namespace fabscope::nvp2p {
namespace {

std::uint64_t address_of_block(const State& state, ObjectId id) {
  const auto* block = state.find<BlockState>(id);
  return block == nullptr ? 0 : block->address;
}

}  // namespace

Facts::Facts(const Court& court) : Subscriber(court) {
  on(own(Action::created), &Facts::values_of<GpuCreation>, &Facts::add_gpu);
  on(own(Action::created), &Facts::values_of<WindowCreation>, &Facts::add_window);
  on(own(Action::created), &Facts::values_of<PinCreation>, &Facts::add_pin);
  on(own(Action::created), &Facts::values_of<ExtentCreation>, &Facts::add_extent);
  on(own(Action::destroyed), &Facts::remove_extent);
  on(own(Action::sent).named(names::dma_mapping), &Facts::call_around, &Facts::add_mapping);
  on(own(Action::called), &Facts::call_begun_by, &Facts::begin_call);
  on(own(Action::returned), &Facts::call_ended_by, &Facts::end_call);
  on(own({Action::entered, Action::left}), &Facts::pin_of_callback, &Facts::count_callback);
  on(own(Action::changed), &Facts::note_state);
  on(Action::freed, &Facts::note_free);
}

std::optional<CallRecord> Facts::call_begun_by(const Event& event) const {
  const GpuRecord* gpu = gpu_of(event);
  // A scenario's operations, whose names have a dot, only wrap the provider's own calls.
  if (gpu == nullptr || event.name.contains('.')) return std::nullopt;
  return CallRecord{event.by_name<CallArguments>(), std::string(event.name), *gpu, event.seq,
                    event.actor};
}

const CallRecord* Facts::call_around(const Event& event) const {
  const std::vector<CallRecord>* calls = entry_or_null(calls_, event.thread);
  return calls == nullptr || calls->empty() ? nullptr : &calls->back();
}

const CallRecord* Facts::call_ended_by(const Event& event) const {
  const CallRecord* call = call_around(event);
  return call != nullptr && call->name == event.name ? call : nullptr;
}

const PinRecord* Facts::pin_with_block(ObjectId table_block) const {
  const ObjectId* id = entry_or_null(pins_by_block_, table_block);
  return id == nullptr ? nullptr : pin(*id);
}

const PinRecord* Facts::pin_of_callback(const Event& event) const {
  const Object* callback = state_.find(event.object);
  return callback == nullptr ? nullptr : pin(callback->parent);
}

const PinRecord* Facts::pin_given_to(const CallRecord& call) const {
  const ObjectId* block = entry_or_null(blocks_, {call.gpu.id, call.table});
  return block == nullptr || call.table == 0 ? nullptr : pin_with_block(*block);
}

const MappingRecord* Facts::mapping_given_to(const CallRecord& call) const {
  const ObjectId* block = entry_or_null(blocks_, {call.gpu.id, call.mapping});
  return block == nullptr || call.mapping == 0 ? nullptr : entry_or_null(mappings_, *block);
}

std::vector<ObjectId> Facts::live_pins_meeting(const ExtentRecord& extent) const {
  std::vector<ObjectId> found = live_places_.near(extent);
  std::erase_if(found, [&](ObjectId id) { return !extent.meets(pins_.at(id)); });
  return found;
}

std::vector<ObjectId> Facts::live_pins_with_data(ObjectId block) const {
  std::vector<ObjectId> found;
  for (auto entry = live_by_data_.lower_bound({block, ObjectId::none});
       entry != live_by_data_.end() && entry->first == block; ++entry)
    found.push_back(entry->second);
  return found;
}

void Facts::add_gpu(const Event& event, const GpuCreation& gpu) {
  const auto profile = static_cast<Profile>(std::min(gpu.profile.bits, raw(Profile::current)));
  const std::uint64_t code = std::min(gpu.page_size.bits, raw(PageSize::kib128));
  gpus_[event.object] = {event.object, profile, code, bytes_in(static_cast<PageSize>(code))};
}

void Facts::add_pin(const Event& event, const PinCreation& made) {
  const CallRecord* get = call_around(event);
  if (get == nullptr || pins_.contains(event.object)) return;
  const PinRecord& record = pins_[event.object] = {made, event.object, *get, !get->has_callback,
                                                   address_of_block(state_, made.table_block)};
  live_[record.id] = &record;
  live_places_.add(record.id, record);
  live_by_data_.emplace(get->data_block, record.id);
  for (const ObjectId id : extents_meeting(record)) ++extents_.at(id).pin_count;
  pins_by_block_[made.table_block] = record.id;
  blocks_[{get->gpu.id, record.table}] = made.table_block;
}

void Facts::add_extent(const Event& event, const ExtentCreation& made) {
  ExtentRecord record{made};
  record.pin_count = live_pins_meeting(record).size();
  if (extents_.emplace(event.object, record).second) extent_places_.add(event.object, record);
}

void Facts::remove_extent(const Event& event) {
  if (const auto entry = extents_.extract(event.object); !entry.empty())
    extent_places_.remove(event.object, entry.mapped());
}

void Facts::add_mapping(const Event& event, const CallRecord& call) {
  const PinRecord* record = pin_given_to(call);
  if (record == nullptr) return;
  const std::uint64_t pointer = address_of_block(state_, event.object);
  mappings_[event.object] = {event.object, record->id, call, pointer};
  blocks_[{call.gpu.id, pointer}] = event.object;
}

void Facts::note_state(const Event& event) {
  PinRecord* record = entry_or_null(pins_, event.object);
  if (record == nullptr) return;
  const std::string& state = record->state = event.name;
  if (state != names::revoked && state != names::released && state != names::cancelled) return;
  record->ended = event.seq;
  if (const CallRecord* call = call_around(event)) record->ending_call = call->seq;
  if (live_.erase(record->id) == 0) return;
  live_places_.remove(record->id, *record);
  live_by_data_.erase({record->get.data_block, record->id});
  for (const ObjectId id : extents_meeting(*record)) --extents_.at(id).pin_count;
}

void Facts::note_free(const Event& event) {
  if (const PinRecord* record = pin_of_table(event))
    pins_[record->id].table_freed = event.seq;
  else if (MappingRecord* mapping = entry_or_null(mappings_, event.object))
    mapping->freed = true;
  else
    return;
  freed_blocks_.push_back(event.object);
  if (freed_blocks_.size() > State::dead_history) forget_oldest();
}

void Facts::forget_oldest() {
  const ObjectId block = freed_blocks_.front();
  freed_blocks_.pop_front();
  if (const auto entry = mappings_.extract(block); !entry.empty())
    blocks_.erase({entry.mapped().map.gpu.id, entry.mapped().pointer});
  const PinRecord* record = pin_with_block(block);
  if (record == nullptr || record->live()) return;
  const ObjectId id = record->id;
  // On a real machine, a newer table may have the address by now.
  const auto named = blocks_.find({record->get.gpu.id, record->table});
  if (named != blocks_.end() && named->second == block) blocks_.erase(named);
  pins_by_block_.erase(block);
  pins_.erase(id);
}

}  // namespace fabscope::nvp2p
