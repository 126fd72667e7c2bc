// How long the real window takes, under Xvfb, to draw its first frame and to complete the overview,
// beside `check` on the same file. Each figure is the median of three fresh processes.

#include <fstream>

#include "app/gui/display.h"
#include "core/transports/builtin.h"
#include "replay/io/files.h"
#include "tests/bench/on_display.h"
#include "tests/bench/program_cost.h"
#include "tests/support/cluster_pcap.h"

namespace fabscope::gui {
namespace {

using namespace std::chrono_literals;

struct OverviewCost {
  double first_frame = 0;  ///< In processor time, as is `longest_frame`.
  double complete = 0;     ///< By the clock, as is `check`.
  double longest_frame = 0;
  double mebibytes = 0;
  double check = 0;
};

double own_cpu_seconds(int who) {
  rusage usage{};
  getrusage(who, &usage);
  return cpu_seconds_in(usage);
}

/// It draws as the window does while nobody touches it.
OverviewCost watch_opening(const std::filesystem::path& file, const std::filesystem::path& screen) {
  const Clock::time_point start = Clock::now();
  const Registry registry(builtin_transports());
  const WindowRequest request{
      .file = file, .view = "overview", .transcript = screen, .width = 1440, .height = 900};
  Workbench workbench(registry, request);
  Display display(workbench, request);
  display.draw_frame();
  OverviewCost cost{.first_frame = own_cpu_seconds(RUSAGE_THREAD)};
  while (!read_whole(screen).contains("Slowest ACK: ")) {
    const double before = own_cpu_seconds(RUSAGE_THREAD);
    display.turn();
    cost.longest_frame = std::max(cost.longest_frame, own_cpu_seconds(RUSAGE_THREAD) - before);
    if (Clock::now() - start > 10min) throw std::runtime_error("the overview did not come");
  }
  cost.complete = std::chrono::duration<double>(Clock::now() - start).count();
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  cost.mebibytes = static_cast<double>(usage.ru_maxrss) / 1024;
  return cost;
}

OverviewCost overview_cost(const std::filesystem::path& file) {
  constexpr std::array figures{&OverviewCost::first_frame, &OverviewCost::complete,
                               &OverviewCost::longest_frame, &OverviewCost::mebibytes,
                               &OverviewCost::check};
  std::array<OverviewCost, 3> rounds;
  for (OverviewCost& round : rounds) {
    const TemporaryFolder folder;
    const auto measure = [&] {
      setenv("XDG_STATE_HOME", folder.path().c_str(), 1);
      const OverviewCost cost = watch_opening(file, folder.path() / "screen");
      std::ofstream results(folder.path() / "results");
      for (const auto figure : figures) results << cost.*figure << '\n';
      return 0;
    };
    if (Child(measure).wait() != 0) throw std::runtime_error("the window failed");
    std::ifstream results(folder.path() / "results");
    for (const auto figure : figures) results >> round.*figure;
    round.check = cost_of({FABSCOPE_BINARY, "check", file}, "/dev/null", 1).seconds;
  }
  OverviewCost median;
  for (const auto figure : figures) {
    std::ranges::sort(rounds, {}, figure);
    median.*figure = rounds[1].*figure;
  }
  return median;
}

int compare_overviews() {
  constexpr double most_ratio = 2;
  constexpr double most_mebibytes = 500;
  const auto cluster = [](std::uint32_t connection_count, std::uint64_t round_count) {
    return test::ClusterPcap{connection_count, 20, round_count, 20us, {171, 12}, {40, 25}, 997};
  };
  const TemporaryFolder folder;
  bool all_hold = true;
  std::map<std::string_view, double> small_first_frames;
  fmt::print("{:<42}{:>16}{:>12}{:>19}{:>17}{:>8}\n", "", "first frame, ms", "check, s",
             "overview, s", "worst frame, ms", "MiB");
  for (const auto& [name, traffic] : {std::pair("100,000 events", cluster(300, 84)),
                                      {"10,000,000 events", cluster(300, 8400)},
                                      {"10,000 connections", cluster(10'000, 50)}}) {
    const std::string pcap = folder.path() / "a.pcap";
    const std::string capture = folder.path() / "a.fabcap";
    traffic.write(pcap);
    cost_of({FABSCOPE_BINARY, "import", pcap, "-o", capture, "--force"}, "/dev/null", 0);
    for (const auto& [form, file] : {std::pair("capture", capture), {"pcap", pcap}}) {
      const OverviewCost cost = overview_cost(file);
      const auto [small, is_small] = small_first_frames.try_emplace(form, cost.first_frame);
      const double frame_ratio = cost.first_frame / small->second;
      const double check_ratio = cost.complete / cost.check;
      // On a small file, opening the window takes longer than all the rest.
      const bool holds = is_small || (frame_ratio <= most_ratio && check_ratio <= most_ratio &&
                                      cost.mebibytes < most_mebibytes);
      fmt::print("{:<42}{:>8.0f} ({:4.1f}x){:>12.2f}{:>12.2f} ({:4.1f}x){:>16.0f}{:>8.0f}{}\n",
                 fmt::format("{}, {}", name, form), 1e3 * cost.first_frame, frame_ratio, cost.check,
                 cost.complete, check_ratio, 1e3 * cost.longest_frame, cost.mebibytes,
                 holds ? "" : "  MISSED");
      static_cast<void>(std::fflush(stdout));
      all_hold = all_hold && holds;
    }
  }
  return all_hold ? 0 : 1;
}

}  // namespace
}  // namespace fabscope::gui

int main(int argc, char** argv) {
  return fabscope::run_on_a_display(argc, argv, fabscope::gui::compare_overviews);
}
