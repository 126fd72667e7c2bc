#include "core/transports/roce/request_history.h"

#include <fmt/core.h>

#include <ranges>

#include "core/transports/roce/rules.h"

namespace fabscope::roce {
namespace {

bool is_opaque(const Packet& packet) {
  return packet.icrc == Crc::bad || packet.form != Packet::Form::sound;
}

}  // namespace

void RequestHistory::learn_mtu(const Packet& packet) {
  if (party_.path.mtu == 0 && !packet.info.ends_message() &&
      std::ranges::find(mtu_sizes, packet.payload_size) != mtu_sizes.end())
    party_.path.mtu = static_cast<std::uint32_t>(packet.payload_size);
}

Psn RequestHistory::add(const Sighting& sighting, bool in_sequence) {
  const Packet& packet = sighting.packet;
  const bool opaque = is_opaque(packet);
  in_sequence = in_sequence && !sent_.empty() && !sent_.back().opaque;
  if (!opaque) check_segmentation(sighting, in_sequence);

  Sent sent{packet.psn, packet.psn + 1, packet.opcode, opaque, packet.payload_size};
  sent.time = sighting.time;
  sent.fingerprint = sighting.fingerprint;
  if (packet.payload.size() == packet.payload_size) sent.checksum = crc32(packet.payload);
  if (!packet.reth.empty()) {
    sent.address = reth::address.get(packet.reth);
    sent.target_checksum = crc32(packet.reth);
    sent.key = reth::key.get32(packet.reth);
    sent.length = packet.info.verb == Verb::atomic ? atomic_size : reth::length.get(packet.reth);
  } else if (in_sequence && !packet.info.starts_message()) {
    const Sent& previous = sent_.back();
    std::tie(sent.address, sent.key, sent.length) =
        std::tie(previous.address, previous.key, previous.length);
  }
  const bool read = packet.info.verb == Verb::read && !opaque;
  read_unsettled_ = read && party_.path.mtu == 0;
  if (read)
    sent.end =
        packet.psn + packets_for(sent.length, read_unsettled_ ? mtu_sizes.back() : party_.path.mtu);
  if (sent_.size() == capacity) sent_.pop_front();
  sent_.push_back(sent);
  return sent.end;
}

void RequestHistory::check_segmentation(const Sighting& sighting, bool in_sequence) {
  const Packet& packet = sighting.packet;
  const OpcodeInfo& info = packet.info;
  const auto fault = [&](std::string_view problem) {
    party_.report(
        judge_, rule::segmentation, sighting.evidence, party_.device,
        fmt::format("{} with PSN {} {}", opcode_name(packet.opcode), packet.psn.value(), problem));
  };
  if (!in_sequence || info.starts_message()) write_remaining_.reset();
  if (info.verb == Verb::write && info.starts_message())
    write_remaining_ = reth::length.get(packet.reth);

  const std::uint32_t mtu = party_.path.mtu;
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
  if (read.opaque) return read.end = end;
  if (!read_unsettled_) return std::nullopt;
  for (const std::uint32_t mtu : std::views::reverse(mtu_sizes)) {
    const Psn candidate = read.psn + packets_for(read.length, mtu);
    const bool possible = party_.path.mtu == 0 || party_.path.mtu == mtu;
    if (possible && (at_least ? candidate - end >= 0 : candidate == end))
      return read.end = candidate;
  }
  return std::nullopt;
}

std::optional<Psn> RequestHistory::settle_read() {
  if (party_.path.mtu == 0 || !std::exchange(read_unsettled_, false)) return std::nullopt;
  Sent& read = sent_.back();
  const Psn end = read.psn + packets_for(read.length, party_.path.mtu);
  if (end - read.end > 0) read.end = end;
  return read.end;
}

Psn RequestHistory::first_awaiting_data(Psn first, Psn end) const {
  for (auto sent =
           std::ranges::partition_point(sent_, [&](const Sent& it) { return it.end - first <= 0; });
       sent != sent_.end() && sent->psn - end < 0; ++sent)
    if (awaits_data(opcode_info(sent->opcode).verb))
      return sent->psn - first < 0 ? first : sent->psn;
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
                                                  party_.path.mtu) == response.payload_size;
}

const RequestHistory::Sent* RequestHistory::find(Psn psn) const {
  const auto found =
      std::ranges::partition_point(sent_, [&](const Sent& it) { return it.end - psn <= 0; });
  return found == sent_.end() || found->psn - psn > 0 ? nullptr : &*found;
}

bool RequestHistory::repeats(const Packet& packet, const Sent& original) const {
  if (original.opaque || is_opaque(packet)) return true;
  if (packet.opcode != original.opcode) return false;
  if (packet.info.verb == Verb::read) {
    const std::uint64_t address = reth::address.get(packet.reth);
    const auto advance = static_cast<std::uint64_t>(packet.psn - original.psn) * party_.path.mtu;
    return reth::key.get(packet.reth) == original.key &&
           address + reth::length.get(packet.reth) == original.address + original.length &&
           (party_.path.mtu == 0 || address == original.address + advance);
  }
  const bool same_target = packet.reth.empty() || crc32(packet.reth) == original.target_checksum;
  const bool comparable = original.checksum && packet.payload.size() == packet.payload_size;
  return same_target && packet.payload_size == original.size &&
         (!comparable || crc32(packet.payload) == original.checksum);
}

void RequestHistory::add_resend(const Sighting& sighting) {
  const Packet& packet = sighting.packet;
  const auto original =
      std::ranges::partition_point(sent_, [&](const Sent& it) { return it.end - packet.psn <= 0; });
  original->time = sighting.time;
  original->fingerprint = sighting.fingerprint;
  if (!repeats(packet, *original))
    party_.report(
        judge_, rule::resend_differs, sighting.evidence, party_.device,
        fmt::format("the resent {} with PSN {} differs from the first {}",
                    opcode_name(packet.opcode), packet.psn.value(), opcode_name(original->opcode)));
}

}  // namespace fabscope::roce
