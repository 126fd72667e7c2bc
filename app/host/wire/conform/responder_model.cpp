#include "app/host/wire/conform/responder_model.h"

#include <fmt/format.h>

namespace fabscope::conform {

namespace aeth = roce::aeth;

void ResponderModel::send(std::uint32_t at) {
  const Message& message = message_at(messages_, at);
  link_.send(connection_.qpn, message.packet_at(at, connection_, peer_.settings.mtu));
  if (at < expected_) {
    owe_answer(message, at, true);
    return;
  }
  if (at > expected_) {
    if (std::exchange(has_asked_, true)) return;
    if (is_not_ready_)
      optional_naks_.insert(expected_);
    else
      owed_.push_back({Owed::Kind::sequence_nak, expected_});
    return;
  }
  has_asked_ = false;
  const Work& work = message.work;
  const bool takes_receive = peer_.agent() != nullptr && work.uses_receive() &&
                             at == (work.is_send() ? message.first : message.end - 1);
  is_not_ready_ = takes_receive && receive_count_ == 0;
  if (is_not_ready_) {
    owed_.push_back({Owed::Kind::rnr_nak, at});
    return;
  }
  if (takes_receive) --receive_count_;
  if (work.awaits_data()) remembered_ = &message;
  expected_ = work.awaits_data() ? message.end : at + 1;
  owe_answer(message, at, false);
}

void ResponderModel::owe_answer(const Message& message, std::uint32_t at, bool is_duplicate) {
  if (message.work.is_atomic())
    owed_.push_back({Owed::Kind::atomic, at});
  else if (message.work.awaits_data())
    for (std::uint32_t part = at; part < message.end; ++part)
      owed_.push_back({Owed::Kind::read, part, at});
  else if (message.packet_at(at, connection_, peer_.settings.mtu).ack_request)
    owed_.push_back({is_duplicate ? Owed::Kind::duplicate_ack : Owed::Kind::ack, at});
}

std::string ResponderModel::text_of(const Owed& owed) const {
  constexpr std::array<std::string_view, 6> kinds{"an ACK",          "an ACK of the duplicate",
                                                  "a sequence NAK",  "an RNR NAK",
                                                  "a READ response", "an atomic acknowledgement"};
  return fmt::format("{} with PSN {}", kinds[raw(owed.kind)],
                     (connection_.first_psn + owed.at).value());
}

void ResponderModel::settle() {
  for (Time deadline = link_.now() + peer_.settings.patience; !owed_.empty();) {
    const auto frame = link_.receive(connection_.own_qpn, deadline);
    if (!frame)
      throw Breach("{} is due, but does not come within {}{}", text_of(owed_.front()),
                   format_duration(peer_.settings.patience), link_.strays());
    const std::size_t count = owed_.size();
    judge(frame->packet());
    if (owed_.size() != count) deadline = link_.now() + peer_.settings.patience;
  }
}

void ResponderModel::listen() {
  settle();
  const Time deadline = link_.now() + peer_.settings.quiet_time();
  while (const auto frame = link_.receive(connection_.own_qpn, deadline)) judge(frame->packet());
}

void ResponderModel::await_refusal(std::uint32_t end, std::span<const std::uint8_t> syndromes) {
  const std::string wanted = fmt::format("NAK {:#x}", fmt::join(syndromes, " or "));
  const Time deadline = link_.now() + peer_.settings.patience;
  while (const auto frame = link_.receive(connection_.own_qpn, deadline)) {
    const roce::Incoming packet = frame->packet();
    const std::int64_t at = packet.psn - connection_.first_psn;
    const bool is_acknowledge = packet.opcode == roce::opcode::acknowledge;
    if (is_acknowledge && packet.syndrome() <= aeth::ack && at + 1 < end) continue;
    if (!is_acknowledge || std::ranges::count(syndromes, packet.syndrome()) == 0)
      throw Breach("{} comes where {} is due", describe(packet), wanted);
    if (std::cmp_less(at, expected_) || std::cmp_greater_equal(at, end))
      throw Breach("{} names no packet of the request that it refuses", describe(packet));
    return;
  }
  throw Breach("{} is due, but does not come within {}", wanted,
               format_duration(peer_.settings.patience));
}

void ResponderModel::judge(const roce::Incoming& packet) {
  if (!packet.info.is_response() || roce::service_of(packet.opcode) != roce::Service::rc)
    throw Breach("{} is no response of a reliable connection", describe(packet));
  const std::int64_t at = packet.psn - connection_.first_psn;
  const std::uint32_t syndrome = packet.syndrome();
  const bool is_acknowledge = packet.opcode == roce::opcode::acknowledge;
  if (is_acknowledge && syndrome <= aeth::ack) {
    judge_ack(packet, at);
    return;
  }
  const bool is_rnr = syndrome >= aeth::rnr_nak && syndrome < aeth::reserved;
  if (is_rnr && peer_.agent() == nullptr)
    throw InputError("the peer has no receive posted; without --setup it has to see to that");
  if (syndrome == aeth::sequence_nak && optional_naks_.extract(static_cast<std::uint32_t>(at)))
    return;
  // Any response stands for the ACKs of all before it.
  while (!owed_.empty() && owed_.front().kind == Owed::Kind::ack &&
         std::cmp_less(owed_.front().at, at))
    owed_.pop_front();
  std::optional<Owed::Kind> kind;
  if (is_acknowledge && is_rnr) kind = Owed::Kind::rnr_nak;
  if (is_acknowledge && syndrome == aeth::sequence_nak) kind = Owed::Kind::sequence_nak;
  if (!is_acknowledge && syndrome <= aeth::ack)
    kind = packet.info.verb == roce::Verb::read_response ? Owed::Kind::read : Owed::Kind::atomic;
  if (owed_.empty()) throw Breach("{} comes when nothing is due", describe(packet));
  const Owed owed = owed_.front();
  if (kind != owed.kind || std::cmp_not_equal(at, owed.at))
    throw Breach("{} comes where {} is due", describe(packet), text_of(owed));
  owed_.pop_front();
  if (is_rnr && syndrome != (aeth::rnr_nak | Connection::rnr_timer_code))
    throw Breach("{} has the timer code {}, and not the {} that was set", describe(packet),
                 syndrome - aeth::rnr_nak, Connection::rnr_timer_code);
  if (kind == Owed::Kind::read) check_read(packet, owed);
  if (kind == Owed::Kind::atomic) check_atomic(packet, owed);
  // Stacks differ over whether a response's own request counts yet.
  check_msn(packet, at);
}

void ResponderModel::judge_ack(const roce::Incoming& packet, std::int64_t at) {
  // A responder may acknowledge unasked, and one ACK may stand for several.
  if (std::cmp_greater_equal(at, expected_))
    throw Breach("{} acknowledges what has not arrived in order: PSN {} is next", describe(packet),
                 (connection_.first_psn + expected_).value());
  if (packet.payload_size != 0) throw Breach("{} has a payload", describe(packet));
  while (!owed_.empty() && owed_.front().kind <= Owed::Kind::duplicate_ack &&
         std::cmp_less_equal(owed_.front().at, at))
    owed_.pop_front();
  check_msn(packet, at + 1);
}

void ResponderModel::check_msn(const roce::Incoming& packet, std::int64_t acknowledged_end) {
  if (packet.aeth.empty() || !connection_.is_fresh) return;
  const auto count_before = [&](std::int64_t end) {
    return std::ranges::count_if(
        messages_, [&](const Message& it) { return std::cmp_less_equal(it.end, end); });
  };
  const std::int64_t msn = aeth::msn.get32(packet.aeth);
  const std::int64_t least = count_before(acknowledged_end);
  const std::int64_t most = count_before(expected_);
  if (msn < least || msn > most)
    throw Breach("{} has MSN {}, but {} {} finished", describe(packet), msn,
                 counted(static_cast<std::uint64_t>(msn < least ? least : most), "message"),
                 (msn < least ? least : most) == 1 ? "has" : "have");
}

void ResponderModel::check_read(const roce::Incoming& packet, const Owed& owed) {
  const Message& read = message_at(messages_, owed.at);
  const std::uint32_t mtu = peer_.settings.mtu;
  const std::uint32_t done = (owed.at - read.first) * mtu;
  const std::uint8_t opcode = response_opcode(owed.at, owed.asked_from, read.end);
  const std::uint32_t size = std::min(mtu, read.work.size - done);
  // Stacks differ over whether the answer to a READ of the rest begins anew, or goes on.
  const bool goes_on = packet.opcode == response_opcode(owed.at, read.first, read.end);
  if ((packet.opcode != opcode && !goes_on) || packet.payload_size != size)
    throw Breach("{} and {} comes where {} with {} is due", describe(packet),
                 counted(packet.payload_size, "byte"), roce::opcode_name(opcode), size);
  auto& known = read_bytes_[read.first];
  known.resize(read.work.size);
  for (std::size_t index = done; const std::uint8_t byte : packet.payload) {
    if (const std::uint8_t due = known[index].value_or(byte); due != byte)
      throw Breach("{} has {:#04x} for byte {} of the READ, where memory should have {:#04x}",
                   describe(packet), byte, index, due);
    known[index++] = byte;
  }
}

void ResponderModel::check_atomic(const roce::Incoming& packet, const Owed& owed) {
  const std::uint64_t original = read_big_endian(packet.atomic_ack);
  const auto [first, is_new] = originals_.try_emplace(owed.at, original);
  if (first->second != original)
    throw Breach("{} gives {:#x} for a duplicate, but gave {:#x} at first", describe(packet),
                 original, first->second);
  if (!is_new) return;
  if (word_ && original != *word_)
    throw Breach("{} gives {:#x}, but the atomics before it have left {:#x}", describe(packet),
                 original, *word_);
  Bytes initial(roce::atomic_size);
  for (std::size_t index = 0; index < initial.size(); ++index)
    initial[index] = initial_byte(Message::word_offset + index);
  // Stacks differ over the order of its bytes in memory.
  if (!word_ && peer_.agent() != nullptr && original != read_big_endian(initial) &&
      original != read_little_endian(initial))
    throw Breach("{} gives {:#x}, but memory has the bytes {}", describe(packet), original,
                 to_hex(initial));
  word_ = after_atomic(message_at(messages_, owed.at).request, original);
}

}  // namespace fabscope::conform
