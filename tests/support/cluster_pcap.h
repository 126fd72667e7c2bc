#pragma once

// A pcap of many connections that take turns to send 256 bytes, with troubles at known places. The
// benchmarks use it too, so it needs nothing of the tests' library.

#include <filesystem>
#include <fstream>
#include <map>
#include <random>

#include "core/transports/roce/model/port.h"

namespace fabscope::test {

struct ClusterPcap {
  /// The request of that connection in that round.
  struct Turn {
    std::uint32_t connection = UINT32_MAX;
    std::uint64_t round = 0;

    bool operator==(const Turn&) const = default;
  };

  static constexpr Time slow_latency = std::chrono::milliseconds(4);
  static constexpr Time timeout = Time(4096) * (1U << 14U);

  std::uint32_t connection_count = 300;
  std::uint32_t host_count = 6;  ///< On each side.
  std::uint64_t round_count = 20;
  Time spacing = std::chrono::microseconds(2);  ///< Between two requests.
  Turn death;                     ///< From then on nothing answers it, and it tries eight times.
  Turn slow_answer;               ///< That takes `slow_latency`, which must be less than a round.
  std::uint64_t loss_period = 0;  ///< One request in so many is NAKed, and sent again.
  /// If not 0, each request is a WRITE of so many packets of 4 KiB, of which none is lost.
  std::uint32_t write_packet_count = 0;
  std::uint64_t psn_spacing = 1'500'007;  ///< Between the first PSNs of two connections.
  Time least_latency = std::chrono::microseconds(4);

  [[nodiscard]] Time time_of(Turn turn) const {
    return spacing * (turn.round * connection_count + turn.connection);
  }
  /// Up to 6 µs more than the least.
  [[nodiscard]] Time latency_of(Turn turn) const {
    return turn == slow_answer
               ? slow_latency
               : least_latency + std::chrono::microseconds((turn.connection + 3 * turn.round) % 7);
  }
  /// The requester is 10.1.0.N with QP 0x10000 + connection, and the other 10.2.0.N with 0x20000 +
  /// it.
  [[nodiscard]] roce::Path path_of(std::uint32_t connection, bool is_request) const {
    const auto host = [&](std::uint8_t side, std::uint32_t place) {
      return roce::Address::from(std::array<std::uint8_t, 4>{
          10, side, 0, static_cast<std::uint8_t>(1 + place % host_count)});
    };
    const roce::Address requester = host(1, connection);
    const roce::Address responder = host(2, connection / host_count);
    return {.local = is_request ? requester : responder,
            .remote = is_request ? responder : requester,
            .remote_qpn = roce::Qpn{(is_request ? 0x20000 : 0x10000) + connection}};
  }

  void write(const std::filesystem::path& path) const {
    std::ofstream file(path, std::ios::binary);
    file << as_text(from_hex("4d3cb2a1 02000400 00000000 00000000 ffff0000 01000000"));
    Pending pending;
    for (Turn turn{0, 0}; turn.round < round_count; ++turn.round)
      for (turn.connection = 0; turn.connection < connection_count; ++turn.connection) {
        add(turn, pending);
        write_until(time_of(turn), pending, file);
      }
    // The capture goes on for long enough to show that the requester has given up.
    if (death.connection < connection_count) {
      const Turn last{(death.connection + 1) % connection_count, round_count};
      const Time time = std::max(time_of(last), time_of(death) + 10 * timeout);
      add_request(last, time, 0, pending);
      add_answer(last, time + latency_of(last), roce::aeth::ack, pending);
    }
    write_until(max_time, pending, file);
    if (!file.flush()) throw std::runtime_error("cannot write " + path.string());
  }

 private:
  using Pending = std::multimap<Time, Bytes>;

  /// Of the request's last packet.
  [[nodiscard]] roce::Psn psn_of(Turn turn) const {
    return roce::Psn(turn.connection * psn_spacing + turn.round * std::max(write_packet_count, 1U));
  }

  void add_request(Turn turn, Time time, unsigned attempt, Pending& pending) const {
    constexpr std::uint32_t mtu = 4096;
    const std::uint32_t count = std::max(write_packet_count, 1U);
    std::minstd_rand random(psn_of(turn).value() + 1);
    Bytes payload(write_packet_count == 0 ? 256 : mtu);
    for (std::uint32_t index = 0; index < count; ++index) {
      for (std::uint8_t& byte : payload) byte = static_cast<std::uint8_t>(random() >> 8U);
      roce::Outgoing packet{.psn = psn_of(turn) + (std::int64_t{index} + 1 - count),
                            .ack_request = index + 1 == count,
                            .payload = payload,
                            .target = {.length = count * mtu}};
      if (write_packet_count != 0)
        packet.opcode = index == 0 ? roce::opcode::write_first : roce::opcode::write_middle;
      if (write_packet_count != 0 && packet.ack_request) packet.opcode = roce::opcode::write_last;
      const auto ip_id = static_cast<std::uint16_t>((8 * turn.round + attempt) * count + index);
      pending.emplace(time,
                      roce::encode_frame({.ip_id = ip_id}, path_of(turn.connection, true), packet));
    }
  }

  void add_answer(Turn turn, Time time, std::uint8_t syndrome, Pending& pending) const {
    const std::uint64_t is_ack = syndrome == roce::aeth::ack ? 1 : 0;
    pending.emplace(
        time, roce::encode_frame({.ip_id = static_cast<std::uint16_t>(2 * turn.round + is_ack)},
                                 path_of(turn.connection, false),
                                 {.opcode = roce::opcode::acknowledge,
                                  .psn = psn_of(turn),
                                  .syndrome = syndrome,
                                  .msn = roce::Psn(turn.round + is_ack)}));
  }

  void add(Turn turn, Pending& pending) const {
    constexpr unsigned try_count = 8;
    const Time time = time_of(turn);
    const Time latency = latency_of(turn);
    if (turn.connection == death.connection && turn.round >= death.round) {
      for (unsigned attempt = 0; turn == death && attempt < try_count; ++attempt)
        add_request(turn, time + attempt * timeout, attempt, pending);
      return;
    }
    add_request(turn, time, 0, pending);
    const bool is_lost = loss_period != 0 && turn != slow_answer && turn.round != 0 &&
                         (time / spacing) % static_cast<std::int64_t>(loss_period) == 0;
    if (is_lost) {
      add_answer(turn, time + latency, roce::aeth::sequence_nak, pending);
      add_request(turn, time + 2 * latency, 1, pending);
    }
    add_answer(turn, time + (is_lost ? 3 : 1) * latency, roce::aeth::ack, pending);
  }

  static void write_until(Time last, Pending& pending, std::ofstream& file) {
    constexpr std::uint64_t second = 1'000'000'000;
    for (; !pending.empty() && pending.begin()->first <= last; pending.erase(pending.begin())) {
      const auto& [time, frame] = *pending.begin();
      const auto ns = static_cast<std::uint64_t>(time.count());
      std::array<std::uint8_t, 16> header{};
      for (std::size_t at = 0;
           const std::uint64_t word : {ns / second, ns % second, frame.size(), frame.size()})
        write_little_endian(MutableBytes(header).subspan(4 * at++, 4), word);
      file << as_text(header) << as_text(frame);
    }
  }
};

}  // namespace fabscope::test
