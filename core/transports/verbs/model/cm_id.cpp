#include "core/transports/verbs/model/cm_id.h"

#include "core/transports/verbs/model/transitions.h"
#include "core/transports/verbs/model/work_queue.h"

namespace fabscope::verbs {
namespace {

constexpr std::uint32_t usual_ack_timeout = 17;
constexpr std::uint32_t max_backlog = 1024;
constexpr Time timewait = std::chrono::seconds(1);

/// The PSN that an identifier first expects. It only has to differ between connections.
std::uint64_t first_psn(std::uint32_t number) { return roce::Psn(number * 0x9e3779ULL).value(); }

}  // namespace

void CmChannel::dismantle() {
  for (const auto& id : adapter.all<CmId>())
    if (id->channel().get() == this && !id->destroyed) id->destroy();
  EventChannel::dismantle();
}

CmId::CmId(const Naming& naming, std::shared_ptr<CmChannel> channel, PortSpace port_space)
    : VerbsObject(channel->adapter, nullptr, naming),
      space(port_space),
      number(adapter.connection_manager->enrol(*this)),
      parent_(naming.parent),
      name_(naming.name),
      channel_(std::move(channel)),
      timer_(std::make_unique<Timer>(adapter.machine.scheduler,
                                     fmt::format("{} cm {:#x} timer", adapter.name, number),
                                     adapter.port.placement, [this] { on_timer(); })) {
  enter(CmState::idle);
}

int CmId::require(std::initializer_list<CmState> states) const {
  return std::ranges::count(states, state_) != 0 ? 0 : refuse({problem::cm_wrong_state});
}

void CmId::enter(CmState state) {
  state_ = state;
  timer_->cancel();
  tracer().set_state(subject, name_of(state));
}

void CmId::announce() {
  tracer().emit(subject, {.action = Action::sent, .name = names::cm_setup},
                CmSetup{.channel = id_of(channel_),
                        .port = local_.port,
                        .peer_ip = *remote_.ip,
                        .peer_port = *remote_.port});
}

void CmId::raise(CmEvent event, int status, const CmMessage& cause) {
  Notice notice{shared_as<VerbsObject>(), std::to_underlying(event), status, cause.parameters,
                cause.private_data};
  // They are told as the receiver needs them.
  std::swap(notice.parameters.responder_resources.bits, notice.parameters.initiator_depth.bits);
  if (event == CmEvent::connect_request)
    notice.newcomer = std::exchange(
        notice.about,
        adapter.connection_manager->holder_of(space, local_.port)->shared_as<VerbsObject>());
  channel_->raise(std::move(notice));
}

int CmId::bind(SocketAddress address) {
  if (const int error = require({CmState::idle})) return error;
  if (Switch::is_loopback(address.ip)) address.ip = adapter.plug.ip;
  if (address.ip != 0 && address.ip != adapter.plug.ip)
    return refuse({problem::cm_not_ours, {.address = *address.ip}});
  ConnectionManager& manager = *adapter.connection_manager;
  if (const CmId* holder = manager.holder_of(space, address.port))
    return refuse({problem::cm_port_taken, {.given = *address.port, .other = holder->subject.id}});
  address.port = manager.take_port(space, address.port, *this);
  if (address.port == 0) return -EADDRNOTAVAIL;
  local_ = address;
  announce();
  enter(CmState::bound);
  return 0;
}

int CmId::listen(std::uint32_t backlog) {
  if (space == PortSpace::udp)
    return refuse(
        {problem::value_not_offered, {.parameter = parameter<"port_space">, .given = raw(space)}});
  if (const int error = state_ == CmState::idle ? bind({}) : 0) return error;
  if (const int error = require({CmState::bound, CmState::listening})) return error;
  backlog_ = backlog == 0 || backlog > max_backlog ? max_backlog : backlog;
  enter(CmState::listening);
  adapter.connection_manager->note_listener(local_.port);
  return 0;
}

int CmId::resolve_address(SocketAddress source, SocketAddress destination) {
  source.is_ipv6 = destination.is_ipv6;
  if (const int error = state_ == CmState::idle ? bind(source) : require({CmState::bound}))
    return error;
  destination.ip = destination.ip == 0
                       ? adapter.plug.ip
                       : adapter.network.destination_for(adapter.plug, destination.ip);
  if (adapter.port.neighbour(address_of(destination.ip)) == nullptr) {
    refuse({problem::cm_no_neighbour, {.address = *destination.ip}});
    raise(CmEvent::address_error, -EHOSTUNREACH);
    return 0;
  }
  local_.ip = adapter.plug.ip;
  remote_ = destination;
  announce();
  enter(CmState::address_resolved);
  raise(CmEvent::address_resolved);
  return 0;
}

int CmId::resolve_route() {
  if (const int error = require({CmState::address_resolved})) return error;
  enter(CmState::route_resolved);
  raise(CmEvent::route_resolved);
  return 0;
}

int CmId::check_offer(std::uint64_t type, const ConnectionParameters& parameters,
                      ByteView private_data) const {
  const auto violation = check_limits(
      {{parameter<"private_data_len">, private_data.size(), CmMessage::room_in(type)},
       {parameter<"responder_resources">, parameters.responder_resources, limit::reads},
       {parameter<"initiator_depth">, parameters.initiator_depth, limit::reads}});
  return violation ? refuse(*violation) : 0;
}

CmMessage CmId::message(std::uint64_t type) const {
  CmMessage made{.type = type,
                 .transaction = is_active_ ? number : theirs_.transaction,
                 .local_id = number,
                 .remote_id = theirs_.local_id,
                 .parameters = ours_,
                 .psn = first_psn(number),
                 .guid = adapter.guid()};
  made.parameters.retry_count = std::min<std::uint8_t>(ours_.retry_count, 7);
  made.parameters.rnr_retry = std::min<std::uint8_t>(ours_.rnr_retry, 7);
  return made;
}

void CmId::send(const CmMessage& message) const {
  adapter.connection_manager->send(remote_.ip, message);
}

void CmId::send_until_answered(CmMessage message) {
  repeated_ = std::move(message);
  retries_left_ = CmMessage::max_retries + 1;
  on_timer();
}

int CmId::connect(const ConnectionParameters& parameters, ByteView private_data) {
  if (space == PortSpace::udp)
    return refuse(
        {problem::value_not_offered, {.parameter = parameter<"port_space">, .given = raw(space)}});
  if (const int error = require({CmState::route_resolved})) return error;
  if (const int error = check_offer(roce::cm::request, parameters, private_data)) return error;
  is_active_ = true;
  ours_ = parameters;
  CmMessage request = message(roce::cm::request);
  request.port_space = raw(space);
  request.source = local_;
  request.destination = remote_;
  request.mtu_code = adapter.mtu_code;
  request.ack_timeout = ack_timeout.value_or(usual_ack_timeout);
  request.private_data.assign(private_data.begin(), private_data.end());
  enter(CmState::request_sent);
  send_until_answered(std::move(request));
  return 0;
}

CmId* CmId::admit(std::uint32_t ip, const CmMessage& request) {
  if (request_count_ - taken_event_count >= backlog_) return nullptr;
  const std::string name = fmt::format("{}.{}", name_, request_count_ + 1);
  const auto newcomer = adapter.make<CmId>(Naming{parent_, name}, channel_, space).object;
  if (!newcomer) return nullptr;
  ++request_count_;
  newcomer->local_ = {.ip = adapter.plug.ip, .port = local_.port};
  newcomer->remote_ = {.ip = ip, .port = request.source.port};
  newcomer->theirs_ = request;
  newcomer->ours_.responder_resources = *request.parameters.initiator_depth;
  newcomer->ours_.initiator_depth = *request.parameters.responder_resources;
  newcomer->announce();
  newcomer->enter(CmState::request_received);
  newcomer->raise(CmEvent::connect_request, 0, request);
  return newcomer.get();
}

int CmId::accept(const ConnectionParameters& parameters, ByteView private_data) {
  if (const int error = require({CmState::request_received})) return error;
  if (const int error = check_offer(roce::cm::reply, parameters, private_data)) return error;
  ours_ = parameters;
  CmMessage reply = message(roce::cm::reply);
  reply.private_data.assign(private_data.begin(), private_data.end());
  enter(CmState::reply_sent);
  send_until_answered(std::move(reply));
  return 0;
}

int CmId::establish() {
  if (const int error = require({CmState::reply_received})) return error;
  enter(CmState::established);
  send(message(roce::cm::ready));
  return 0;
}

int CmId::note_traffic() {
  if (state_ == CmState::established) return -EISCONN;
  if (const int error = require({CmState::reply_sent})) return error;
  enter(CmState::established);
  raise(CmEvent::established);
  return 0;
}

void CmId::send_rejection(std::uint64_t reason, ByteView private_data) {
  repeated_ = message(roce::cm::reject);
  repeated_.rejected = 2;
  if (state_ == CmState::request_received) repeated_.rejected = 0;
  if (state_ == CmState::reply_received) repeated_.rejected = 1;
  repeated_.reason = reason;
  repeated_.private_data.assign(private_data.begin(), private_data.end());
  enter(CmState::closed);
  send(repeated_);
}

int CmId::reject(std::uint16_t reason, ByteView private_data) {
  if (const int error = require({CmState::request_received, CmState::reply_sent,
                                 CmState::request_sent, CmState::reply_received}))
    return error;
  if (const int error = check_offer(roce::cm::reject, {}, private_data)) return error;
  send_rejection(reason == 0 ? reject_reason::consumer : reason, private_data);
  return 0;
}

int CmId::disconnect() {
  if (state_ < CmState::request_sent) return refuse({problem::cm_not_connected});
  if (state_ == CmState::established) {
    CmMessage request = message(roce::cm::disconnect_request);
    request.parameters.qpn = theirs_.parameters.qpn;
    enter(CmState::disconnect_sent);
    send_until_answered(std::move(request));
  } else if (state_ == CmState::disconnect_received) {
    send(message(roce::cm::disconnect_reply));
    close();
  }
  return 0;
}

void CmId::close() {
  enter(CmState::closed);
  timer_->wake_at(tracer().now + timewait);
}

void CmId::migrate(std::shared_ptr<CmChannel> channel) {
  std::vector<Notice> waiting = channel_->withdraw(*this);
  channel_ = std::move(channel);
  announce();
  for (Notice& notice : waiting) {
    if (notice.newcomer) static_cast<CmId&>(*notice.newcomer).migrate(channel_);
    channel_->raise(std::move(notice));
  }
}

std::uint64_t CmId::mtu_code() const {
  return theirs_.type == roce::cm::request ? theirs_.mtu_code : adapter.mtu_code;
}

int CmId::attributes_for(QpAttributes& attributes, AddressVector& vector) const {
  const QpState to = attributes.state;
  const QpType type = space == PortSpace::udp ? QpType::ud : QpType::rc;
  if (to < QpState::init || to > QpState::rts)
    return refuse({problem::out_of_range,
                   {.parameter = parameter<"qp_state">,
                    .given = raw(to),
                    .limit = raw(QpState::rts),
                    .size = raw(QpState::init)}});
  if (local_.ip == 0 || (to != QpState::init && theirs_.type == 0))
    return refuse({problem::cm_wrong_state});
  const ConnectionParameters& peer = theirs_.parameters;
  const bool may_be_read = is_active_ ? peer.initiator_depth != 0 : ours_.responder_resources != 0;
  const std::uint32_t reading = may_be_read ? access::remote_read | access::remote_atomic : 0;
  const auto step = transition(type, static_cast<QpState>(raw(to) - 1), to).value_or(Transition());
  attributes = {
      .mask = attribute::state | step.required,
      .state = to,
      .access = state_ < CmState::request_sent ? 0 : access::remote_write | reading,
      .port = limit::port,
      .qkey = 0x0123'4567,
      .path_mtu = mtu_code(),
      .timeout = ack_timeout.value_or(is_active_ ? usual_ack_timeout : theirs_.ack_timeout),
      .retry_count = std::min<std::uint8_t>(is_active_ ? ours_.retry_count : peer.retry_count, 7),
      .rnr_retry = *peer.rnr_retry,
      .rq_psn = first_psn(number),
      .max_reads = *peer.responder_resources,
      .sq_psn = theirs_.psn,
      .max_peer_reads = *peer.initiator_depth,
      .dest_qpn = *peer.qpn};
  vector = AddressVector::to(address_of(remote_.ip));
  return 0;
}

void CmId::on_timer() {
  if (state_ == CmState::closed) {
    raise(CmEvent::timewait_exit);
  } else if (retries_left_-- != 0) {
    send(repeated_);
    timer_->wake_at(tracer().now + roce::ack_timeout(CmMessage::response_timeout));
  } else if (state_ == CmState::disconnect_sent) {
    close();
    raise(CmEvent::disconnected, -ETIMEDOUT);
  } else {
    enter(CmState::closed);
    raise(CmEvent::unreachable, -ETIMEDOUT);
  }
}

void CmId::on_reply(const CmMessage& reply) {
  if (state_ == CmState::established) send(message(roce::cm::ready));
  if (state_ == CmState::reply_received) send(message(roce::cm::receipt));
  if (state_ != CmState::request_sent) return;
  theirs_ = reply;
  enter(CmState::reply_received);
  raise(CmEvent::connect_response, 0, reply);
}

void CmId::on_disconnect(const CmMessage& request) {
  if (state_ == CmState::closed) send(request.answer(roce::cm::disconnect_reply));
  if (state_ != CmState::established && state_ != CmState::reply_sent &&
      state_ != CmState::disconnect_sent)
    return;
  // The DREP follows when the caller disconnects too, or destroys the identifier.
  theirs_.transaction = request.transaction;
  enter(CmState::disconnect_received);
  raise(CmEvent::disconnected);
}

void CmId::on_message(const CmMessage& message) {
  namespace cm = roce::cm;
  const bool is_connecting = state_ >= CmState::request_sent && state_ < CmState::established;
  if (message.type == cm::request) {
    if (state_ == CmState::request_received) send(this->message(cm::receipt));
    if (state_ == CmState::reply_sent || repeated_.type == cm::reject) send(repeated_);
  } else if (message.type == cm::receipt) {
    // The peer's program has the message, and may take as long as it likes.
    if (is_connecting) timer_->cancel();
  } else if (message.type == cm::reply) {
    on_reply(message);
  } else if (message.type == cm::ready) {
    if (state_ == CmState::reply_sent) note_traffic();
  } else if (message.type == cm::reject && (is_connecting || state_ == CmState::established)) {
    enter(CmState::closed);
    raise(CmEvent::rejected, static_cast<int>(message.reason), message);
  } else if (message.type == cm::disconnect_request) {
    on_disconnect(message);
  } else if (message.type == cm::disconnect_reply && state_ == CmState::disconnect_sent) {
    close();
    raise(CmEvent::disconnected);
  }
}

void CmId::dismantle() {
  for (const Notice& notice : channel_->withdraw(*this))
    if (notice.newcomer && !notice.newcomer->destroyed) notice.newcomer->destroy();
  if (state_ == CmState::request_sent)
    send_rejection(reject_reason::timeout, {});
  else if (state_ > CmState::request_sent && state_ < CmState::established)
    send_rejection(reject_reason::consumer, {});
  else if (state_ >= CmState::established)
    disconnect();
  timer_.reset();
  adapter.connection_manager->forget(*this);
  VerbsObject::dismantle();
}

}  // namespace fabscope::verbs
