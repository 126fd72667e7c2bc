#include "core/transports/verbs/model/queue_pair.h"

#include "core/transports/verbs/model/transitions.h"
#include "core/transports/verbs/wire/post_checks.h"

namespace fabscope::verbs {
namespace {

std::optional<Violation> check_setup(const QueuePair::Setup& setup) {
  if (setup.type < QpType::rc || setup.type > QpType::ud)
    return Violation{problem::value_not_offered,
                     {.parameter = parameter<"qp_type">, .given = raw(setup.type)}};
  if (!setup.send_cq || !setup.receive_cq) return Violation{problem::no_cq};
  for (const VerbsObject* part : std::initializer_list<const VerbsObject*>{
           setup.send_cq.get(), setup.receive_cq.get(), setup.srq.get()})
    if (part != nullptr && part->context != setup.domain->context)
      return Violation{problem::other_context, {.other = part->subject.id}};
  const QueueLimits receive = setup.srq ? QueueLimits() : setup.receive;
  return check_limits({{parameter<"max_send_wr">, setup.send.depth, limit::queue_depth},
                       {parameter<"max_recv_wr">, receive.depth, limit::queue_depth},
                       {parameter<"max_send_sge">, setup.send.sges, limit::sges},
                       {parameter<"max_recv_sge">, receive.sges, limit::sges},
                       {parameter<"max_inline_data">, setup.send.inline_size, limit::inline_size}});
}

/// Every adapter takes one buffer to a request, however few were asked for.
QueueLimits with_one_sge(QueueLimits limits) {
  limits.sges = std::max(*limits.sges, 1U);
  return limits;
}

roce::Service service_for(QpType type) {
  if (type == QpType::rc) return roce::Service::rc;
  return type == QpType::uc ? roce::Service::uc : roce::Service::ud;
}

}  // namespace

Made<QueuePair> QueuePair::create(Subject parent, const Setup& setup) {
  Adapter& adapter = setup.domain->adapter;
  if (const auto violation = check_setup(setup))
    return adapter.refuse(setup.domain->subject, *violation);
  return adapter.make<QueuePair>(parent, setup);
}

QueuePair::QueuePair(Subject parent, Setup wanted)
    : VerbsObject(wanted.domain->adapter, wanted.domain->context),
      setup(std::move(wanted)),
      number(adapter.next_qpn()),
      engine_(std::make_unique<roce::QueuePair>(
          adapter.port, static_cast<roce::WorkQueues&>(*this),
          roce::QueuePair::Setup{parent.in(transport_name), number, name_of(QpState::reset),
                                 name_of(QpState::error), service_for(setup.type)})) {
  subject = engine_->subject();
  use(setup.domain);
  use(setup.send_cq);
  use(setup.receive_cq);
  use(setup.srq);
  make_rings();
}

void QueuePair::make_rings() {
  send_ring_ = std::make_shared<WorkRing>(tracer(), subject, "sq", with_one_sge(setup.send));
  if (!setup.srq)
    own_receives_.ring =
        std::make_shared<WorkRing>(tracer(), subject, "rq", with_one_sge(setup.receive));
  tracer().emit(subject, {.action = Action::sent, .name = names::queues},
                QpQueues{.type = setup.type,
                         .send_cq = id_of(setup.send_cq),
                         .receive_cq = id_of(setup.receive_cq),
                         .send_ring = send_ring_->subject().id,
                         .receive_ring = receives().ring->subject().id});
}

void QueuePair::destroy_rings() {
  adapter.senders.erase(subject.id);
  sends_.clear();
  completions_.clear();
  fetched_count_ = reading_count_ = receive_user_count_ = silent_count_ = 0;
  patience_.reset();
  is_out_of_patience_ = false;
  std::exchange(send_ring_, nullptr)->destroy();
  if (std::exchange(receive_, std::nullopt) && setup.srq) setup.srq->queue.ring->retire(1);
  if (const ReceiveQueue own = std::exchange(own_receives_, {}); own.ring) own.ring->destroy();
  setup.send_cq->purge(number);
  setup.receive_cq->purge(number);
}

QueueLimits QueuePair::receive_limits() const {
  return setup.srq ? QueueLimits() : own_receives_.ring->limits();
}

int QueuePair::modify(const QpAttributes& change, const AddressVector& vector) {
  if (const auto violation = check_change(adapter, setup.type, state(), change, vector))
    return refuse(*violation);
  const QpState before = state();
  apply_change(attributes_, change);
  if ((change.mask & attribute::address) != 0) vector_ = vector;
  tracer().emit(subject, {.action = Action::sent, .name = names::attributes}, attributes_);
  if (state() != QpState::reset)
    enter_state();
  else if (before != QpState::reset)
    reset();
  return 0;
}

void QueuePair::reset() {
  attributes_ = {};
  vector_ = {};
  has_had_traffic_ = false;
  engine_->reset(name_of(QpState::reset));
  destroy_rings();
  make_rings();
}

void QueuePair::enter_state() {
  if (state() == QpState::init) {
    tracer().set_state(subject, name_of(QpState::init));
    return;
  }
  if (state() == QpState::error) {
    const ActingAs device(tracer(), adapter.subject.id);
    engine_->fail();
    return;
  }
  const bool is_datagram = setup.type == QpType::ud;
  roce::Path path{
      .local = adapter.gid(vector_.gid_index),
      .remote = vector_.gid(),
      .remote_qpn = attributes_.dest_qpn,
      .receive_psn = roce::Psn(attributes_.rq_psn),
      .mtu = roce::mtu_from_code(is_datagram ? adapter.mtu_code : *attributes_.path_mtu),
      .timeout_code = attributes_.timeout,
      .retry_count = attributes_.retry_count,
      .rnr_retry = attributes_.rnr_retry,
      .rnr_timer_code = attributes_.rnr_timer};
  if (state() != QpState::rtr) path.send_psn = roce::Psn(attributes_.sq_psn);
  engine_->expect_qkey(attributes_.qkey);
  // What has been posted is sent by the adapter, and not by this call.
  const QpState entered = std::exchange(attributes_.state, QpState::sqd);
  engine_->connect(path, id_of(peer()), name_of(entered));
  attributes_.state = entered;
  if (!sends_.empty()) ring_doorbell();
  note_drained();
}

QueuePair* QueuePair::peer() const {
  const roce::PacketHandler* other =
      adapter.port.remote_queue_pair(vector_.gid(), attributes_.dest_qpn);
  return other == nullptr ? nullptr : dynamic_cast<QueuePair*>(other->work_queues());
}

void QueuePair::note_drained() {
  if (state() == QpState::sqd && fetched_count_ == 0 &&
      std::exchange(attributes_.notify_drained, 0) != 0)
    context->raise(AsyncEvent::drained, this);
}

int QueuePair::post_send(Post post, std::uint64_t batch_size) {
  const SendRequest& request = post.request;
  if (const auto violation = check_send(setup.type, state(), send_limits(), request, post.sges))
    return refuse(*violation);
  roce::Destination destination;
  if (setup.type == QpType::ud) {
    const auto handle = adapter.find<AddressHandle>(request.address_handle);
    if (!handle || handle->domain != setup.domain)
      return refuse({problem::no_address_handle, {.id = request.id}});
    const bool wants_own_qkey = request.remote_qkey >> 31U != 0;
    destination = {handle->local, handle->remote,
                   Qpn(raw(*request.remote_qpn) % roce::Psn::modulus),
                   wants_own_qkey ? *attributes_.qkey : *request.remote_qkey};
  }
  if (const auto violation = send_ring_->check_room(std::max<std::uint64_t>(batch_size, 1))) {
    const bool is_stuck = send_ring_->used() == send_limits().depth && send_ring_->used() != 0 &&
                          send_ring_->used() == silent_count_ + sends_.size() &&
                          std::ranges::none_of(sends_, &Send::is_signalled);
    return refuse({is_stuck ? problem::full_of_unsignalled : problem::full, violation->values});
  }
  if (setup.signals_all) post.request.flags = request.flags | send_flag::signaled;
  send_ring_->post(request.id, post.sges, &request);
  if (sends_.empty()) adapter.senders[subject.id] = this;
  sends_.push_back({std::move(post), destination});
  if (state() == QpState::error) send_done(Status::flushed);
  return 0;
}

void QueuePair::ring_doorbell() {
  if (destroyed || std::exchange(is_doorbell_pending_, true)) return;
  adapter.later([&adapter = adapter, id = subject.id] {
    const auto pair = adapter.find<QueuePair>(id);
    if (!pair) return;
    pair->is_doorbell_pending_ = false;
    pair->engine_->kick();
  });
}

void QueuePair::resume() {
  deliver_completions(false);
  ring_doorbell();
}

void QueuePair::make_peer_unready() const {
  if (QueuePair* other = peer()) other->is_unready_ = true;
}

int QueuePair::post_receive(ReceiveRequest request) {
  if (setup.srq) return refuse({problem::has_srq, {.other = id_of(setup.srq)}});
  if (const auto violation = check_state(state(), QpState::init)) return refuse(*violation);
  if (const auto violation = own_receives_.post(std::move(request))) return refuse(*violation);
  if (state() == QpState::error) failed();
  return 0;
}

void QueuePair::abort() {
  if (state() == QpState::error || state() == QpState::reset) return;
  context->raise(AsyncEvent::qp_fatal, this);
  engine_->fail();
}

std::optional<std::uint64_t> QueuePair::request_with(Key key) const {
  for (const Send& send : sends_)
    if (!send.request.is_inline() && std::ranges::any_of(send.sges, [&](const Sge& it) {
          return it.key == key && it.length != 0;
        }))
      return *send.request.id;
  return std::nullopt;
}

void QueuePair::abandon() {
  engine_.reset();
  patience_.reset();
}

void QueuePair::dismantle() {
  destroy_rings();
  std::exchange(engine_, nullptr)->destroy();
}

}  // namespace fabscope::verbs
