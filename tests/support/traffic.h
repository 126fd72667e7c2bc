#pragma once

// Packets between two hosts, made without the simulator and fed to the analyser as an import is.

#include "core/transports/roce/capture/packet_tracer.h"
#include "core/transports/roce/model/port.h"
#include "tests/support/trace.h"

namespace fabscope::test {

/// Changes a RoCEv2 frame from its BTH on, and makes its ICRC right again.
void edit_packet(Bytes& frame, const std::function<void(MutableBytes)>& edit);

class Traffic {
 public:
  using Frame = std::pair<Time, Bytes>;

  static constexpr std::uint8_t read_request = roce::opcode::read_request;

  /// From 10.0.0.1 QP 0x11 to 10.0.0.2 QP 0x12.
  Traffic& request(std::uint32_t psn, std::uint8_t opcode = roce::opcode::send_only,
                   std::size_t size = 8);
  /// SEND Only packets.
  Traffic& sends(std::initializer_list<std::uint32_t> psns);
  /// The other way.
  Traffic& answer(std::uint32_t psn, std::uint8_t syndrome = roce::aeth::ack,
                  std::uint8_t opcode = roce::opcode::acknowledge, std::size_t size = 0);
  /// Fills in the RETH of the latest packet.
  Traffic& remote(std::uint64_t address, std::uint32_t length);
  /// Changes the latest frame as it is.
  Traffic& change(const std::function<void(Bytes&)>& edit);
  /// Gives the latest packet another destination QP.
  Traffic& to_queue_pair(std::uint32_t qpn);
  Traffic& pause(Time time);
  /// A datagram that is not RoCE, which shows that the capture goes on.
  Traffic& other_traffic();
  Traffic& other_traffic_back();

  /// A message of the connection manager. `fill` gets what follows the MAD's header.
  Traffic& manage(bool forwards, std::uint16_t attribute,
                  const std::function<void(MutableBytes)>& fill = {});
  /// With timeout code 14 and an MTU of 1024.
  Traffic& connect_request(std::uint32_t retry_count = 7);
  /// It expects PSN 1.
  Traffic& connect_reply();
  Traffic& disconnect();

  [[nodiscard]] TracePtr trace(bool lossless = false) const;
  /// What its findings come to.
  [[nodiscard]] Answer answer_of_check() const;
  /// A classic little-endian pcap file.
  [[nodiscard]] std::string pcap() const;

  std::vector<Frame> frames;

 private:
  Traffic& add(bool forwards, const roce::Outgoing& packet, std::size_t size);

  Time now_{};
};

}  // namespace fabscope::test
