#include "tests/support/traffic.h"

#include "core/transports/roce/wire/management.h"
#include "replay/run/record.h"

namespace fabscope::test {
namespace {

void send_to_another_port(Bytes& frame) {
  const auto offset = roce::outline(roce::Framing::ethernet, frame).udp.data() - frame.data();
  udp::dst_port.set(MutableBytes(frame).subspan(static_cast<std::size_t>(offset)), 53);
}

}  // namespace

void edit_packet(Bytes& frame, const std::function<void(MutableBytes)>& edit) {
  const auto bth_offset = roce::dissect(roce::Framing::ethernet, frame).bth.data() - frame.data();
  edit(MutableBytes(frame).subspan(static_cast<std::size_t>(bth_offset)));
  write_little_endian(MutableBytes(frame).last(roce::icrc_size),
                      roce::dissect(roce::Framing::ethernet, frame).computed_icrc);
}

Traffic& Traffic::add(bool forwards, const roce::Outgoing& packet, std::size_t size) {
  const auto host = [](std::uint8_t last) {
    return roce::Address::from(std::array<std::uint8_t, 4>{10, 0, 0, last});
  };
  const roce::Path path{.local = host(forwards ? 1 : 2),
                        .remote = host(forwards ? 2 : 1),
                        .remote_qpn = roce::Qpn{forwards ? 0x12U : 0x11U}};
  const Bytes payload = pattern_bytes(size, packet.psn.value());
  roce::Outgoing filled = packet;
  filled.payload = payload;
  now_ += std::chrono::microseconds(1);
  frames.emplace_back(
      now_, roce::encode_frame({.ip_id = static_cast<std::uint16_t>(frames.size())}, path, filled));
  return *this;
}

Traffic& Traffic::request(std::uint32_t psn, std::uint8_t opcode, std::size_t size) {
  return add(true, {.opcode = opcode, .psn = roce::Psn(psn), .ack_request = true}, size);
}

Traffic& Traffic::sends(std::initializer_list<std::uint32_t> psns) {
  for (const std::uint32_t psn : psns) request(psn);
  return *this;
}

Traffic& Traffic::answer(std::uint32_t psn, std::uint8_t syndrome, std::uint8_t opcode,
                         std::size_t size) {
  return add(false, {.opcode = opcode, .psn = roce::Psn(psn), .syndrome = syndrome}, size);
}

Traffic& Traffic::remote(std::uint64_t address, std::uint32_t length) {
  edit_packet(frames.back().second, [&](MutableBytes transport) {
    roce::reth::address.set(transport.subspan(roce::bth::size), address);
    roce::reth::length.set(transport.subspan(roce::bth::size), length);
  });
  return *this;
}

Traffic& Traffic::change(const std::function<void(Bytes&)>& edit) {
  edit(frames.back().second);
  return *this;
}

Traffic& Traffic::pause(Time time) {
  now_ += time;
  return *this;
}

Traffic& Traffic::to_queue_pair(std::uint32_t qpn) {
  edit_packet(frames.back().second, [&](MutableBytes bth) { roce::bth::dest_qp.set(bth, qpn); });
  return *this;
}

Traffic& Traffic::other_traffic() { return request(0).change(send_to_another_port); }

Traffic& Traffic::other_traffic_back() { return answer(0).change(send_to_another_port); }

Traffic& Traffic::manage(bool forwards, std::uint16_t attribute,
                         const std::function<void(MutableBytes)>& fill) {
  using namespace roce;
  constexpr std::size_t deth_size = 8;
  constexpr std::uint32_t client_id = 7;
  constexpr std::uint32_t server_id = 8;
  add(forwards, {.opcode = opcode::ud_send_only}, mad::size).to_queue_pair(1);
  edit_packet(frames.back().second, [&](MutableBytes transport) {
    const MutableBytes datagram = transport.subspan(bth::size + deth_size, mad::size);
    std::ranges::fill(datagram, 0);
    mad::management_class.set(datagram, mad::connection_class);
    mad::attribute.set(datagram, attribute);
    const MutableBytes message = datagram.subspan(mad::header_size);
    cm::local_id.set(message, forwards ? client_id : server_id);
    cm::remote_id.set(message, forwards ? server_id : client_id);
    if (fill) fill(message);
  });
  return *this;
}

Traffic& Traffic::connect_request(std::uint32_t retry_count) {
  return manage(true, roce::cm::request, [&](MutableBytes message) {
    roce::cm::request_qpn.set(message, 0x11);
    roce::cm::retry_count.set(message, retry_count);
    roce::cm::mtu_code.set(message, 3);
    roce::cm::ack_timeout.set(message, 14);
  });
}

Traffic& Traffic::connect_reply() {
  return manage(false, roce::cm::reply, [](MutableBytes message) {
    roce::cm::reply_qpn.set(message, 0x12);
    roce::cm::reply_psn.set(message, 1);
  });
}

Traffic& Traffic::disconnect() {
  return manage(true, roce::cm::disconnect_request,
                [](MutableBytes message) { roce::cm::disconnect_qpn.set(message, 0x12); });
}

Answer Traffic::answer_of_check() const {
  Answer answer = Answer::pass;
  for (const TracePtr checked = trace(); const Finding& finding : checked->findings) {
    if (finding.severity == Severity::error) return Answer::fail;
    if (registry().find_rule(finding.rule)->inconclusive) answer = Answer::inconclusive;
  }
  return answer;
}

TracePtr Traffic::trace(bool lossless) const {
  auto trace = std::make_unique<Trace>();
  Checker checker(registry().rule_sets(), *trace);
  Tracer tracer(checker);
  roce::PacketTracer packets(tracer, {.lossless = lossless});
  for (std::uint64_t number = 0; const auto& [time, frame] : frames) {
    const roce::CapturedPacket captured{roce::Framing::ethernet, frame, time, ++number,
                                        frame.size()};
    const roce::Packet packet = roce::outline(captured.framing, frame);
    if (packets.takes(captured, packet))
      packets.add(captured, packet);
    else
      packets.add_other(captured, packet);
  }
  if (!frames.empty()) packets.finish(frames.back().first);
  checker.finish();
  trace->findings = in_event_order(std::move(trace->findings));
  return trace;
}

std::string Traffic::pcap() const {
  std::string file(as_text(from_hex("d4c3b2a1 02000400 00000000 00000000 ffff0000 01000000")));
  for (const auto& [time, frame] : frames) {
    const auto microseconds = static_cast<std::uint64_t>(time.count() / 1000);
    for (const std::uint64_t number :
         {microseconds / 1'000'000, microseconds % 1'000'000, frame.size(), frame.size()}) {
      std::array<std::uint8_t, 4> word{};
      write_little_endian(word, number);
      file += as_text(word);
    }
    file += as_text(frame);
  }
  return file;
}

}  // namespace fabscope::test
