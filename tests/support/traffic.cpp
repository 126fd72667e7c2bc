#include "tests/support/traffic.h"

#include "replay/record.h"

namespace fabscope::test {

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

TracePtr Traffic::trace(bool lossless) const {
  auto trace = std::make_unique<Trace>();
  Checker checker(registry().rule_sets(), *trace);
  Tracer tracer(checker);
  roce::PacketTracer packets(tracer, {.lossless = lossless});
  for (std::uint64_t number = 0; const auto& [time, frame] : frames) {
    const roce::CapturedPacket captured{roce::Framing::ethernet, frame, time, ++number,
                                        frame.size()};
    const roce::Packet packet = roce::outline(captured.framing, frame);
    if (packets.takes(captured, packet)) packets.add(captured, packet);
  }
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
