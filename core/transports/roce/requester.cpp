#include "core/transports/roce/requester.h"

#include <fmt/core.h>

namespace fabscope::roce {
namespace {

Status status_for_nak(std::uint32_t syndrome) {
  if (syndrome == aeth::invalid_request_nak) return Status::remote_invalid_request;
  return syndrome == aeth::access_nak ? Status::remote_access : Status::remote_operation;
}

}  // namespace

Requester::Requester(Channel& channel, Psn first)
    : channel_(channel),
      window_(create_ring(channel.tracer(), channel.subject.in(transport_name), "psn",
                          {window_size, Psn::modulus, first.value()})),
      sent_(window_, Action::produced, "next", first.value()),
      acknowledged_(window_, Action::consumed, "unacked", first.value()),
      cursor_(first),
      timer_(channel.scheduler(),
             fmt::format("{} qp-{:#x} timer", channel.port.node.name, raw(channel.path.qpn)),
             channel.port.placement, [this] { on_timer(); }) {}

void Requester::pump() {
  while (!stopped_ && !waiting_for_receiver_ && cursor_ - oldest() < window_size) {
    if ((requests_.empty() || cursor_ == requests_.back().end) && !fetch()) break;
    transmit(std::exchange(cursor_, cursor_ + 1));
  }
  // Completions keep their order, so a request that could not be read waits for those before it.
  if (!stopped_ && fetch_failed_ && requests_.empty()) abort(Status::local_protection);
}

bool Requester::fetch() {
  if (fetch_failed_) return false;
  Bytes payload;
  const WorkQueues::Fetch outcome = channel_.queues.fetch_send(payload);
  if (outcome == WorkQueues::Fetch::empty) return false;
  ++fetched_count_;
  fetch_failed_ = outcome == WorkQueues::Fetch::failed;
  if (fetch_failed_) return false;
  channel_.tracer().emit(channel_.subject.in(transport_name),
                         {.action = Action::sent,
                          .name = request_event::name,
                          .shape = request_event::shape,
                          .values = {fetched_count_, payload.size(), crc32(payload)}});
  const Psn end = cursor_ + packets_for(payload.size(), channel_.path.mtu);
  requests_.push_back({std::move(payload), cursor_, end});
  return true;
}

void Requester::transmit(Psn psn) {
  const Request& request = *std::ranges::partition_point(
      requests_, [&](const Request& it) { return it.end - psn <= 0; });
  const std::int32_t index = psn - request.first;
  const bool last = psn + 1 == request.end;
  const ByteView rest =
      ByteView(request.payload).subspan(static_cast<std::size_t>(index) * channel_.path.mtu);
  Outgoing packet{.psn = psn,
                  .ack_request = last || (index + 1) % ack_request_interval == 0,
                  .payload = last ? rest : rest.first(channel_.path.mtu)};
  if (index == 0)
    packet.opcode = last ? opcode::send_only : opcode::send_first;
  else
    packet.opcode = last ? opcode::send_last : opcode::send_middle;
  if (psn == next()) sent_.move_to(channel_.tracer(), (psn + 1).value());
  channel_.port.send(channel_.path, packet);
  if (!timer_.pending()) restart_timer();
}

void Requester::restart_timer() {
  const Time timeout = ack_timeout(channel_.path.timeout_code);
  if (oldest() == next() || timeout == Time::zero())
    timer_.cancel();
  else
    timer_.wake_at(channel_.tracer().now + timeout);
}

void Requester::on_response(const Packet& packet) {
  const bool outstanding = packet.psn - oldest() >= 0 && packet.psn - next() < 0;
  if (stopped_ || packet.info.verb != Verb::acknowledge || !outstanding) return;
  const std::uint32_t syndrome = packet.syndrome();
  if (syndrome >= aeth::reserved && syndrome < aeth::sequence_nak) return;
  // A NAK acknowledges all that came before the packet that it names.
  acknowledge_before(syndrome <= aeth::ack ? packet.psn + 1 : packet.psn);
  if (syndrome > aeth::sequence_nak)
    abort(status_for_nak(syndrome));
  else if (syndrome == aeth::sequence_nak && !resending_ && !waiting_for_receiver_)
    retry();
  else if (syndrome >= aeth::rnr_nak && syndrome < aeth::reserved)
    wait_for_receiver(syndrome);
  pump();
}

void Requester::acknowledge_before(Psn end) {
  if (end == oldest()) return;
  acknowledged_.move_to(channel_.tracer(), end.value());
  if (cursor_ - end < 0) cursor_ = end;
  retries_used_ = 0;
  rnr_retries_used_ = 0;
  resending_ = false;
  if (std::exchange(waiting_for_receiver_, false)) channel_.tracer().set_state(window_, "open");
  channel_.scheduler().note_progress();
  restart_timer();
  while (!requests_.empty() && requests_.front().end - end <= 0) {
    requests_.pop_front();
    complete(Status::success);
  }
}

void Requester::complete(Status status) {
  channel_.tracer().emit(channel_.subject.in(transport_name),
                         {.action = Action::delivered,
                          .name = completion_event::name,
                          .shape = completion_event::shape,
                          .values = {++completed_count_, raw(status)}});
  channel_.queues.send_done(status);
}

void Requester::retry() {
  if (retries_used_++ == channel_.path.retry_count) {
    abort(Status::retry_exceeded);
    return;
  }
  resending_ = true;
  cursor_ = oldest();
  restart_timer();
}

void Requester::wait_for_receiver(std::uint32_t timer_code) {
  const bool unlimited = channel_.path.rnr_retry == unlimited_rnr_retry;
  Time until = channel_.tracer().now + rnr_delay(timer_code);
  if (waiting_for_receiver_) {
    until = std::max(until, timer_.due());
  } else if (!unlimited && rnr_retries_used_++ == channel_.path.rnr_retry) {
    abort(Status::rnr_retry_exceeded);
    return;
  } else {
    channel_.tracer().halt(window_, "rnr-wait");
  }
  waiting_for_receiver_ = true;
  cursor_ = oldest();
  timer_.wake_at(until, unlimited ? Urgency::poll : Urgency::work);
}

void Requester::on_timer() {
  if (std::exchange(waiting_for_receiver_, false)) {
    channel_.tracer().set_state(window_, "open");
  } else {
    channel_.tracer().set_state(window_, "timed-out");
    retry();
  }
  pump();
}

void Requester::abort(Status status) {
  complete(status);
  channel_.fail();
}

void Requester::flush() {
  stopped_ = true;
  timer_.cancel();
  requests_.clear();
  while (completed_count_ < fetched_count_) complete(Status::flushed);
}

}  // namespace fabscope::roce
