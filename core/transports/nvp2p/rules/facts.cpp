#include "core/transports/nvp2p/rules/facts.h"

#include <algorithm>

#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

template <class Map>
auto* entry_or_null(Map& map, const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? nullptr : &found->second;
}

std::uint64_t address_of_block(const State& state, ObjectId id) {
  const auto* block = state.find<BlockState>(id);
  return block == nullptr ? 0 : block->address;
}

}  // namespace

bool has_shape(const Event& event, Shape shape) {
  return event.shape.size() == shape.size() &&
         (event.shape.data() == shape.data() ||
          std::ranges::equal(event.shape, shape, {}, &FieldSpec::name, &FieldSpec::name));
}

bool PinRecord::was_revoked() const { return state == names::revoking || state == names::revoked; }

std::optional<CallRecord> Facts::parse_call(const Event& event) const {
  const GpuRecord* gpu =
      event.action == Action::called ? entry_or_null(gpus_, event.object) : nullptr;
  // A scenario's operations, whose names have a dot, only wrap the provider's own calls.
  if (gpu == nullptr || event.name.contains('.')) return std::nullopt;
  return CallRecord{.name = std::string(event.name),
                    .gpu = *gpu,
                    .seq = event.seq,
                    .actor = event.actor,
                    .process = object_of(event, fields::process),
                    .token = value_of(event, fields::token),
                    .address = value_of(event, address_field),
                    .length = value_of(event, fields::length),
                    .flags = value_of(event, fields::flags),
                    .table = value_of(event, fields::table),
                    .mapping = value_of(event, fields::dma_mapping),
                    .pci_dev = value_of(event, fields::pci_dev),
                    .data_block = object_of(event, fields::data_block),
                    .has_callback = value_of(event, fields::has_callback) != 0};
}

const CallRecord* Facts::call_of(ObjectId thread) const {
  const std::vector<CallRecord>* calls = entry_or_null(calls_, thread);
  return calls == nullptr || calls->empty() ? nullptr : &calls->back();
}

const CallRecord* Facts::call_ended_by(const Event& event) const {
  const CallRecord* call = event.action == Action::returned ? call_of(event.thread) : nullptr;
  return call != nullptr && call->name == event.name ? call : nullptr;
}

const WindowRecord* Facts::window(ObjectId id) const { return entry_or_null(windows_, id); }

PinRecord* Facts::pin(ObjectId id) { return entry_or_null(pins_, id); }

PinRecord* Facts::pin_with_block(ObjectId table_block) {
  const ObjectId* id = entry_or_null(pins_by_block_, table_block);
  return id == nullptr ? nullptr : pin(*id);
}

PinRecord* Facts::pin_of(const CallRecord& call) {
  const ObjectId* block = entry_or_null(blocks_, {call.gpu.id, call.table});
  return block == nullptr || call.table == 0 ? nullptr : pin_with_block(*block);
}

MappingRecord* Facts::mapping_of(const CallRecord& call) {
  const ObjectId* block = entry_or_null(blocks_, {call.gpu.id, call.mapping});
  return block == nullptr || call.mapping == 0 ? nullptr : entry_or_null(mappings_, *block);
}

void Facts::apply(const Event& event, const State& state) {
  switch (event.action) {
    case Action::created: on_created(event, state); break;
    case Action::changed: on_changed(event); break;
    case Action::freed: on_freed(event); break;
    case Action::called:
      if (auto call = parse_call(event)) begin_call(event.thread, std::move(*call));
      break;
    case Action::returned:
      if (call_ended_by(event) != nullptr) calls_[event.thread].pop_back();
      break;
    case Action::sent:
      if (event.name == names::dma_mapping) on_mapping(event, state);
      break;
    case Action::entered:
    case Action::left:
      if (const Object* callback = state.find(event.object))
        if (PinRecord* record = pin(callback->parent))
          ++(event.action == Action::entered ? record->callbacks_entered : record->callbacks_left);
      break;
    default: break;
  }
}

void Facts::on_created(const Event& event, const State& state) {
  if (has_shape(event, shapes::gpu)) {
    const std::uint64_t code = std::min(value_of(event, fields::page_size), raw(PageSize::kib128));
    gpus_[event.object] = {
        event.object,
        static_cast<Profile>(std::min(value_of(event, fields::profile), raw(Profile::current))),
        code, bytes_in(static_cast<PageSize>(code))};
  }
  if (has_shape(event, shapes::window))
    windows_[event.object] = {value_of(event, address_field), value_of(event, fields::size),
                              value_of(event, fields::reserved)};
  const CallRecord* get = call_of(event.thread);
  if (get == nullptr || !has_shape(event, shapes::pin) || pins_.contains(event.object)) return;
  const ObjectId table_block = object_of(event, fields::table_block);
  const PinRecord& record =
      pins_[event.object] = {.id = event.object,
                             .get = *get,
                             .persistent = !get->has_callback,
                             .address = value_of(event, address_field),
                             .length = value_of(event, fields::length),
                             .window = object_of(event, fields::window),
                             .block = object_of(event, fields::block),
                             .p2p_object = object_of(event, fields::p2p_object),
                             .table_block = table_block,
                             .table = address_of_block(state, table_block)};
  live_[record.id] = &record;
  pins_by_block_[table_block] = record.id;
  blocks_[{get->gpu.id, record.table}] = table_block;
}

void Facts::on_changed(const Event& event) {
  PinRecord* record = pin(event.object);
  if (record == nullptr) return;
  record->state = event.name;
  if (event.name != names::revoked && event.name != names::released &&
      event.name != names::cancelled)
    return;
  record->ended = event.seq;
  if (const CallRecord* call = call_of(event.thread)) record->ending_call = call->seq;
  live_.erase(record->id);
}

void Facts::on_mapping(const Event& event, const State& state) {
  const CallRecord* call = call_of(event.thread);
  const PinRecord* record = call == nullptr ? nullptr : pin_of(*call);
  if (record == nullptr) return;
  const std::uint64_t pointer = address_of_block(state, event.object);
  mappings_[event.object] = {event.object, record->id, *call, pointer};
  blocks_[{call->gpu.id, pointer}] = event.object;
}

void Facts::on_freed(const Event& event) {
  if (PinRecord* record = pin_with_block(event.object))
    record->table_freed = event.seq;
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
