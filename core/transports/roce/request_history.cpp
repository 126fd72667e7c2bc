#include "core/transports/roce/request_history.h"

#include <fmt/core.h>

#include "core/transports/roce/rules.h"

namespace fabscope::roce {

void RequestHistory::learn_mtu(const Packet& packet) {
  if (party_.path.mtu == 0 && !packet.info.ends_message() &&
      std::ranges::find(mtu_sizes, packet.payload_size) != mtu_sizes.end())
    party_.path.mtu = static_cast<std::uint32_t>(packet.payload_size);
}

Psn RequestHistory::add(const Sighting& sighting, bool in_sequence) {
  const Packet& packet = sighting.packet;
  const bool damaged = packet.icrc == Crc::bad;
  in_sequence = in_sequence && !sent_.empty() && !sent_.back().damaged;
  if (!damaged) check_segmentation(sighting, in_sequence);

  Sent sent{packet.psn, packet.psn + 1, packet.opcode, damaged, packet.payload_size};
  if (packet.payload.size() == packet.payload_size) sent.checksum = crc32(packet.payload);
  if (!packet.reth.empty()) {
    sent.address = reth::address.get(packet.reth);
    sent.key = reth::key.get32(packet.reth);
    sent.length = packet.info.verb == Verb::atomic ? 8 : reth::length.get(packet.reth);
  } else if (in_sequence && !packet.info.starts_message()) {
    const Sent& previous = sent_.back();
    std::tie(sent.address, sent.key, sent.length) =
        std::tie(previous.address, previous.key, previous.length);
  }
  const bool read = packet.info.verb == Verb::read && !damaged;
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
  if (!read_unsettled_) return std::nullopt;
  Sent& read = sent_.back();
  for (auto mtu = mtu_sizes.rbegin(); mtu != mtu_sizes.rend(); ++mtu) {
    const Psn candidate = read.psn + packets_for(read.length, *mtu);
    const bool possible = party_.path.mtu == 0 || party_.path.mtu == *mtu;
    if (possible && (at_least ? candidate - end >= 0 : candidate == end))
      return read.end = candidate;
  }
  return std::nullopt;
}

const RequestHistory::Sent* RequestHistory::find(Psn psn) const {
  const auto found =
      std::ranges::partition_point(sent_, [&](const Sent& it) { return it.end - psn <= 0; });
  return found == sent_.end() || found->psn - psn > 0 ? nullptr : &*found;
}

void RequestHistory::check_resend(const Sighting& sighting, const Sent& original) const {
  const Packet& packet = sighting.packet;
  if (original.damaged) return;
  bool same = packet.opcode == original.opcode;
  if (same && packet.info.verb == Verb::read) {
    const std::uint64_t address = reth::address.get(packet.reth);
    const std::uint64_t advance =
        static_cast<std::uint64_t>(packet.psn - original.psn) * party_.path.mtu;
    same = address + reth::length.get(packet.reth) == original.address + original.length &&
           (party_.path.mtu == 0 || address == original.address + advance);
  } else if (same) {
    const bool comparable = original.checksum && packet.payload.size() == packet.payload_size;
    same = packet.payload_size == original.size &&
           (!comparable || crc32(packet.payload) == original.checksum);
  }
  if (!same)
    party_.report(
        judge_, rule::resend_differs, sighting.evidence, party_.device,
        fmt::format("the resent {} with PSN {} differs from the first {}",
                    opcode_name(packet.opcode), packet.psn.value(), opcode_name(original.opcode)));
}

}  // namespace fabscope::roce
