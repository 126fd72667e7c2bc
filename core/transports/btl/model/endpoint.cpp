// An endpoint's life: init and finalize.

#include "core/transports/btl/model/endpoint.h"

#include "core/transports/btl/model/bridge.h"

namespace fabscope::btl {

Endpoint::Endpoint(Host& starter, Setup setup)
    : host(starter),
      adapter(starter.adapter),
      parameters(setup.parameters),
      local_device(std::move(setup.local_device)),
      remote_device(std::move(setup.remote_device)) {
  implementer = adapter.subject.id;
  subject = tracer_.emit_new(adapter.subject, {.action = Action::created, .name = setup.name},
                             EndpointCreation{.node = adapter.node.subject.id,
                                              .qpn = adapter.number,
                                              .slots = parameters.recv_queue_len,
                                              .pool_limit = parameters.free_list_max});
  tracer_.set_state(subject, names::created);
}

Result Endpoint::init() {
  if (state_ != State::created) return Result::error;
  if (const std::optional<Obstacle> obstacle = set_up()) {
    obstacle_ = *obstacle;
    finalize();
    return obstacle_ == Obstacle::pool_failed ? Result::out_of_resource : Result::error;
  }
  state_ = State::active;
  tracer_.set_state(subject, names::active);
  return Result::success;
}

std::optional<Obstacle> Endpoint::set_up() {
  const std::uint32_t length = parameters.recv_queue_len;
  if (adapter.open(local_device) != 0) return Obstacle::open_failed;
  if (length < 2 || !std::has_single_bit(length)) return Obstacle::queue_length;
  send_fifo_.init(subject, length, host.bridge().age);
  if (fragment_base() > sma::size) return Obstacle::queue_length;
  recv_fifo_.init(subject, length, host.bridge().age);
  // A FIFO can hold SENDs from two pools, and ACKs for the reader's two.
  if (parameters.size_check &&
      (parameters.free_list_max == 0 || length / 4 < parameters.free_list_max))
    return Obstacle::queue_too_short;
  if (parameters.first_frag_size < header::size ||
      parameters.max_send_size < parameters.first_frag_size)
    return Obstacle::fragment_sizes;
  area_ = {sma::size - fragment_base()};
  if (!create_pools()) return Obstacle::pool_failed;
  return std::nullopt;
}

bool Endpoint::create_pools() {
  const auto plan = [this](std::string_view name, std::size_t size, FragmentArea* area) {
    return Pool::Plan{
        name, size, parameters.free_list_num, parameters.free_list_inc, parameters.free_list_max,
        area};
  };
  const std::size_t eager = parameters.first_frag_size;
  const std::size_t max = parameters.max_send_size;
  constexpr std::size_t descriptor = Pool::descriptor_size;
  return eager_buffers_.create(subject, plan(names::eager_buffers, eager, &area_)) &&
         max_buffers_.create(subject, plan(names::max_buffers, max, &area_)) &&
         eager_fragments_.create(subject, plan("frag_eager", descriptor + eager, nullptr)) &&
         max_fragments_.create(subject, plan("frag_max", descriptor + max, nullptr)) &&
         dma_fragments_.create(subject, {"frag_dma", descriptor, max_regions, 0, max_regions});
}

void Endpoint::finalize() {
  if (std::exchange(state_, State::closed) == State::closed) return;
  tracer_.halt(subject, names::closed);
  adapter.abort_dma();
  put_waiters_.wake_all();
  in_flight_.clear();
  while (!fragments_.empty()) {
    const FragmentPtr fragment = fragments_.begin()->second;
    if (fragment->busy) tracer_.remove_callback(fragment->callback, fragment->callback_name());
    discard(*fragment);
  }
  for (const auto& [tag, registered] : receivers_)
    tracer_.remove_callback(registered.callback, names::receive);
  for (Pool* pool :
       {&eager_buffers_, &max_buffers_, &eager_fragments_, &max_fragments_, &dma_fragments_})
    pool->destroy();
  send_fifo_.destroy();
  recv_fifo_.destroy();
  tracer_.destroy(subject);
  destroyed = true;
}

Result Endpoint::register_receiver(Tag tag, Receiver receiver) {
  if (!active()) return Result::error;
  if (raw(tag) >= tag_count) return Result::bad_param;
  Registered& registered = receivers_[tag];
  if (registered.callback.exists()) tracer_.remove_callback(registered.callback, names::receive);
  registered = {tracer_.emit_new(subject, {.action = Action::registered, .name = names::receive},
                                 TagRegistration{.tag = raw(tag)}),
                std::move(receiver)};
  return Result::success;
}

void Endpoint::observe(const Adapter::Landing& landing) {
  if (landing.offset == sma::status) put_waiters_.wake_all();
  if (!recv_fifo_.observe(landing)) host.bridge().lose_step();
  host.work_possible();
}

}  // namespace fabscope::btl
