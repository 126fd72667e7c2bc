// An endpoint's descriptors: from their pools, through a completion, and back.

#include <algorithm>

#include "core/transports/btl/model/endpoint.h"

namespace fabscope::btl {

Pool& Endpoint::pool_of(FragmentType type) {
  if (type == FragmentType::rdma) return dma_fragments_;
  return type == FragmentType::eager ? eager_fragments_ : max_fragments_;
}

Pool& Endpoint::buffers_of(FragmentType type) {
  return type == FragmentType::eager ? eager_buffers_ : max_buffers_;
}

FragmentPtr Endpoint::take(FragmentType type, std::size_t size, std::string_view name) {
  if (!active()) return nullptr;
  const std::optional<std::size_t> element = pool_of(type).get();
  if (!element) return nullptr;
  auto fragment = std::make_shared<Fragment>(*this, type, *element);
  fragment->implementer = implementer;
  fragment->subject = tracer_.emit_new(subject, {.action = Action::created, .name = name},
                                       FragmentCreation{.fragment_type = type, .size = size});
  if (type != FragmentType::rdma) fragment->payload.resize(size);
  fragments_.emplace(fragment->subject.id, fragment);
  return fragment;
}

FragmentPtr Endpoint::alloc(std::size_t size, std::string_view name) {
  if (size <= eager_limit())
    if (FragmentPtr fragment = take(FragmentType::eager, size, name)) return fragment;
  return size <= max_payload() ? take(FragmentType::max, size, name) : nullptr;
}

FragmentPtr Endpoint::prepare_src(const UserData& data, std::size_t reserve,
                                  std::string_view name) {
  if (data.contiguous && reserve == 0) return prepare_dst(data, name);
  if (reserve > max_payload()) return nullptr;
  const std::size_t size = std::min(data.size, max_payload() - reserve);
  FragmentPtr fragment =
      take(data.size + reserve <= eager_limit() ? FragmentType::eager : FragmentType::max,
           reserve + size, name);
  if (!fragment) return nullptr;
  const MutableBytes packed = MutableBytes(fragment->payload).subspan(reserve);
  if (adapter.node.memory.copy_from_caller(*data.block, 0, packed)) return fragment;
  free(*fragment);
  return nullptr;
}

FragmentPtr Endpoint::prepare_dst(const UserData& data, std::string_view name) {
  FragmentPtr fragment = take(FragmentType::rdma, data.size, name);
  if (!fragment) return nullptr;
  const std::optional<Region> region =
      data.registration ? data.registration
                        : adapter.register_region(subject, data.block, data.size, axon::all_access);
  if (!region) {
    free(*fragment);
    return nullptr;
  }
  fragment->region = {region->handle, region->address, data.size};
  fragment->memory = data.block;
  fragment->owns_region = !data.registration;
  return fragment;
}

Result Endpoint::free(Fragment& fragment) {
  if (fragment.type == FragmentType::unknown || fragment.type == FragmentType::recv ||
      !fragments_.contains(fragment.subject.id))
    return Result::bad_param;
  if (fragment.busy) return Result::resource_busy;
  pool_of(fragment.type).give_back(fragment.element);
  discard(fragment);
  return Result::success;
}

void Endpoint::discard(Fragment& fragment) {
  if (fragment.owns_region) adapter.deregister_region(fragment.region.handle);
  if (fragment.retire) fragment.retire();
  tracer_.destroy(fragment.subject);
  fragment.released = fragment.destroyed = true;
  // This may be the last reference to it.
  const ObjectId id = fragment.subject.id;
  fragments_.erase(id);
}

void Endpoint::lend(Fragment& fragment) {
  fragment.busy = true;
  fragment.callback = tracer_.register_callback(subject, fragment.callback_name(), true);
  if (fragment.type == FragmentType::rdma)
    tracer_.emit(fragment.subject, {.action = Action::changed, .name = names::in_put},
                 PutStart{.block = fragment.memory->subject().id, .size = fragment.region.size});
  else
    tracer_.set_state(fragment.subject, names::in_flight);
}

Task<> Endpoint::complete(FragmentPtr fragment) {
  fragment->busy = false;
  tracer_.set_state(fragment->subject, names::owned);
  // The callback may send the fragment again, which replaces both.
  const Subject running = fragment->callback;
  const Fragment::Completion completion = fragment->on_complete;
  tracer_.enter_callback(
      running, fragment->callback_name(), 0,
      fragment->type == FragmentType::rdma ? fragment->region.size : fragment->payload.size());
  if (completion) co_await completion(*this, *fragment);
  tracer_.leave_callback(running, fragment->callback_name());
}

}  // namespace fabscope::btl
