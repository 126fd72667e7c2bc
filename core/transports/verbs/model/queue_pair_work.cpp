// What the protocol engine asks of a queue pair: its requests, its memory and its completions.

#include "core/transports/verbs/model/queue_pair.h"

namespace fabscope::verbs {
namespace {

/// By Opcode.
constexpr std::array wire_opcodes{roce::opcode::write_only,   roce::opcode::write_only_imm,
                                  roce::opcode::send_only,    roce::opcode::send_only_imm,
                                  roce::opcode::read_request, roce::opcode::compare_swap,
                                  roce::opcode::fetch_add};

}  // namespace

bool QueuePair::may_use(const ProtectionDomain& domain, std::uint64_t id, const Sge& range,
                        std::uint32_t rights) {
  std::optional<Violation> violation = domain.check(range, rights, problem::local_key);
  if (!violation) return true;
  violation->values.id = id;
  refuse(*violation);
  return false;
}

std::optional<Violation> QueuePair::check_length(const Send& send) const {
  const std::uint64_t length = total_length(send.sges);
  const bool is_atomic = send.request.opcode > Opcode::read;
  const std::uint64_t least = is_atomic ? roce::atomic_size : 0;
  const std::uint64_t most =
      setup.type == QpType::ud ? roce::mtu_from_code(adapter.mtu_code) : limit::message_size;
  if (length >= least && length <= most) return std::nullopt;
  return Violation{problem::bad_length,
                   {.given = length, .limit = most, .id = send.request.id, .size = least}};
}

void QueuePair::check_unchanged(const Send& send, ByteView payload) {
  if (!send.checksums) return;
  Checksums now;
  for (ByteView rest = payload; const Sge& sge : send.sges)
    if (sge.length != 0)
      now.add(std::exchange(rest, rest.subspan(sge.length)).first(sge.length), crc32);
  if (now.whole == send.checksums->whole) return;
  const bool is_marker = send.request.opcode == Opcode::write &&
                         payload.size() > Checksums::marker_size &&
                         now.before_marker == send.checksums->before_marker;
  refuse({is_marker ? problem::marker_changed : problem::buffer_changed,
          {.id = send.request.id, .address = send.sges.front().address, .size = payload.size()}});
}

bool QueuePair::gather(const Send& send, Bytes& payload) {
  const std::uint64_t id = send.request.id;
  if (!std::ranges::all_of(send.sges,
                           [&](const Sge& it) { return may_use(*setup.domain, id, it, 0); }))
    return false;
  payload.resize(total_length(send.sges));
  bool is_programs_work = false;
  for (MutableBytes rest = payload; const Sge& sge : send.sges) {
    if (sge.length == 0) continue;
    const Region& region = *adapter.regions.at(sge.key);
    if (!adapter.node.bus.dma_read(region.place_of(sge.address), rest.first(sge.length)))
      return false;
    rest = rest.subspan(sge.length);
    is_programs_work |= !region.take_program_change || region.take_program_change();
  }
  // The adapter itself may have written there, as for a READ before a fenced SEND.
  if (is_programs_work && send.landing_count == adapter.landing_count)
    check_unchanged(send, payload);
  return true;
}

bool QueuePair::scatter(const ProtectionDomain& domain, std::uint64_t id, std::span<const Sge> sges,
                        std::size_t offset, ByteView bytes) {
  ++adapter.landing_count;
  for (const Sge& sge : sges) {
    const std::size_t skipped = std::min<std::size_t>(offset, sge.length);
    const ByteView part = bytes.first(std::min(bytes.size(), sge.length - skipped));
    offset -= skipped;
    bytes = bytes.subspan(part.size());
    if (part.empty()) continue;
    if (!may_use(domain, id, sge, access::local_write) ||
        !adapter.node.bus.dma_write(adapter.regions.at(sge.key)->place_of(sge.address + skipped),
                                    part))
      return false;
  }
  return true;
}

/// A real receiver reposts while the wire is busy. One that has fallen behind gets that time here,
/// and only then an RNR NAK. One that has never posted gets none, since that is a mistake.
bool QueuePair::waits_for_receiver(const Send& send) {
  constexpr Time patience = std::chrono::milliseconds(100);
  if (!adapter.has_slow_callers || setup.type != QpType::rc || !uses_receive(send.request.opcode))
    return false;
  QueuePair* other = peer();
  ReceiveQueue* queue =
      other == nullptr || other->state() == QpState::error ? nullptr : &other->receives();
  if (queue == nullptr || !queue->has_had_any || queue->waiting.size() > receive_user_count_) {
    if (patience_) patience_->cancel();
    is_out_of_patience_ = false;
    return false;
  }
  if (is_out_of_patience_) return false;
  queue->senders_to_wake[subject.id] = [self = weak_from_this()] {
    if (const ResourcePtr pair = self.lock()) static_cast<QueuePair&>(*pair).ring_doorbell();
  };
  if (!patience_)
    patience_ = std::make_unique<Timer>(
        adapter.machine.scheduler, fmt::format("{} qp-{:#x} patience", adapter.name, raw(number)),
        adapter.port.placement, [this] {
          is_out_of_patience_ = true;
          engine_->kick();
        });
  if (!patience_->pending()) patience_->wake_at(tracer().now + patience);
  return true;
}

roce::WorkQueues::Fetch QueuePair::fetch_send(Bytes& payload) {
  if (state() != QpState::rts || fetched_count_ == sends_.size()) return Fetch::empty;
  Send& send = sends_[fetched_count_];
  if (send.start_hold.is_on()) return Fetch::empty;
  const bool reads = takes_answer(send.request.opcode);
  if (reading_count_ != 0 && (send.request.has_flag(send_flag::fence) ||
                              (reads && reading_count_ >= attributes_.max_reads)))
    return Fetch::empty;
  if (waits_for_receiver(send)) return Fetch::empty;
  ++fetched_count_;
  if (uses_receive(send.request.opcode)) ++receive_user_count_;
  if (reads) ++reading_count_;
  if (const auto violation = check_length(send)) {
    refuse(*violation);
    send.failure = Status::local_length;
    return Fetch::failed;
  }
  if (send.request.is_inline()) {
    payload = std::move(send.inline_data);
    payload.resize(total_length(send.sges));
  } else if (!reads && !gather(send, payload)) {
    return Fetch::failed;
  }
  return Fetch::ready;
}

roce::WorkRequest QueuePair::fetched_request() const {
  const Send& send = sends_[fetched_count_ - 1];
  const SendRequest& request = send.request;
  const Opcode opcode = request.opcode;
  roce::WorkRequest work{.opcode = wire_opcodes[raw(opcode)],
                         .immediate = request.immediate,
                         .solicited = request.has_flag(send_flag::solicited),
                         .destination = send.destination};
  if (work.verb() != roce::Verb::send)
    work.target = {request.remote_address, request.remote_key,
                   static_cast<std::uint32_t>(total_length(send.sges))};
  if (work.verb() == roce::Verb::atomic) work.target.length = roce::atomic_size;
  if (opcode == Opcode::fetch_add) work.operands = {.swap_or_add = request.compare_add};
  if (opcode == Opcode::compare_swap) work.operands = {request.swap, request.compare_add};
  return work;
}

bool QueuePair::store_response(std::size_t offset, ByteView bytes) {
  const Send& send = sends_.front();
  return scatter(*setup.domain, send.request.id, send.sges, offset, bytes);
}

void QueuePair::send_done(Status status) {
  const Send send = std::move(sends_.front());
  sends_.pop_front();
  if (sends_.empty()) adapter.senders.erase(subject.id);
  if (fetched_count_ != 0) {
    --fetched_count_;
    if (uses_receive(send.request.opcode)) --receive_user_count_;
    if (takes_answer(send.request.opcode)) --reading_count_;
  }
  ++silent_count_;
  if (status == Status::local_protection) status = send.failure.value_or(status);
  if (status != Status::success || send.is_signalled())
    completions_.emplace_back(
        Completion{.id = send.request.id,
                   .status = status,
                   .opcode = wc::opcode_of_request[raw(*send.request.opcode)],
                   .length = static_cast<std::uint32_t>(total_length(send.sges)),
                   .qpn = number,
                   .freed = std::exchange(silent_count_, 0)},
        send.completion_hold);
  deliver_completions(status != Status::success);
  note_drained();
}

void QueuePair::deliver_completions(bool ignores_holds) {
  for (; !completions_.empty() && (ignores_holds || !completions_.front().second.is_on());
       completions_.pop_front())
    setup.send_cq->add(completions_.front().first, send_ring_, subject.id, false);
}

void QueuePair::note_traffic() {
  if (!std::exchange(has_had_traffic_, true) && state() == QpState::rtr && setup.type != QpType::ud)
    context->raise(AsyncEvent::established, this);
}

roce::WorkQueues::Receive QueuePair::fetch_receive() {
  note_traffic();
  if (state() != QpState::error && !receive_ && std::exchange(is_unready_, false)) return {};
  if (std::deque<ReceiveRequest>& waiting = receives().waiting; !receive_ && !waiting.empty()) {
    receive_ = std::move(waiting.front());
    waiting.pop_front();
    if (setup.srq) setup.srq->note_taken();
  }
  return receive_ ? Receive{Fetch::ready, total_length(receive_->sges)} : Receive();
}

bool QueuePair::store(std::size_t offset, ByteView bytes) {
  return receive_ && scatter(setup.srq ? *setup.srq->domain : *setup.domain, receive_->id,
                             receive_->sges, offset, bytes);
}

void QueuePair::complete_receive(Completion completion, bool is_solicited) {
  const std::optional<ReceiveRequest> request = std::exchange(receive_, std::nullopt);
  if (!request) return;
  completion.id = request->id;
  completion.qpn = number;
  completion.freed = 1;
  setup.receive_cq->add(completion, receives().ring, subject.id, is_solicited);
}

void QueuePair::receive_done(Status status, std::size_t /*size*/) {
  if (status == Status::local_length && receive_)
    refuse({setup.type == QpType::ud ? problem::no_room_for_grh : problem::too_short,
            {.limit = total_length(receive_->sges), .id = receive_->id}});
  complete_receive({.status = status, .opcode = wc::receive}, false);
}

void QueuePair::arrived(const roce::Arrival& message) {
  Completion completion{
      .opcode = message.verb == roce::Verb::send ? wc::receive : wc::receive_of_write,
      .length = static_cast<std::uint32_t>(message.size),
      .flags = message.immediate ? wc::has_immediate : 0,
      .immediate = message.immediate.value_or(0),
      .source_qpn = *attributes_.dest_qpn};
  if (setup.type == QpType::ud) {
    completion.flags = completion.flags | wc::has_grh;
    completion.source_qpn = message.source;
    // As mlx5 does, which UCX relies on: the service level tells the network header's type.
    completion.service_level = message.is_over_ipv4 ? 2 : 1;
  }
  complete_receive(completion, message.solicited);
}

std::optional<BusAddress> QueuePair::admit(const roce::Target& target, std::uint32_t right) {
  note_traffic();
  const Sge range{.address = target.address, .length = target.length, .key = target.key};
  if ((attributes_.access & right) == 0) {
    refuse({problem::qp_forbids, {.given = right}});
  } else if (right != access::remote_write && attributes_.max_peer_reads == 0) {
    refuse({problem::no_resources});
  } else if (const auto violation = setup.domain->check(range, right, problem::remote_key)) {
    refuse(*violation);
  } else {
    if (right != access::remote_read) ++adapter.landing_count;
    return target.length == 0 ? BusAddress::none
                              : adapter.regions.at(target.key)->place_of(target.address);
  }
  return std::nullopt;
}

void QueuePair::refused(std::uint8_t syndrome) {
  AsyncEvent event = AsyncEvent::qp_fatal;
  if (syndrome == roce::aeth::access_nak) event = AsyncEvent::qp_access_error;
  if (syndrome == roce::aeth::invalid_request_nak) event = AsyncEvent::qp_request_error;
  context->raise(event, this);
}

void QueuePair::failed() {
  attributes_.state = QpState::error;
  deliver_completions(true);
  while (!sends_.empty()) send_done(Status::flushed);
  receive_done(Status::flushed, 0);
  if (setup.srq) context->raise(AsyncEvent::last_wqe, this);
  while (!own_receives_.waiting.empty()) {
    fetch_receive();
    receive_done(Status::flushed, 0);
  }
}

}  // namespace fabscope::verbs
