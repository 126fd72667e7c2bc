// `check` and `import` on a pcap of SENDs of 256 random bytes that alternate with their ACKs over
// 1,000 connections, beside tshark printing three fields of each packet. Each runs as the program
// that a user would run. They take turns for three rounds, so that they meet the same load, and the
// best round of each counts. A round has ten runs on a million packets for one on ten million.

#include <fstream>
#include <map>
#include <random>

#include "core/transports/roce/model/port.h"
#include "replay/io/files.h"
#include "tests/bench/program_cost.h"

namespace fabscope {
namespace {

constexpr std::uint64_t million = 1'000'000;

void write_pcap(const std::filesystem::path& path, std::uint64_t packet_count) {
  constexpr std::uint32_t connection_count = 1000;
  constexpr std::uint32_t host_count = 20;
  std::ofstream file(path, std::ios::binary);
  file << as_text(from_hex("d4c3b2a1 02000400 00000000 00000000 ffff0000 01000000"));
  std::mt19937_64 random(1);
  std::vector<roce::Psn> first_psns(connection_count);
  for (roce::Psn& psn : first_psns) psn = roce::Psn(random());
  std::array<std::uint8_t, 256> payload{};
  for (std::uint64_t index = 0; index < packet_count; ++index) {
    const auto connection = static_cast<std::uint32_t>(index / 2 % connection_count);
    const auto round = static_cast<std::int64_t>(index / 2 / connection_count);
    const auto host = [&](std::uint8_t side) {
      return roce::Address::from(std::array<std::uint8_t, 4>{
          10, side, 0, static_cast<std::uint8_t>(1 + connection % host_count)});
    };
    roce::Path route{
        .local = host(1), .remote = host(2), .remote_qpn = roce::Qpn{0x1000 + connection}};
    roce::Outgoing packet{.psn = first_psns[connection] + round, .msn = roce::Psn() + round + 1};
    if (index % 2 == 0) {
      for (std::size_t at = 0; at < payload.size(); at += 8)
        write_little_endian(MutableBytes(payload).subspan(at, 8), random());
      packet.ack_request = true;
      packet.payload = payload;
    } else {
      route = {.local = host(2), .remote = host(1), .remote_qpn = roce::Qpn{0x2000 + connection}};
      packet.opcode = roce::opcode::acknowledge;
    }
    const Bytes frame =
        roce::encode_frame({.ip_id = static_cast<std::uint16_t>(round)}, route, packet);
    std::array<std::uint8_t, 16> header{};
    for (std::size_t at = 0;
         const std::uint64_t word : {index / million, index % million, frame.size(), frame.size()})
      write_little_endian(MutableBytes(header).subspan(4 * at++, 4), word);
    file << as_text(header) << as_text(frame);
  }
  if (!file.flush()) throw std::runtime_error("cannot write " + path.string());
  // Otherwise the disk is still busy with this when an import wants it.
  sync();
}

class PacketBench {
 public:
  PacketBench() {
    for (const unsigned millions : {1U, 10U}) write_pcap(pcap_of(millions), millions * million);
  }

  void take_round() {
    keep_best(tshark_,
              {"tshark", "-n", "-r", pcap_of(1), "-T", "fields", "-e", "infiniband.bth.opcode",
               "-e", "infiniband.bth.destqp", "-e", "infiniband.bth.psn"},
              1);
    for (const unsigned millions : {1U, 10U})
      keep_best(checks_[millions],
                {FABSCOPE_BINARY, "check", "--fail-on", "note", pcap_of(millions)}, 10 / millions);
    for (const unsigned millions : {1U, 10U})
      keep_best(imports_[millions], {FABSCOPE_BINARY, "import", pcap_of(millions), "-o", output_},
                10 / millions);
  }

  void print() const {
    fmt::print("tshark  a million packets: {:.2f} s, {:.0f} MiB\n", tshark_.seconds,
               tshark_.mebibytes);
    for (const auto& [name, costs] : {std::pair("check", checks_), std::pair("import", imports_)}) {
      const Cost few = costs.at(1);
      const Cost many = costs.at(10);
      fmt::print(
          "{:<7} a million packets: {:.2f} s, {:.0f} MiB, {:.1f} x as fast as tshark ({:.1f} x by "
          "CPU time)\n",
          name, few.seconds, few.mebibytes, tshark_.seconds / few.seconds,
          tshark_.cpu_seconds / few.cpu_seconds);
      fmt::print("{:<7} ten million: {:.1f} x the time, {:.2f} x the memory\n", name,
                 many.seconds / few.seconds, many.mebibytes / few.mebibytes);
    }
  }

 private:
  [[nodiscard]] std::string pcap_of(unsigned millions) const {
    return folder_.path() / fmt::format("{}.pcap", millions);
  }

  void keep_best(Cost& best, const std::vector<std::string>& words, unsigned run_count) const {
    Cost mean;
    for (unsigned run = 0; run < run_count; ++run) {
      const Cost cost = cost_of(words);
      std::filesystem::remove(output_);
      mean = {mean.seconds + cost.seconds / run_count,
              mean.cpu_seconds + cost.cpu_seconds / run_count,
              std::max(mean.mebibytes, cost.mebibytes)};
    }
    if (best.seconds == 0 || mean.seconds < best.seconds) best = mean;
  }

  TemporaryFolder folder_;
  std::string output_ = folder_.path() / "a.fabcap";
  Cost tshark_;
  std::map<unsigned, Cost> checks_;  ///< By millions of packets.
  std::map<unsigned, Cost> imports_;
};

}  // namespace
}  // namespace fabscope

int main() try {
  fabscope::PacketBench bench;
  for (int round = 0; round < 3; ++round) bench.take_round();
  bench.print();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
