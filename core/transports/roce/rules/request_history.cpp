#include "core/transports/roce/rules/request_history.h"

#include <ranges>

#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {
namespace {

bool is_opaque(const Packet& packet) {
  return packet.is_damaged() || packet.form != Packet::Form::sound;
}

void note_transmission(RequestHistory::Sent& sent, const ObservedPacket& seen) {
  sent.time = seen.time;
  sent.latest_header_crc = seen.packet.header_crc;
  sent.latest_icrc = seen.packet.computed_icrc;
  sent.file = static_cast<std::uint32_t>(seen.evidence.file);
  sent.damaged = seen.packet.is_damaged();
}

}  // namespace

void RequestHistory::learn_mtu(const Packet& packet) {
  if (endpoint_.path.mtu == 0 && !packet.info.ends_message() && !packet.is_damaged() &&
      std::ranges::find(mtu_sizes, packet.payload_size) != mtu_sizes.end())
    endpoint_.path.mtu = static_cast<std::uint32_t>(packet.payload_size);
}

RequestHistory::Sent RequestHistory::record_of(const ObservedPacket& seen) const {
  const Packet& packet = seen.packet;
  Sent sent{.psn = packet.psn,
            .end = packet.psn + 1,
            .size = static_cast<std::uint32_t>(packet.payload_size),
            .header_crc = packet.header_crc,
            .payload_crc = packet.payload_crc,
            .opcode = packet.opcode,
            .opaque = is_opaque(packet),
            .whole = packet.icrc != Crc::unchecked,
            .has_target = !packet.reth.empty(),
            .asks_ack = packet.ack_requested()};
  note_transmission(sent, seen);
  if (sent.has_target) {
    sent.address = reth::address.get(packet.reth);
    sent.target_checksum = crc32(packet.reth);
    sent.key = reth::key.get32(packet.reth);
    sent.length = packet.info.verb == Verb::atomic ? atomic_size : reth::length.get32(packet.reth);
  }
  const std::uint32_t mtu = endpoint_.path.mtu == 0 ? mtu_sizes.back() : endpoint_.path.mtu;
  if (packet.info.verb == Verb::read && !sent.opaque)
    sent.end = packet.psn + packets_for(sent.length, mtu);
  return sent;
}

Psn RequestHistory::add(const ObservedPacket& seen, bool in_sequence) {
  const Packet& packet = seen.packet;
  Sent sent = record_of(seen);
  // An ACK may have taken the stream past packets that were not seen.
  in_sequence = in_sequence && !sent_.empty() && !sent_.back().opaque &&
                sent_.back().end == sent.psn && !sent_.back().guessed;
  if (!sent.opaque) check_segmentation(seen, in_sequence);
  if (!sent.has_target && in_sequence && !packet.info.starts_message()) {
    const Sent& previous = sent_.back();
    sent.has_target = previous.has_target;
    std::tie(sent.address, sent.key, sent.length) =
        std::tie(previous.address, previous.key, previous.length);
  }
  read_unsettled_ = packet.info.verb == Verb::read && !sent.opaque && endpoint_.path.mtu == 0;
  any_awaits_data_ = any_awaits_data_ || awaits_data(packet.info.verb);
  any_asks_ack_ = any_asks_ack_ || sent.asks_ack;
  if (sent_.size() >= capacity) sent_.pop_front();
  // PSNs can be ordered only within half their range.
  const bool leaps = !in_sequence || sent.end - sent.psn != 1;
  while (leaps && !sent_.empty() && sent.end + capacity - sent_.front().psn <= 0) sent_.pop_front();
  sent_.push_back(sent);
  return sent.end;
}

