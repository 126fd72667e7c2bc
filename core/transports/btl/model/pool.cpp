#include "core/transports/btl/model/pool.h"

#include <algorithm>
#include <cassert>

#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {

bool Pool::create(Subject parent, const Plan& plan) {
  plan_ = plan;
  plan_.element_size = (plan.element_size + fragment_align - 1) / fragment_align * fragment_align;
  subject_ =
      tracer_->emit_new(parent, {.action = Action::created, .name = plan.name},
                        PoolCreation{.element_size = plan_.element_size, .limit = plan.limit});
  return plan.first == 0 || grow(plan.first);
}

void Pool::destroy() {
  if (!subject_.exists()) return;
  for (const BlockPtr& block : blocks_) memory_->free(*block);
  tracer_->destroy(subject_);
}

bool Pool::grow(std::size_t count) {
  if (plan_.limit != 0) count = std::min(count, plan_.limit - element_count_);
  const std::size_t size = count * plan_.element_size;
  FragmentArea* area = plan_.area;
  if (count == 0 || (area != nullptr && size > area->size - area->used)) return false;
  BlockPtr block =
      memory_->allocate(subject_, plan_.name, area == nullptr ? size : count * descriptor_size);
  if (!block) return false;
  blocks_.push_back(std::move(block));
  const std::size_t start = area == nullptr ? element_count_ * plan_.element_size
                                            : std::exchange(area->used, area->used + size);
  for (std::size_t index = 0; index < count; ++index)
    free_.push_back(start + index * plan_.element_size);
  element_count_ += count;
  announce(names::grown, start);
  return true;
}

std::optional<std::size_t> Pool::get() {
  if (free_.empty() && !grow(plan_.step)) return std::nullopt;
  const std::size_t element = free_.back();
  free_.pop_back();
  announce(names::taken, element);
  return element;
}

void Pool::give_back(std::size_t element) {
  assert(free_.size() < element_count_);
  free_.push_back(element);
  announce(names::given_back, element);
}

void Pool::announce(std::string_view change, std::size_t element) {
  Event event{.action = Action::changed, .name = change};
  event.set(PoolChange{.element = element,
                       .free = free_.size(),
                       .in_use = element_count_ - free_.size(),
                       .elements = element_count_,
                       .area_used = plan_.area == nullptr ? 0 : plan_.area->used});
  if (plan_.area == nullptr || change != names::grown) event.omit_from(&PoolChange::area_used);
  tracer_->emit(subject_, std::move(event));
}

}  // namespace fabscope::btl
