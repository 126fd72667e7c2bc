#include "replay/import/packets/damaged_answers.h"

namespace fabscope {
namespace {

/// An acknowledgement is known by its size, since any of its fields may be the damaged one.
bool has_size_of_answer(ByteView bytes, const roce::Packet& packet) {
  constexpr std::size_t aeth_size = 4;
  const auto start = static_cast<std::size_t>(packet.bth.data() - bytes.data());
  return std::min({bytes.size(), packet.stated_ends[0], packet.stated_ends[1]}) <=
         start + roce::bth::size + aeth_size + roce::icrc_size;
}

/// Damage in one place leaves the rest to know the flow by.
bool continues(const DamagedAnswers::Answer& answer, const roce::Packet& packet) {
  constexpr std::int32_t window_size = 4096;
  const bool same_source = answer.source == packet.source;
  const bool same_destination = answer.destination == packet.destination;
  if (answer.dest_qp == packet.dest_qp) return same_source || same_destination;
  return same_source && same_destination && std::abs(packet.psn - answer.psn) < window_size;
}

}  // namespace

void DamagedAnswers::see(const roce::CapturedPacket& captured, const roce::Packet& packet,
                         std::size_t input) {
  constexpr std::size_t max_open = 16;
  constexpr std::uint64_t frames_to_try = 1024;
  if (packet.bth.empty()) return;
  // Most are plain ACKs, which no single wrong bit makes of a fatal NAK.
  const bool is_plain_ack = packet.opcode == roce::opcode::acknowledge && !packet.aeth.empty() &&
                            packet.syndrome() <= roce::aeth::ack;
  const bool is_suspect = !is_plain_ack && has_size_of_answer(captured.bytes, packet);
  if (is_suspect || (!icrcs_work_ && captured.frame <= frames_to_try)) {
    const roce::Packet checked = roce::dissect(captured.framing, captured.bytes);
    icrcs_work_ = icrcs_work_ || checked.icrc == roce::Crc::good;
    if (is_suspect && checked.is_damaged()) {
      if (open_.size() < max_open)
        open_.push_back(
            {input, captured.frame, packet.source, packet.destination, packet.dest_qp, packet.psn});
      return;
    }
  }
  if (!open_.empty()) std::erase_if(open_, [&](const Answer& it) { return continues(it, packet); });
}

}  // namespace fabscope
