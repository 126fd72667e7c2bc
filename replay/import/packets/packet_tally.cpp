#include "replay/import/packets/packet_tally.h"

#include <fmt/format.h>

#include "core/base/text.h"
#include "core/transports/roce/wire/management.h"
#include "replay/import/packets/unread_roce.h"

namespace fabscope {
namespace {

struct FateWords {
  std::string_view summary;  ///< After the count of all files.
  std::string_view gap;      ///< After the count of one file, if they can hide a failure.
};

/// In the order of Fate.
constexpr auto fate_words = std::to_array<FateWords>({
    {"followed"},
    {"read as datagrams, which have no PSNs to follow"},
    {"of usNIC followed"},
    {"left out as asked"},
    {"of other traffic skipped"},
    {"of an unknown link type skipped", "of a link type that cannot be read"},
    {"of RoCE in an unknown encapsulation skipped",
     "of RoCE behind a tag, tunnel or UDP port that is not decoded, or behind a damaged header"},
    {"cut before the protocol skipped",
     "that the capture cuts too early to tell RoCE from other traffic; use a snap length of 128 or "
     "more"},
    {"cut within the headers",
     "that the capture cuts within the transport headers; use a snap length of 128 or more"},
    {"of a transport whose PSNs are not followed",
     "of a transport whose PSNs are not followed, such as DC or RD"},
    {"of usNIC read",
     "of usNIC whose loss would not show, since no second capture point is seen to watch them; "
     "capture at both ends, on mirror ports"},
});

constexpr std::string_view capture_advice =
    "An adapter keeps RDMA traffic from the kernel, so a capture on eth0 or ib0 has none. Capture "
    "on the RDMA device (`tcpdump -i mlx5_0 -w FILE`, with a libpcap whose `tcpdump -D` lists it), "
    "with ibdump, or on a switch's mirror port. Soft-RoCE shows on its Ethernet interface, as UDP "
    "port 4791, and usNIC needs --usnic-port";

/// The connection manager's messages are of no use without their type and ids.
bool is_cut_management(const roce::Packet& packet) {
  constexpr std::size_t ids_size = 8;
  return packet.cut && packet.opcode == roce::opcode::ud_send_only && raw(packet.dest_qp) <= 1 &&
         packet.payload.size() < roce::mad::header_size + ids_size;
}

}  // namespace

void PacketTally::count(std::size_t input, std::uint64_t frame, Fate fate) {
  Count& count = files_[input].fates[raw(fate)];
  if (count.size++ == 0) count.first_frame = frame;
}

void PacketTally::count_unknown_link(std::size_t input, const PacketFile::Record& record) {
  files_[input].unknown_link_types.insert(record.link_type);
  count(input, record.frame, Fate::unknown_link);
}

void PacketTally::count_foreign(std::size_t input, const roce::CapturedPacket& captured,
                                const roce::Packet& packet) {
  Fate fate = Fate::other_traffic;
  if (holds_unread_roce(captured, packet))
    fate = Fate::unread;
  else if (is_cut_before_its_protocol(captured, packet))
    fate = Fate::cut_early;
  count(input, captured.frame, fate);
}

void PacketTally::count_roce(std::size_t input, const roce::CapturedPacket& captured,
                             const roce::Packet& packet) {
  answers_.see(captured, packet, input);
  const Fate fate = fate_of(captured, packet);
  count(input, captured.frame, fate);
  if (!packet.cut) return;
  if (packet.bth.empty()) ++blind_count_;
  if (fate != Fate::headless &&
      (captured.wire_length > captured.bytes.size() || packet.may_be_clipped))
    ++files_[input].unchecked_count;
}

PacketTally::Fate PacketTally::fate_of(const roce::CapturedPacket& captured,
                                       const roce::Packet& packet) const {
  using Form = roce::Packet::Form;
  if (packet.form == Form::headless || is_cut_management(packet)) return Fate::headless;
  if (packet.form != Form::sound || packet.info.verb == roce::Verb::congestion)
    return Fate::followed;
  if (packet.info.verb != roce::Verb::unknown) {
    if (packet.is_connected()) return Fate::followed;
    if (roce::service_of(packet.opcode) == roce::Service::ud) return Fate::datagram;
  }
  // An opcode that was damaged on the way is no other transport, and has a rule of its own.
  return answers_.icrcs_work() && roce::dissect(captured.framing, captured.bytes).is_damaged()
             ? Fate::followed
             : Fate::unfollowed;
}

std::uint64_t PacketTally::total(Fate fate) const {
  std::uint64_t sum = 0;
  for (const File& file : files_) sum += file.fates[raw(fate)].size;
  return sum;
}

std::vector<std::string> PacketTally::gaps_of(std::size_t input, const PacketFile::Summary& summary,
                                              Asked asked) const {
  const File& file = files_[input];
  std::vector<std::string> gaps;
  if (!summary.problem.empty()) gaps.push_back(summary.problem + ", and is not checked beyond it");
  for (std::size_t fate = 0; fate < fate_count; ++fate) {
    const auto [size, first_frame] = file.fates[fate];
    if (size == 0 || fate_words[fate].gap.empty()) continue;
    gaps.push_back(fmt::format("not checked, from frame {} on: {} {}", first_frame,
                               counted(size, "packet"), fate_words[fate].gap));
    if (fate == raw(Fate::unknown_link))
      gaps.back() += fmt::format(" (link type {})", fmt::join(file.unknown_link_types, ", "));
  }
  for (const DamagedAnswers::Answer& answer : answers_.last_words())
    if (answer.input == input)
      gaps.push_back(fmt::format(
          "frame {} is damaged and is the last of its flow, so it may have been a fatal NAK",
          answer.frame));
  if (summary.unordered_frame != 0)
    gaps.push_back(
        fmt::format("its interfaces are out of time order from frame {} on, and could not be "
                    "merged, so findings may be false or missing; sort it with reordercap",
                    summary.unordered_frame));
  if (asked.lossless && summary.dropped_count != 0)
    gaps.push_back(fmt::format(
        "the file says that it dropped {}, so --lossless is ignored, and what is absent is not "
        "judged",
        counted(summary.dropped_count, "packet")));
  return gaps;
}

void PacketTally::write_file(std::size_t input, const PacketFile::Summary& summary, Asked asked,
                             ImportReport& report) const {
  const File& file = files_[input];
  const auto add = [&](std::vector<std::string>& list, std::string_view text) {
    list.push_back(fmt::format("{}: {}", inputs_[input].name(), text));
  };
  const std::vector<std::string> gaps = gaps_of(input, summary, asked);
  for (const std::string& gap : gaps) add(report.unexamined, gap);
  report.complete = report.complete && summary.problem.empty();
  if (gaps.empty() && file.fates[raw(Fate::other_traffic)].size == summary.frame_count)
    add(report.warnings,
        fmt::format("no RoCE or InfiniBand packet among its {}{}. {}",
                    counted(summary.frame_count, "packet"),
                    asked.usnic ? ", and no datagram on the usNIC ports" : "", capture_advice));
  if (file.unchecked_count != 0)
    add(report.warnings,
        fmt::format("the capture cuts {} before the ICRC, which is therefore not checked",
                    counted(file.unchecked_count, "packet")));
  if (!asked.lossless && summary.dropped_count != 0)
    add(report.warnings,
        fmt::format("the file says that it dropped {}", counted(summary.dropped_count, "packet")));
}

void PacketTally::write(std::span<const PacketFile::Summary> summaries, Asked asked,
                        ImportReport& report) const {
  using enum Fate;
  ImportReport own;
  for (std::size_t input = 0; input < files_.size(); ++input)
    write_file(input, summaries[input], asked, own);
  const std::uint64_t taken_count = total(followed) + total(datagram) + total(headless) +
                                    total(unfollowed) + total(usnic) + total(watched_usnic);
  report.skipped_count =
      total(other_traffic) + total(unknown_link) + total(unread) + total(cut_early);
  report.excluded_count = total(excluded);
  report.complete = report.complete && own.complete;
  for (std::size_t fate = 0; fate < fate_count; ++fate)
    if (const std::uint64_t size = total(static_cast<Fate>(fate)); size != 0)
      report.examined.push_back(
          fmt::format("{} {}", counted(size, "packet"), fate_words[fate].summary));
  if (taken_count > blind_count_) {
    report.packet_count = taken_count;
    std::ranges::move(own.unexamined, std::back_inserter(report.unexamined));
    std::ranges::move(own.warnings, std::back_inserter(report.warnings));
    return;
  }
  std::ranges::move(own.warnings, std::back_inserter(own.unexamined));
  for (const std::string& reason : own.unexamined) report.add_error(reason);
  if (report.excluded_count != 0)
    report.add_error(fmt::format("{}: --filter, --from and --to leave none of the {}",
                                 inputs_[0].name(), counted(report.excluded_count, "packet")));
  else if (own.unexamined.empty())
    report.add_error(inputs_[0].name() + ": no packet in it is whole enough to be judged");
}

}  // namespace fabscope
