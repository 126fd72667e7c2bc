// How whole commands scale: with ten times the events, with ten times the connections, and in
// finding a rare value among ten million events. Each figure is the least of three runs or more.

#include <fmt/format.h>

#include <map>

#include "replay/io/files.h"
#include "replay/store/capture_reader.h"
#include "tests/bench/program_cost.h"

namespace fabscope {
namespace {

using Words = std::vector<std::string>;

/// Each gives about 45 events.
constexpr unsigned million_events_of_messages = 22'100;

class ScaleBench {
 public:
  void compare_lengths() const {
    std::array<std::array<Cost, 3>, 2> costs;
    for (unsigned longer = 0; longer < 2; ++longer) {
      const unsigned messages = million_events_of_messages * (longer == 0 ? 1 : 10);
      costs[longer] = {record({"mlx5-stream", "--set", fmt::format("messages={}", messages)}),
                       least_cost({"replay", capture_}), least_cost({"check", capture_})};
      fmt::print("mlx5-stream with {} events: replay takes {:.2f} x the time of recording\n",
                 event_count(), costs[longer][1].seconds / costs[longer][0].seconds);
    }
    for (std::size_t index = 0; const std::string_view command : {"run -o", "replay", "check"}) {
      const auto& [few, many] = std::tie(costs[0][index], costs[1][index]);
      fmt::print(
          "{:<7} ten times the events: {:.1f} x the time, {:.2f} x the memory ({:.0f} MiB)\n",
          command, many.seconds / few.seconds, many.mebibytes / few.mebibytes, many.mebibytes);
      ++index;
    }
  }

  /// On the capture that `compare_lengths` leaves.
  void compare_filters() const {
    const std::string unindexed = folder_.path() / "unindexed.fabcap";
    std::filesystem::copy_file(capture_, unindexed);
    Database(unindexed, Database::Access::write).execute("DROP TABLE field_index");
    // One value that rises through the run, and one that is scattered over its whole range.
    const Words first{"events", capture_, "--filter", "bth.psn == 150000", "--json"};
    static_cast<void>(least_cost(first));
    const std::string printed = read_whole(output_);
    constexpr std::string_view key = R"("invariant.crc":)";
    const std::string crc =
        std::to_string(std::stoull(printed.substr(printed.find(key) + key.size())));
    for (const std::string& filter : {first[3], "invariant.crc == " + crc}) {
      const Cost slow = least_cost({"events", unindexed, "--filter", filter}, 1);
      const std::string expected = read_whole(output_);
      const Cost fast = least_cost({"events", capture_, "--filter", filter});
      if (expected.empty() || read_whole(output_) != expected)
        throw std::runtime_error("the index changes the result of " + filter);
      fmt::print("{}: {:.2f} s, {:.0f} x as fast as decoding every event\n", filter, fast.seconds,
                 slow.seconds / fast.seconds);
    }
  }

  void compare_connections() const {
    const std::string scenario = folder_.path() / "connections.fab";
    for (const bool shares_thread : {true, false}) {
      // They take turns, so that they meet the same load.
      std::map<unsigned, double> costs{
          {1, HUGE_VAL}, {10, HUGE_VAL}, {100, HUGE_VAL}, {1000, HUGE_VAL}};
      for (int round = 0; round < 7; ++round)
        for (auto& [count, cost] : costs) {
          write_whole(scenario, streams(count, shares_thread));
          const double seconds = record({scenario}, 1).seconds;
          cost = std::min(cost, seconds / static_cast<double>(event_count()));
        }
      for (const auto& [count, cost] : costs)
        fmt::print("{:>4} connections on {}: {:.0f} ns an event{}\n", count,
                   shares_thread ? "one thread" : "a thread each", cost * 1e9,
                   count == 1
                       ? ""
                       : fmt::format(", {:.2f} x that of a tenth", cost / costs.at(count / 10)));
    }
  }

 private:
  /// As mlx5-stream, with the same number of messages spread over the connections.
  static std::string streams(unsigned count, bool shares_thread) {
    const unsigned per_thread = shares_thread ? count : 1;
    // A card takes at most 256.
    constexpr unsigned per_card = 100;
    std::string text = "node host\nlimit steps=1000000000\n";
    for (unsigned first = 0; first < count; first += per_card)
      text += fmt::format("fpga card{} on host\n", first / per_card);
    for (unsigned first = 0; first < count; first += per_thread) {
      const auto add_for_each = [&](std::string_view line) {
        for (unsigned index = first; index < first + per_thread; ++index)
          text += fmt::format(fmt::runtime(line), index, index / per_card);
      };
      text += fmt::format("thread app{} on host\n", first);
      add_for_each("  c{} = mlx5.create card{} tx_size=64 rx_size=4 peer=sink -> 0\n");
      text += fmt::format("  repeat {}\n", million_events_of_messages / count);
      add_for_each("    mlx5.send c{} bytes=256 -> 0\n    sleep 2us\n");
      text += "  wait idle\n";
      add_for_each("  mlx5.destroy c{}\n");
    }
    return text;
  }

  [[nodiscard]] Cost least_cost(Words words, int run_count = 3) const {
    const bool records = words[0] == "run";
    words.insert(words.begin(), FABSCOPE_BINARY);
    Cost least{.seconds = HUGE_VAL};
    while (run_count-- > 0) {
      if (records) std::filesystem::remove(capture_);
      least = std::ranges::min(least, cost_of(words, output_), {}, &Cost::seconds);
    }
    return least;
  }

  [[nodiscard]] Cost record(Words words, int run_count = 3) const {
    words.insert(words.begin(), {"run", "-o", capture_});
    return least_cost(words, run_count);
  }

  [[nodiscard]] std::uint64_t event_count() const { return CaptureReader(capture_).event_count(); }

  TemporaryFolder folder_;
  std::string capture_ = folder_.path() / "a.fabcap";
  std::string output_ = folder_.path() / "output";
};

}  // namespace
}  // namespace fabscope

int main() try {
  const fabscope::ScaleBench bench;
  bench.compare_lengths();
  bench.compare_filters();
  bench.compare_connections();
  return 0;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
