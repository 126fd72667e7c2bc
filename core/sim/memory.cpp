#include "core/sim/memory.h"

#include <algorithm>
#include <cassert>

#include "core/trace/vocabulary.h"

namespace fabscope {
namespace {

Event allocation_event(std::string_view name, std::uint64_t address, std::size_t size) {
  return Event{.action = Action::allocated, .name = name}.with(
      BlockCreation{.address = address, .size = size});
}

Event copy_event(Action action, const Block& block, std::size_t offset, std::size_t size) {
  const bool revoked = block.aperture && block.aperture->revoked();
  return Event{.action = action, .name = revoked ? caller_copy::revoked : caller_copy::name}.with(
      MemoryAccess{.offset = offset, .size = size});
}

}  // namespace

bool Block::load(std::size_t offset, MutableBytes into) const {
  assert(holds(offset, into.size()));
  if (aperture) return aperture->load(offset, into);
  while (!into.empty()) {
    const std::size_t page = offset / page_size;
    const std::size_t count = std::min(into.size(), page_size - offset % page_size);
    if (page < pages_.size() && !pages_[page].empty())
      std::copy_n(&pages_[page][offset % page_size], count, into.data());
    else
      std::fill_n(into.data(), count, 0);
    offset += count;
    into = into.subspan(count);
  }
  return true;
}

bool Block::store(std::size_t offset, ByteView from) {
  assert(holds(offset, from.size()));
  if (aperture) return aperture->store(offset, from);
  while (!from.empty()) {
    const std::size_t page = offset / page_size;
    const std::size_t count = std::min(from.size(), page_size - offset % page_size);
    if (page >= pages_.size()) pages_.resize(page + 1);
    pages_[page].resize(std::min(page_size, size_ - page * page_size));
    std::copy_n(from.data(), count, &pages_[page][offset % page_size]);
    offset += count;
    from = from.subspan(count);
  }
  return true;
}

Memory::Memory(Tracer& tracer, Faults& faults, std::string_view node_name)
    : tracer_(tracer), faults_(faults), site_{FaultTarget::allocation, std::string(node_name)} {}

BlockPtr Memory::allocate(Subject parent, std::string_view name, std::size_t size) {
  BlockPtr block = allocate_at(parent, name, next_address_, size);
  if (block) next_address_ += span_of(size);
  return block;
}

BlockPtr Memory::allocate_at(Subject parent, std::string_view name, std::uint64_t address,
                             std::size_t size) {
  const Event event = allocation_event(name, address, size);
  if (!faults_.strike(site_, parent, event))
    return std::make_shared<Block>(tracer_.emit_new(parent, event), size, address);
  tracer_.inject(parent, fault_names[raw(FaultType::fail_alloc)], size);
  return nullptr;
}

BlockPtr Memory::provide(Subject parent, std::string_view name, std::size_t size) {
  const std::uint64_t address = std::exchange(next_address_, next_address_ + span_of(size));
  return std::make_shared<Block>(tracer_.emit_new(parent, allocation_event(name, address, size)),
                                 size, address);
}

void Memory::free(const Block& block) { tracer_.emit(block.subject(), {.action = Action::freed}); }

bool Memory::read(const Block& block, std::size_t offset, MutableBytes into) {
  tracer_.emit(block.subject(), {.action = Action::read},
               MemoryAccess{.offset = offset, .size = into.size()});
  return block.holds(offset, into.size()) && block.load(offset, into);
}

bool Memory::write(Block& block, std::size_t offset, ByteView from) {
  tracer_.emit(block.subject(), {.action = Action::written},
               MemoryAccess{.offset = offset, .size = from.size()});
  return block.holds(offset, from.size()) && block.store(offset, from);
}

bool Memory::copy_from_caller(const Block& block, std::size_t offset, MutableBytes into) {
  tracer_.emit(block.subject(), copy_event(Action::read, block, offset, into.size()));
  return block.holds(offset, into.size()) && block.load(offset, into);
}

bool Memory::copy_to_caller(Block& block, std::size_t offset, ByteView from) {
  tracer_.emit(block.subject(), copy_event(Action::written, block, offset, from.size()));
  return block.holds(offset, from.size()) && block.store(offset, from);
}

}  // namespace fabscope