Psn RequestHistory::add_late(const ObservedPacket& seen) {
  Sent sent = record_of(seen);
  any_awaits_data_ = any_awaits_data_ || awaits_data(seen.packet.info.verb);
  auto place = sent_.begin() + static_cast<std::ptrdiff_t>(position_of(sent.psn));
  if (place != sent_.end() && place->psn - sent.psn <= 0) {
    sent.resent = true;
    place = sent_.erase(place);
  }
  if (place == sent_.end()) {
    read_unsettled_ = seen.packet.info.verb == Verb::read && endpoint_.path.mtu == 0;
    write_remaining_.reset();
  } else if (sent.end - place->psn > 0) {
    sent.end = place->psn;
  }
  sent_.insert(place, sent);
  if (sent_.size() > capacity) sent_.pop_front();
  return sent.end;
}

void RequestHistory::forget_before(Psn oldest) {
  constexpr std::size_t kept = 128;
  constexpr std::size_t batch = 16;
  while (sent_.size() > kept + batch && sent_[kept + batch].psn - oldest <= 0)
    sent_.erase(sent_.begin(), sent_.begin() + batch);
}

void RequestHistory::mark_damaged(std::uint32_t icrc, std::optional<Psn> psn) {
  const auto same = std::ranges::find(sent_, icrc, &Sent::latest_icrc);
  if (same != sent_.end())
    same->damaged = true;
  else if (Sent* sent = psn ? edit(*psn) : nullptr)
    sent->damaged = true;
}

void RequestHistory::time_answer(const ObservedPacket& response) {
  Sent* sent = edit(response.packet.psn);
  if (sent == nullptr || sent->answered) return;
  sent->answered = true;
  if (!sent->resent && response.time >= sent->time)
    endpoint_.add_latency(response.evidence.seq, response.time - sent->time);
}

void RequestHistory::check_segmentation(const ObservedPacket& seen, bool in_sequence) {
  const Packet& packet = seen.packet;
  const OpcodeInfo& info = packet.info;
  const auto fault = [&](std::string_view problem) {
    endpoint_.report(rule::segmentation, seen.evidence, endpoint_.device, "{} with PSN {} {}",
                     opcode_name(packet.opcode), packet.psn.value(), problem);
  };
  if (!in_sequence || info.starts_message()) write_remaining_.reset();
  if (info.verb == Verb::write && info.starts_message())
    write_remaining_ = reth::length.get(packet.reth);

  const std::uint32_t mtu = endpoint_.path.mtu;
  const OpcodeInfo previous = in_sequence ? opcode_info(sent_.back().opcode) : OpcodeInfo{};
  if (in_sequence && (previous.ends_message() != info.starts_message() ||
                      (!info.starts_message() && previous.verb != info.verb)))
    fault(fmt::format("follows {}", opcode_name(sent_.back().opcode)));
  else if (!info.ends_message() && (mtu == 0 || packet.payload_size != mtu))
    fault(fmt::format("carries {} bytes, which is not the MTU", packet.payload_size));
  else if (mtu != 0 && packet.payload_size > mtu)
    fault(fmt::format("carries {} bytes, but the MTU is {}", packet.payload_size, mtu));
  else if (write_remaining_ && info.ends_message() && packet.payload_size != *write_remaining_)
    fault("ends a WRITE whose payloads do not add up to its DMA length");
  if (write_remaining_) *write_remaining_ -= packet.payload_size;
}

std::optional<Psn> RequestHistory::stretch_read(Psn end, bool at_least) {
  if (sent_.empty() || opcode_info(sent_.back().opcode).verb != Verb::read) return std::nullopt;
  Sent& read = sent_.back();
  // Its length could not be read.
  read.guessed = read.opaque || read_unsettled_;
  if (read.opaque) return read.end = end;
  if (!read_unsettled_) return std::nullopt;
  for (const std::uint32_t mtu : std::views::reverse(mtu_sizes)) {
    const Psn candidate = read.psn + packets_for(read.length, mtu);
    const bool possible = endpoint_.path.mtu == 0 || endpoint_.path.mtu == mtu;
    if (possible && (at_least ? candidate - end >= 0 : candidate == end))
      return read.end = candidate;
  }
  return std::nullopt;
}

