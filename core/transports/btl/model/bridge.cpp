#include "core/transports/btl/model/bridge.h"

namespace fabscope::btl {

Host::Host(Bridge& bridge, Machine& machine, const Adapter::Setup& setup,
           const Parameters& parameters)
    : adapter(machine, setup, [this](const Adapter::Landing& landing) { land(landing); }),
      bridge_(bridge),
      parameters_(parameters),
      poller_(machine.scheduler, setup.node->power, adapter.subject, setup.name + ".poller",
              adapter.subject.id) {}

Host& Host::peer() const { return this == &bridge_.near ? bridge_.far : bridge_.near; }

Component Host::component(std::string_view host) {
  return {&bridge_.files, host,
          [this](std::string_view layout, std::string_view text, const Lookup& lookup) {
            adapter.machine.tracer.emit(
                adapter.subject,
                {.action = Action::delivered,
                 .name = names::lookup,
                 .layout = layout,
                 .bytes = as_bytes(text)},
                LookupResult{.outcome = lookup.outcome, .line = lookup.line});
          }};
}

Component::Processor Host::processor() const {
  return {affinity_, adapter.order == std::endian::big, adapter.path};
}

Bytes Host::published() const {
  const Component silent{&bridge_.files, adapter.node.name};
  return silent.publish(silent.find_modules(processor()));
}

Result Host::refuse(Obstacle obstacle, Result result) {
  adapter.machine.tracer.emit(adapter.subject, {.action = Action::dropped, .name = names::start},
                              InitRefusal{.obstacle = obstacle});
  return result;
}

Result Host::start(std::string_view name, std::uint32_t affinity) {
  if (endpoint_) return refuse(Obstacle::second_init, Result::error);
  affinity_ = affinity;
  const Component own = component(adapter.node.name);
  const std::vector<std::string> devices = own.find_modules(processor());
  if (devices.empty()) return refuse(Obstacle::disabled, Result::error);
  const Bytes records = peer().published();
  adapter.machine.tracer.emit(
      adapter.subject,
      {.action = Action::delivered, .name = "modex", .layout = modex::layout, .bytes = records});
  const std::optional<std::string> remote_device =
      &peer().adapter.node == &adapter.node ? std::nullopt : own.match_peer(records, devices[0]);
  if (!remote_device) return refuse(Obstacle::unreachable, Result::success);

  auto endpoint = std::make_shared<Endpoint>(
      *this, Endpoint::Setup{name, parameters_, devices[0], *remote_device});
  if (const Result result = endpoint->init(); result != Result::success)
    return refuse(endpoint->obstacle(), result);
  endpoint_ = std::move(endpoint);
  if (peer().active()) {
    introduce(*peer().endpoint_);
    peer().introduce(*endpoint_);
  }
  if (peer().endpoint_ && peer().parameters_.recv_queue_len != parameters_.recv_queue_len)
    bridge_.lose_step();
  return Result::success;
}

void Host::introduce(const Endpoint& other) {
  adapter.machine.tracer.emit(endpoint_->subject,
                              {.action = Action::changed, .name = names::active},
                              StateChange{.peer = other.subject.id});
}

std::uint64_t Host::unanswered_count() const {
  if (!endpoint_) return 0;
  return endpoint_->send_count() - (peer().endpoint_ ? peer().endpoint_->ack_count() : 0);
}

void Host::finalize() {
  const bool abandons =
      endpoint_->send_fifo().num_outstanding() != 0 || peer().unanswered_count() != 0;
  endpoint_->finalize();
  if (abandons) bridge_.lose_step();
}

void Host::message_sent() {
  // An ACK needs a credit, and only an ACK gives one back.
  if (unanswered_count() == parameters_.recv_queue_len &&
      peer().unanswered_count() == peer().parameters_.recv_queue_len)
    bridge_.lose_step();
}

void Host::land(const Adapter::Landing& landing) {
  if (active())
    endpoint_->observe(landing);
  else if (landing.is_entry)
    bridge_.lose_step();
}

void Host::set_polling(bool polling) {
  if (polling_ && !polling) adapter.machine.disturb([this] { set_polling(true); });
  polling_ = polling;
  work_possible();
}

void Host::work_possible() {
  if (polling_ && active() && endpoint_->has_work() && !poller_.running()) poller_.start(poll());
}

Task<> Host::poll() {
  Tracer& tracer = adapter.machine.tracer;
  while (polling_ && endpoint_->has_work()) {
    tracer.enter_call(endpoint_->subject, names::progress);
    const int handled = co_await endpoint_->progress();
    tracer.leave_call(endpoint_->subject, names::progress, handled);
    if (endpoint_->has_work()) co_await yield(adapter.machine.scheduler);
  }
}

Bridge::Bridge(Machine& machine, std::string_view name, const End& near_end, const End& far_end)
    : near(*this, machine, {near_end.node, fmt::format("{}.near", name), 0, near_end.order},
           near_end.parameters),
      far(*this, machine, {far_end.node, fmt::format("{}.far", name), 1, far_end.order},
          far_end.parameters),
      files{fmt::format("{}:0 {}\n{}:0 {}\n", near_end.node->name, near.adapter.path,
                        far_end.node->name, far.adapter.path),
            fmt::format("{}:{} {}:{}\n", near_end.node->name, near.adapter.path, far_end.node->name,
                        far.adapter.path)} {
  const auto add_actor = [&](std::string_view part) {
    return machine.tracer.create(subject, ObjectType::device, fmt::format("{}.{}", name, part)).id;
  };
  subject = machine.tracer.create(machine.subject.in(transport_name), ObjectType::resource, name);
  const ObjectId engines = add_actor("dma");
  rogue = add_actor("rogue");
  near.adapter.link(far.adapter, engines);
  far.adapter.link(near.adapter, engines);
}

void Bridge::lose_step() {
  if (!std::exchange(in_step_, false)) return;
  for (const Host* host : {&near, &far})
    host->adapter.machine.tracer.halt(host->adapter.subject, names::out_of_step);
}

}  // namespace fabscope::btl
