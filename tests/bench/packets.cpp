// `check` and `import` on a pcap of SENDs of 256 random bytes that alternate with their ACKs over
// 1,000 connections, beside tshark printing three fields of each packet. Each runs as the program
// that a user would run, and is measured by its elapsed time, its CPU time and its peak of resident
// memory.

#include <benchmark/benchmark.h>
#include <fmt/core.h>

#include <fstream>
#include <random>

#include "core/transports/roce/port.h"
#include "replay/files.h"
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
  void measure(benchmark::State& state, const std::string& program, std::uint64_t millions) {
    const std::string pcap = folder_.path() / fmt::format("{}.pcap", millions);
    const std::string output = folder_.path() / "a.fabcap";
    if (!std::filesystem::exists(pcap)) write_pcap(pcap, millions * million);
    std::vector<std::string> words{FABSCOPE_BINARY, "check", "--fail-on", "note", pcap};
    if (program == "import") words = {FABSCOPE_BINARY, "import", pcap, "-o", output};
    if (program == "tshark")
      words = {"tshark", "-n",
               "-r",     pcap,
               "-T",     "fields",
               "-e",     "infiniband.bth.opcode",
               "-e",     "infiniband.bth.destqp",
               "-e",     "infiniband.bth.psn"};
    Cost mean;
    while (state.KeepRunning()) {
      const std::optional<Cost> cost = cost_of(words);
      std::filesystem::remove(output);
      if (!cost) {
        state.SkipWithError("the program is missing, or failed");
        return;
      }
      state.SetIterationTime(cost->seconds);
      const auto count = static_cast<double>(state.max_iterations);
      mean = {mean.seconds + cost->seconds / count, mean.cpu_seconds + cost->cpu_seconds / count,
              std::max(mean.mebibytes, cost->mebibytes)};
    }
    state.counters["MiB"] = mean.mebibytes;
    if (millions == 1) on_a_million_[program] = mean;
    if (millions == 1 && on_a_million_.contains("tshark")) {
      state.counters["x as fast as tshark"] = on_a_million_["tshark"].seconds / mean.seconds;
      state.counters["x by CPU time"] = on_a_million_["tshark"].cpu_seconds / mean.cpu_seconds;
    }
    if (millions > 1 && on_a_million_.contains(program)) {
      state.counters["x time of 1M"] = mean.seconds / on_a_million_[program].seconds;
      state.counters["x memory of 1M"] = mean.mebibytes / on_a_million_[program].mebibytes;
    }
  }

 private:
  TemporaryFolder folder_;
  std::map<std::string, Cost> on_a_million_;
};

}  // namespace
}  // namespace fabscope

int main(int argc, char** argv) try {
  benchmark::Initialize(&argc, argv);
  fabscope::PacketBench bench;
  for (const auto& [program, millions, runs] :
       {std::tuple("tshark", 1U, 1), std::tuple("check", 1U, 10), std::tuple("check", 10U, 1),
        std::tuple("import", 1U, 10), std::tuple("import", 10U, 1)})
    benchmark::RegisterBenchmark(fmt::format("{}/{}M", program, millions).c_str(),
                                 [&bench, program, millions](benchmark::State& state) {
                                   bench.measure(state, program, millions);
                                 })
        ->Unit(benchmark::kMillisecond)
        ->UseManualTime()
        ->Iterations(runs);
  return benchmark::RunSpecifiedBenchmarks() == 0 ? 1 : 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
