// `check` and `import` on pcaps of several kinds, beside tshark printing three fields of each
// packet. Each runs as the program that a user would run. They take turns for three rounds, so that
// they meet the same load, and the round with the least processor time counts.

#include "replay/io/files.h"
#include "tests/bench/program_cost.h"
#include "tests/support/cluster_pcap.h"

namespace fabscope {
namespace {

using test::ClusterPcap;

struct PacketLoad {
  std::string_view name;
  ClusterPcap traffic;
  double share = 0.5;  ///< Of the ratios below that it has to reach.
};

constexpr double least_check_ratio = 50;
constexpr double least_import_ratio = 20;
constexpr ClusterPcap plain_sends{.connection_count = 1000, .host_count = 20, .round_count = 500};

constexpr auto packet_loads = std::to_array<PacketLoad>({
    {"a million SENDs and ACKs", plain_sends, 1},
    {"the same, 1 in 11 lost",
     {.connection_count = 1000, .host_count = 20, .round_count = 420, .loss_period = 11}},
    {"the same, 100,000 connections",
     {.connection_count = 100'000, .host_count = 20, .round_count = 5}},
    {"a GiB in WRITEs of 256 KiB",
     {.connection_count = 100, .round_count = 41, .write_packet_count = 64}},
});

struct PacketCosts {
  Cost tshark;
  Cost check;
  Cost import;
};

PacketCosts packet_costs(const ClusterPcap& traffic, bool runs_tshark) {
  const TemporaryFolder folder;
  const std::string pcap = folder.path() / "a.pcap";
  const std::string capture = folder.path() / "a.fabcap";
  traffic.write(pcap);
  // Otherwise the disk is still busy with this when an import wants it.
  sync();
  PacketCosts best;
  for (int round = 0; round < 3; ++round) {
    if (runs_tshark)
      keep_cheapest(best.tshark, cost_of({"tshark", "-n", "-r", pcap, "-T", "fields", "-e",
                                          "infiniband.bth.opcode", "-e", "infiniband.bth.destqp",
                                          "-e", "infiniband.bth.psn"}));
    keep_cheapest(best.check, cost_of({FABSCOPE_BINARY, "check", pcap}));
    keep_cheapest(best.import, cost_of({FABSCOPE_BINARY, "import", pcap, "-o", capture}));
    std::filesystem::remove(capture);
  }
  return best;
}

bool print_beside_tshark(std::string_view name, const Cost& cost, const Cost& tshark,
                         double least_ratio) {
  const double ratio = tshark.cpu_seconds / cost.cpu_seconds;
  fmt::print("  {:<7}{:6.2f} s,{:5.0f} MiB,{:6.1f} x as fast as tshark ({:.1f} x by the clock){}\n",
             name, cost.cpu_seconds, cost.mebibytes, ratio, tshark.seconds / cost.seconds,
             ratio < least_ratio ? "  MISSED" : "");
  return ratio >= least_ratio;
}

bool compare_with_tshark() {
  constexpr double most_growth = 12;
  bool all_hold = true;
  PacketCosts few;
  for (const auto& [name, traffic, share] : packet_loads) {
    const PacketCosts costs = packet_costs(traffic, true);
    if (share == 1) few = costs;
    fmt::print("{}\n  tshark {:6.2f} s,{:5.0f} MiB\n", name, costs.tshark.cpu_seconds,
               costs.tshark.mebibytes);
    all_hold &= print_beside_tshark("check", costs.check, costs.tshark, share * least_check_ratio);
    all_hold &=
        print_beside_tshark("import", costs.import, costs.tshark, share * least_import_ratio);
  }
  ClusterPcap longer = plain_sends;
  longer.round_count *= 10;
  const PacketCosts many = packet_costs(longer, false);
  for (const auto& [name, cost] :
       {std::pair("check", &PacketCosts::check), {"import", &PacketCosts::import}}) {
    const double growth = (many.*cost).cpu_seconds / (few.*cost).cpu_seconds;
    fmt::print("{:<7} of ten million: {:.1f} x the time, {:.2f} x the memory{}\n", name, growth,
               (many.*cost).mebibytes / (few.*cost).mebibytes,
               growth > most_growth ? "  MISSED" : "");
    all_hold &= growth <= most_growth;
  }
  return all_hold;
}

}  // namespace
}  // namespace fabscope

int main() try {
  return fabscope::compare_with_tshark() ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