std::optional<Psn> RequestHistory::settle_read() {
  if (endpoint_.path.mtu == 0 || !std::exchange(read_unsettled_, false)) return std::nullopt;
  Sent& read = sent_.back();
  const Psn end = read.psn + packets_for(read.length, endpoint_.path.mtu);
  if (end - read.end > 0) read.end = end;
  return read.end;
}

std::optional<std::pair<Psn, Psn>> RequestHistory::shrink_read(const Packet& packet) {
  Sent* read = any_awaits_data_ ? edit(packet.psn) : nullptr;
  if (read == nullptr || !read->guessed || read->psn == packet.psn) return std::nullopt;
  Psn end = packet.psn;
  if (endpoint_.path.mtu != 0 && !read->opaque) {
    end = read->psn + packets_for(read->length, endpoint_.path.mtu);
    if (packet.psn - end < 0) return std::nullopt;
  } else if (packet.info.is_request()) {
    if (packet.info.verb == Verb::read && repeats(packet, *read)) return std::nullopt;
  } else if (packet.syndrome() != aeth::sequence_nak) {
    return std::nullopt;
  }
  return std::pair(end, std::exchange(read->end, end));
}

bool RequestHistory::check_overlap(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  const std::uint32_t mtu = endpoint_.path.mtu;
  if (!any_awaits_data_ || mtu == 0 || is_opaque(packet)) return false;
  Sent* read = edit(packet.psn + -1);
  if (read == nullptr || read->opaque || opcode_info(read->opcode).verb != Verb::read) return false;
  const Psn end = read->psn + packets_for(read->length, mtu);
  if (packet.psn - end >= 0) return false;
  const auto is_retry = [&](std::uint8_t opcode, std::uint64_t address) {
    return opcode_info(opcode).verb == Verb::read && address - read->address < read->length;
  };
  std::uint8_t opcode = packet.opcode;
  if (packet.info.is_request()) {
    const std::uint64_t address = packet.reth.empty() ? 0 : reth::address.get(packet.reth);
    if (is_retry(opcode, address) || read != &sent_.back()) return false;
    read->end = packet.psn;
    read->guessed = read_unsettled_ = false;
  } else {
    // It was sent while the MTU was not known.
    const Sent* next = find(packet.psn);
    if (packet.info.verb != Verb::read_response || next == nullptr || next == read ||
        next->opaque || !read->guessed)
      return false;
    if (is_retry(next->opcode, next->address)) return false;
    opcode = next->opcode;
    read->guessed = false;
  }
  endpoint_.report(rule::psn_overlap, seen.evidence, endpoint_.device,
                   "the READ of {} bytes takes {} at an MTU of {}, so the {} after it "
                   "needs PSN {}, but has {}",
                   read->length, psn_range_text(read->psn, end), mtu, opcode_name(opcode),
                   end.value(), packet.psn.value());
  return packet.info.is_request();
}

RequestHistory::Outstanding RequestHistory::outstanding(Psn oldest, Psn next) const {
  Outstanding found{.asked_end = oldest};
  if (is_full() && sent_.front().psn - oldest > 0) return found;
  std::optional<Time> first_time;
  for (const Sent& sent : sent_) {
    const OpcodeInfo& info = opcode_info(sent.opcode);
    const std::uint32_t mtu = endpoint_.path.mtu == 0 ? mtu_sizes[2] : endpoint_.path.mtu;
    const std::uint32_t size = info.verb == Verb::read ? std::min(sent.length, mtu) : sent.size;
    if (sent.end - oldest <= 0 || sent.psn - next >= 0) {
      found.largest_answered_size = std::max(found.largest_answered_size, size);
      continue;
    }
    found.largest_size = std::max(found.largest_size, size);
    found.resent = found.resent || (!first_time && sent.resent);
    first_time = first_time.value_or(sent.time);
    found.period = sent.time - *first_time;
    // A requester that never sets AckReq relies on an ACK for each message.
    if (awaits_data(info.verb) || (any_asks_ack_ ? sent.asks_ack : info.ends_message())) {
      ++found.asking_count;
      found.asked_end = sent.end;
    }
  }
  return found;
}

