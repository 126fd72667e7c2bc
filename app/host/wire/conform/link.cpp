#include "app/host/wire/conform/link.h"

namespace fabscope::conform {
namespace {

constexpr std::size_t max_logged_frames = 100'000;

void require_sound(const roce::Packet& packet, ByteView frame) {
  if (packet.form != roce::Packet::Form::sound)
    throw Breach("a packet is malformed: {}", packet.problem);
  if (packet.cut) throw Breach("{} is shorter than its IP header says", describe(packet));
  if (packet.icrc != roce::Crc::good)
    throw Breach("{} has a wrong ICRC{}", describe(packet),
                 packet.icrc_skips_pad ? ", which leaves out the pad" : "");
  const ByteView ip = frame.subspan(packet.network_offset);
  if (packet.network == roce::Network::ipv4 &&
      internet_checksum(ip.first(4 * ipv4::header_words.get(ip))) != 0)
    throw Breach("{} has a wrong IP checksum", describe(packet));
  if (roce::bth::version.get(packet.bth) != 0)
    throw Breach("{} has a transport version other than 0", describe(packet));
}

}  // namespace

std::string describe(const roce::Packet& packet) {
  std::string name(packet.info.verb == roce::Verb::acknowledge
                       ? roce::aeth::syndrome_name(packet.syndrome())
                       : roce::opcode_name(packet.opcode));
  if (name.empty()) name = fmt::format("opcode {:#x}", packet.opcode);
  return fmt::format("{} with PSN {}", name, packet.psn.value());
}

void Link::find_peer(Time patience) {
  constexpr int max_questions = 5;
  for (int count = 0; count < max_questions && peer_.mac == MacAddress(); ++count) {
    transmit(NeighbourMessage{true, own_, peer_}.encode());
    for (const Time end = now() + patience; peer_.mac == MacAddress() && now() < end;) attend(end);
  }
  if (peer_.mac == MacAddress())
    throw InputError(
        "nobody on the wire answers to the address {}; for a stack without ARP, give --peer-mac",
        peer_.ip.text());
}

void Link::transmit(Bytes frame) {
  const Time time = now();
  wire_.send(frame);
  if (log_.size() < max_logged_frames) log_.push_back({time, std::move(frame)});
}

void Link::send(roce::Qpn to, const roce::Outgoing& packet, Damage damage) {
  // Only the connection manager's datagrams name their sender.
  const roce::Path path{{own_.ip.bytes}, {peer_.ip.bytes}, roce::Qpn{1}, to};
  Bytes frame = roce::encode_frame(
      {.source = own_.mac, .destination = peer_.mac, .ip_id = ++ip_id_}, path, packet);
  if (damage == Damage::icrc) frame.back() ^= 1U;
  transmit(std::move(frame));
}

bool Link::attend(Time deadline) {
  std::optional<Bytes> frame = wire_.receive(deadline);
  if (!frame) return false;
  const auto message = NeighbourMessage::decode(*frame);
  const auto ends = FrameEnds::of_datagram(*frame);
  const bool is_ours = ends && ends->source.ip == peer_.ip && ends->destination.ip == own_.ip;
  if ((message || is_ours) && log_.size() < max_logged_frames) {
    log_.push_back({now(), *frame});
    if (is_ours) inbox_.push_back(log_.back());
  }
  if (message && message->sender.ip == peer_.ip) peer_.mac = message->sender.mac;
  if (message && message->is_question && message->target.ip == own_.ip)
    transmit(message->answer(own_.mac).encode());
  return true;
}

std::optional<TimedFrame> Link::receive(roce::Qpn qpn, Time deadline) {
  // What waits in the socket is not late, even if we are.
  constexpr int max_frames_past_deadline = 1000;
  for (int late_count = 0; late_count < max_frames_past_deadline;) {
    if (now() >= deadline) ++late_count;
    if (inbox_.empty() && !attend(deadline)) break;
    if (inbox_.empty()) continue;
    TimedFrame frame = std::move(inbox_.front());
    inbox_.pop_front();
    const roce::Packet packet = frame.packet();
    if (packet.form == roce::Packet::Form::foreign || packet.info.verb == roce::Verb::congestion)
      continue;
    if (packet.bth.empty() || packet.dest_qp == qpn) {
      require_sound(packet, frame.bytes);
      return frame;
    }
    if (packet.is_connected()) stray_qpn_ = packet.dest_qp;
  }
  return std::nullopt;
}

void Link::drain(Time silence) {
  const Time end = now() + 10 * silence;
  while (now() < end && attend(now() + silence)) {
  }
  take_log();
}

std::vector<TimedFrame> Link::take_log() {
  inbox_.clear();
  stray_qpn_.reset();
  return std::exchange(log_, {});
}

std::string Link::strays() const {
  return stray_qpn_ ? fmt::format("; but a packet came for queue pair {:#x}", raw(*stray_qpn_))
                    : "";
}

}  // namespace fabscope::conform
