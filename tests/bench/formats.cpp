// Every way of printing, querying and exporting a capture, beside `check` of the same capture, at a
// usual size and at ten times that. The figures are the least processor time of three whole
// commands.

#include <cmath>

#include "replay/io/files.h"
#include "tests/bench/program_cost.h"
#include "tests/support/cluster_pcap.h"

namespace fabscope {
namespace {

struct OutputFormat {
  std::string_view name;
  std::vector<std::string> words;  ///< The capture comes after the first.
  double most_ratio = 5;
};

std::vector<OutputFormat> output_formats() {
  const auto exported = [](const char* format) {
    return std::vector<std::string>{"export", "-o", "-", "--format", format};
  };
  return {{"check", {"check"}},
          {"events", {"events"}, HUGE_VAL},
          {"events --json", {"events", "--json"}},
          {"export, CSV", exported("csv")},
          {"export, Perfetto", exported("perfetto")},
          {"export, pcapng", exported("pcapng")},
          {"export, HTML", exported("html")},
          {"sql, by a field", {"sql", "SELECT bth_opcode, count(*) FROM events GROUP BY 1"}},
          {"sql, by object", {"sql", "SELECT object, count(*) FROM events GROUP BY 1"}},
          {"sql, one event", {"sql", "SELECT * FROM events WHERE seq = 150000"}, 0.25},
          {"events, one event", {"events", "--filter", "seq == 150000"}, 0.25}};
}

void make_capture(bool is_imported, std::uint64_t scale, const std::string& capture) {
  if (is_imported) {
    test::ClusterPcap{.round_count = 167 * scale, .loss_period = 997}.write(capture + ".pcap");
    cost_of({FABSCOPE_BINARY, "import", capture + ".pcap", "-o", capture});
  } else {
    cost_of({FABSCOPE_BINARY, "run", "mlx5-stream", "--set",
             fmt::format("messages={}", 4500 * scale), "-o", capture});
  }
}

bool compare_formats(bool is_imported) {
  constexpr double most_growth = 12;
  const std::vector<OutputFormat> formats = output_formats();
  const TemporaryFolder folder;
  std::array<std::vector<Cost>, 2> costs;
  for (std::size_t size = 0; size < costs.size(); ++size) {
    const std::string capture = folder.path() / fmt::format("{}.fabcap", size);
    make_capture(is_imported, size == 0 ? 1 : 10, capture);
    costs[size].resize(formats.size());
    for (std::size_t turn = 0; turn < 3 * formats.size(); ++turn) {
      std::vector<std::string> words = formats[turn % formats.size()].words;
      words.insert(words.begin() + 1, capture);
      words.insert(words.begin(), FABSCOPE_BINARY);
      keep_cheapest(costs[size][turn % formats.size()], cost_of(words));
    }
  }
  fmt::print("{:<26}{:>10}{:>10}{:>24}\n",
             is_imported ? "2 million imported events" : "2 million simulated events", "seconds",
             "x check", "x a tenth of the events");
  bool all_hold = true;
  for (std::size_t index = 0; index < formats.size(); ++index) {
    const double seconds = costs[1][index].cpu_seconds;
    const double ratio = seconds / costs[1][0].cpu_seconds;
    const double growth = seconds / costs[0][index].cpu_seconds;
    const bool holds = ratio <= formats[index].most_ratio && growth <= most_growth;
    fmt::print("  {:<24}{:>10.2f}{:>10.2f}{:>24.1f}{}\n", formats[index].name, seconds, ratio,
               growth, holds ? "" : "  MISSED");
    all_hold &= holds;
  }
  return all_hold;
}

}  // namespace
}  // namespace fabscope

int main() try {
  const bool simulated_hold = fabscope::compare_formats(false);
  return fabscope::compare_formats(true) && simulated_hold ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