Psn RequestHistory::reach(Psn next) const {
  return read_unsettled_ ? sent_.back().psn + packets_for(sent_.back().length, mtu_sizes.front())
                         : next;
}

Psn RequestHistory::first_awaiting_data(Psn first, Psn end) const {
  if (!any_awaits_data_) return end;
  for (std::size_t at = position_of(first); at < sent_.size() && sent_[at].psn - end < 0; ++at)
    if (awaits_data(opcode_info(sent_[at].opcode).verb))
      return sent_[at].psn - first < 0 ? first : sent_[at].psn;
  return end;
}

bool RequestHistory::is_answered_by(const Packet& response) const {
  const Sent* request = find(response.psn);
  if (request == nullptr) return false;
  if (response.info.verb == Verb::acknowledge) return true;
  const Verb verb = opcode_info(request->opcode).verb;
  if (response.syndrome() > aeth::ack) return false;
  if (response.info.verb == Verb::atomic_acknowledge) return verb == Verb::atomic;
  return verb == Verb::read && read_response_size(request->length, response.psn - request->psn,
                                                  endpoint_.path.mtu) == response.payload_size;
}

std::size_t RequestHistory::position_of(Psn psn) const {
  if (!sent_.empty()) {
    // Most packets use one PSN each, which gives the place without a search.
    const auto age = static_cast<std::size_t>(sent_.back().psn - psn);
    if (age < sent_.size() && sent_[sent_.size() - 1 - age].psn == psn)
      return sent_.size() - 1 - age;
  }
  return static_cast<std::size_t>(
      std::ranges::partition_point(sent_, [&](const Sent& it) { return it.end - psn <= 0; }) -
      sent_.begin());
}

const RequestHistory::Sent* RequestHistory::find(Psn psn) const {
  // Any other costs a look into the deque's own table.
  if (!sent_.empty() && sent_.back().psn == psn) return &sent_.back();
  const std::size_t at = position_of(psn);
  return at == sent_.size() || sent_[at].psn - psn > 0 ? nullptr : &sent_[at];
}

RequestHistory::Sent* RequestHistory::edit(Psn psn) { return const_cast<Sent*>(find(psn)); }

bool RequestHistory::repeats(const Packet& packet, const Sent& original) const {
  if (original.opaque || is_opaque(packet)) return true;
  if (packet.opcode != original.opcode) return false;
  if (packet.info.verb == Verb::read) {
    const std::uint64_t address = reth::address.get(packet.reth);
    const auto advance = static_cast<std::uint64_t>(packet.psn - original.psn) * endpoint_.path.mtu;
    const std::uint64_t length = reth::length.get(packet.reth);
    const std::uint64_t offset = address - original.address;
    // It may ask for only some of the responses, each of them whole.
    const std::uint32_t unit = std::max(endpoint_.path.mtu, mtu_sizes.front());
    const bool fits = offset + length == original.length ||
                      (offset < original.length && offset + length < original.length &&
                       length != 0 && length % unit == 0);
    return reth::key.get(packet.reth) == original.key && fits &&
           (endpoint_.path.mtu == 0 || address == original.address + advance);
  }
  const bool same_target = packet.reth.empty() || crc32(packet.reth) == original.target_checksum;
  const bool comparable = original.whole && packet.icrc != Crc::unchecked;
  return same_target && packet.payload_size == original.size &&
         (!comparable || crc32(packet.payload, original.header_crc) == original.payload_crc);
}

void RequestHistory::add_resend(const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  Sent* original = edit(packet.psn);
  if (original == nullptr) return;
  note_transmission(*original, seen);
  original->resent = true;
  if (!repeats(packet, *original))
    endpoint_.report(rule::resend_differs, seen.evidence, endpoint_.device,
                     "the resent {} with PSN {} differs from the first {}",
                     opcode_name(packet.opcode), packet.psn.value(), opcode_name(original->opcode));
}

}  // namespace fabscope::roce
