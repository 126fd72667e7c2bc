#include "core/transports/roce/responder.h"

namespace fabscope::roce {

void Responder::on_request(const Packet& packet) {
  const std::int32_t ahead = packet.psn - expected_;
  if (ahead > 0) {
    if (!std::exchange(nak_sent_, true)) respond(expected_, aeth::sequence_nak);
    return;
  }
  if (ahead < 0) {
    if (packet.ack_requested()) respond(expected_ + -1, aeth::ack);
    return;
  }
  nak_sent_ = false;
  if (!is_valid_next(packet)) {
    refuse(aeth::invalid_request_nak);
    return;
  }
  if (!message_ && !begin_message()) return;
  if (message_) execute(packet, *message_);
}

bool Responder::is_valid_next(const Packet& packet) const {
  const std::uint32_t mtu = channel_.path.mtu;
  return packet.info.verb == Verb::send && packet.info.extensions == 0 &&
         packet.info.starts_message() != message_.has_value() &&
         (packet.info.ends_message() ? packet.payload_size <= mtu : packet.payload_size == mtu);
}

bool Responder::begin_message() {
  const WorkQueues::Receive receive = channel_.queues.fetch_receive();
  if (receive.outcome == WorkQueues::Fetch::empty)
    respond(expected_, aeth::rnr_nak | channel_.path.rnr_timer_code);
  else if (receive.outcome == WorkQueues::Fetch::failed)
    refuse(aeth::operational_nak, Status::local_protection);
  else
    message_ = Message{receive.capacity};
  return message_.has_value();
}

void Responder::execute(const Packet& packet, Message& message) {
  if (packet.payload_size > message.capacity - message.size) {
    refuse(aeth::invalid_request_nak, Status::local_length);
    return;
  }
  if (!packet.payload.empty()) channel_.queues.store(message.size, packet.payload);
  message.size += packet.payload_size;
  message.checksum = crc32(packet.payload, message.checksum);
  expected_ = expected_ + 1;
  const bool finished = packet.info.ends_message();
  if (finished)
    channel_.tracer().emit(channel_.subject.in(transport_name),
                           {.action = Action::delivered,
                            .name = request_event::name,
                            .shape = request_event::shape,
                            .values = {++message_count_, message.size, message.checksum}});
  if (packet.ack_requested()) respond(packet.psn, aeth::ack);
  if (!finished) return;
  const std::size_t size = message.size;
  message_.reset();
  channel_.queues.receive_done(Status::success, size);
}

void Responder::respond(Psn psn, std::uint32_t syndrome) {
  channel_.port.send(channel_.path, {.opcode = opcode::acknowledge,
                                     .psn = psn,
                                     .syndrome = static_cast<std::uint8_t>(syndrome),
                                     .msn = Psn(message_count_)});
}

void Responder::refuse(std::uint8_t syndrome, std::optional<Status> status) {
  respond(expected_, syndrome);
  if (status) channel_.queues.receive_done(*status, 0);
  channel_.fail();
}

}  // namespace fabscope::roce
