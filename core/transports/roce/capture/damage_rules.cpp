#include "core/transports/roce/capture/damage_rules.h"

#include <bit>

#include "core/transports/roce/rules/rules.h"

namespace fabscope::roce {
namespace {

bool has_bad_ip_checksum(const Packet& packet, ByteView bytes) {
  if (packet.network != Network::ipv4) return false;
  const ByteView header = bytes.subspan(packet.network_offset);
  // Where the adapter fills it in, a capture on the host has none.
  return ipv4::checksum.get(header) != 0 &&
         internet_checksum(header.first(4 * ipv4::header_words.get(header))) != 0;
}

}  // namespace

bool DamageRules::is_cut_by_capture(const Event& event, const Packet& packet,
                                    std::size_t longest_frame) const {
  if (packet.may_be_clipped || *event.as<ImportedPacket>().length > event.bytes.size()) return true;
  // A mirror port that truncates leaves no trace but that no frame is longer. Where its
  // frames were merged with others, there is only their round length.
  const std::size_t size = event.bytes.size();
  const bool is_round = size >= 64 && std::has_single_bit(size);
  return !context_.lossless && (size >= longest_frame || is_round) &&
         packet.stated_ends[0] > size + icrc_size;
}

DamageRules::Condition DamageRules::check(const Event& event, const ObservedPacket& seen) {
  const Packet& packet = seen.packet;
  std::size_t& longest_frame = longest_frames_[seen.evidence.file];
  longest_frame = std::max(longest_frame, event.bytes.size());
  const bool misshapen = packet.form == Packet::Form::malformed ||
                         (packet.cut && !is_cut_by_capture(event, packet, longest_frame));
  if (!misshapen && packet.icrc != Crc::bad) {
    const auto run = runs_.empty() ? runs_.end() : runs_.find({event.actor, seen.point()});
    if (run != runs_.end() && !run->second.skips_pad) {
      report(event.actor, run->second);
      runs_.erase(run);
    }
    return Condition::usable;
  }
  const bool damaged = packet.icrc == Crc::bad ||
                       (packet.icrc == Crc::unchecked && has_bad_ip_checksum(packet, event.bytes));
  if (!damaged) {
    context_.judge.report(rule::malformed, seen.evidence, event.actor, "{}: {}",
                          packet_text(packet), shape_problem(packet));
    context_.add_damaged(seen);
    return Condition::malformed;
  }
  add(event.actor, seen, misshapen ? shape_problem(packet) : "its ICRC does not verify");
  if (packet.icrc_skips_pad) return Condition::usable;
  context_.add_damaged(seen);
  return misshapen ? Condition::malformed : Condition::damaged;
}

void DamageRules::add(ObjectId sender, const ObservedPacket& seen, std::string_view problem) {
  const Packet& packet = seen.packet;
  Run& run = runs_[{sender, seen.point()}];
  if (run.count != 0) {
    if (packet.header_crc == run.header_crc && context_.mirrored &&
        context_.may_be_copy(seen, run.time, raw(run.evidence.file)))
      return;
    if (run.skips_pad != packet.icrc_skips_pad) report(sender, std::exchange(run, {}));
  }
  if (run.count++ == 0) {
    run.evidence = seen.evidence;
    run.skips_pad = packet.icrc_skips_pad;
    run.first = run.skips_pad ? fmt::format(
                                    "{} has an ICRC that leaves out the pad, as Linux's software "
                                    "RoCE did before December 2019",
                                    packet_text(packet))
                              : fmt::format("{} is damaged: {}", packet_text(packet), problem);
    if (seen.tracked != nullptr && seen.tracked->passage == Passage::damaged)
      run.first += fmt::format(" in {}, though no damage shows in {}",
                               context_.state.name(seen.tracked->next_point),
                               context_.state.name(seen.tracked->last_point));
  }
  extend(run.evidence, seen.evidence);
  run.time = seen.time;
  run.header_crc = packet.header_crc;
}

void DamageRules::report(ObjectId sender, const Run& run) const {
  constexpr std::uint64_t beyond_chance = 8;
  std::string message = run.first;
  if (run.count > 1)
    message +=
        fmt::format("; so it is with {} more{}", run.count - 1, run.skips_pad ? "" : " in a row");
  if (run.count >= beyond_chance && !run.skips_pad)
    message += ", so the sender computes it wrongly, or addresses or payloads were rewritten";
  context_.judge.report(rule::bad_icrc, run.evidence, run.skips_pad ? sender : context_.network(),
                        message);
}

void DamageRules::finish() {
  for (const auto& [key, run] : std::exchange(runs_, {})) report(key.first, run);
}

}  // namespace fabscope::roce
