#include "core/sim/memory.h"

#include <algorithm>
#include <cassert>

namespace fabscope {

void Block::load(std::size_t offset, MutableBytes into) const {
  assert(holds(offset, into.size()));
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
}

void Block::store(std::size_t offset, ByteView from) {
  assert(holds(offset, from.size()));
  while (!from.empty()) {
    const std::size_t page = offset / page_size;
    const std::size_t count = std::min(from.size(), page_size - offset % page_size);
    if (page >= pages_.size()) pages_.resize(page + 1);
    pages_[page].resize(std::min(page_size, size_ - page * page_size));
    std::copy_n(from.data(), count, &pages_[page][offset % page_size]);
    offset += count;
    from = from.subspan(count);
  }
}

Memory::Memory(Tracer& tracer, Faults& faults, std::string_view node_name)
    : tracer_(tracer), faults_(faults), site_{FaultTarget::allocation, std::string(node_name)} {}

Event Memory::allocation_event(std::string_view name, std::size_t size) const {
  return {.action = Action::allocated,
          .name = name,
          .shape = allocation::shape,
          .values = {0, next_address_, size}};
}

BlockPtr Memory::allocate(Subject parent, std::string_view name, std::size_t size) {
  if (!faults_.strike(site_, parent, allocation_event(name, size)))
    return provide(parent, name, size);
  tracer_.inject(parent, fault_names[raw(FaultType::fail_alloc)], size);
  return nullptr;
}

BlockPtr Memory::provide(Subject parent, std::string_view name, std::size_t size) {
  const Subject subject = tracer_.emit_new(parent, allocation_event(name, size));
  next_address_ += (size / Block::page_size + 1) * Block::page_size;
  return std::make_shared<Block>(subject, size);
}

void Memory::free(const Block& block) { tracer_.emit(block.subject(), {.action = Action::freed}); }

bool Memory::read(const Block& block, std::size_t offset, MutableBytes into) {
  tracer_.emit(
      block.subject(),
      {.action = Action::read, .shape = memory_access::shape, .values = {offset, into.size()}});
  if (!block.holds(offset, into.size())) return false;
  block.load(offset, into);
  return true;
}

bool Memory::write(Block& block, std::size_t offset, ByteView from) {
  tracer_.emit(
      block.subject(),
      {.action = Action::written, .shape = memory_access::shape, .values = {offset, from.size()}});
  if (!block.holds(offset, from.size())) return false;
  block.store(offset, from);
  return true;
}

}  // namespace fabscope
