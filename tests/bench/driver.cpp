// Schedules a second of the mended example driver in the sanitized worker, and how many the racy
// one takes to fail; and `replay --verify` beside a search; and how soon a search with no scenario
// finds each known bug. Time is the CPU time of whole commands, so it includes their start.

#include <algorithm>
#include <cmath>

#include "core/base/input_error.h"
#include "core/base/text.h"
#include "fuzz/triage/crashes.h"
#include "replay/io/child.h"
#include "replay/io/files.h"
#include "tests/bench/program_cost.h"
#include "tests/driver/known_bugs.h"

namespace fabscope {
namespace {

/// Gives its output, if it ends with that status.
std::string run_fabscope(std::vector<std::string> words, int status = 0) {
  words.insert(words.begin(), FABSCOPE_BINARY);
  if (Child(words, "said").wait() != status) throw InputError(read_whole("said"));
  return read_whole("said");
}

/// Of the time that verifying the fix takes to that of 3,000 schedules. The two take turns.
double verify_ratio() {
  constexpr std::size_t round_count = 5;
  run_fabscope({"run", "pinner.fab", "--module=racy.so", "--explore=1000", "-o", "race.fabcap"}, 1);
  std::vector<double> ratios;
  for (std::size_t round = 0; round < round_count; ++round) {
    const double start = cpu_seconds_of_children();
    run_fabscope({"replay", "race.fabcap", "--verify", "--module=mended.so"});
    const double middle = cpu_seconds_of_children();
    run_fabscope({"run", "pinner.fab", "--module=mended.so", "--explore=3000"});
    ratios.push_back((middle - start) / (cpu_seconds_of_children() - middle));
  }
  std::ranges::sort(ratios);
  return ratios[round_count / 2];
}

/// Whether each search finds each bug in time.
bool finds_known_bugs() {
  constexpr unsigned seed_count = 5;
  constexpr double target_s = 30;
  const auto worker = std::filesystem::path(FABSCOPE_BINARY).replace_filename(worker::executable);
  fmt::print("no scenario: seconds to each bug in {} searches (the target is under {})\n",
             seed_count, target_s);
  double longest = 0;
  for (const test::BuggyDriver& driver : test::buggy_drivers()) {
    run_fabscope(
        {"driver", "build", driver.path(), std::string(driver.option), "-o", "it.so", "--force"});
    std::map<std::string_view, std::vector<double>> times;
    for (unsigned seed = 1; seed <= seed_count; ++seed) {
      const auto found = search_for(driver, worker, "it.so", seed, 60'000);
      for (const test::KnownBug& bug : driver.bugs)
        times[bug.name].push_back(found.contains(bug.name) ? found.at(bug.name) : HUGE_VAL);
    }
    for (const test::KnownBug& bug : driver.bugs) {
      std::vector<double>& seconds = times[bug.name];
      std::ranges::sort(seconds);
      longest = std::max(longest, seconds.back());
      fmt::print("  {:<9} {:<32} median {:5.2f}, at most {:5.2f}\n", driver.name, bug.name,
                 seconds[seed_count / 2], seconds.back());
    }
  }
  return longest < target_s;
}

int measure() {
  constexpr std::uint64_t schedule_count = 10'000;
  constexpr double target_per_s = 500;
  constexpr std::uint64_t search_count = 21;
  const TemporaryFolder folder;
  std::filesystem::current_path(folder.path());
  run_fabscope({"driver", "examples", "."});
  run_fabscope({"driver", "build", "pinner.c", "-o", "racy.so"});
  run_fabscope({"driver", "build", "pinner.c", "-DMENDED", "-o", "mended.so"});

  const double start = cpu_seconds_of_children();
  run_fabscope(
      {"run", "pinner.fab", "--module=mended.so", fmt::format("--explore={}", schedule_count)});
  const double per_s = schedule_count / (cpu_seconds_of_children() - start);
  fmt::print("mended: {} schedules pass, at {:.0f} a second ({:.1f} times the target of {})\n",
             schedule_count, per_s, per_s / target_per_s, target_per_s);

  std::vector<std::uint64_t> counts;
  for (std::uint64_t search = 0; search < search_count; ++search) {
    const std::string said =
        run_fabscope({"run", "pinner.fab", "--module=racy.so", "--explore=1000",
                      fmt::format("--seed={}", 1 + 1000 * search)},
                     1);
    counts.push_back(parse_number(split(text_after(said, "explored "), ' ').at(0)).value_or(0));
  }
  std::ranges::sort(counts);
  fmt::print("racy: {} searches fail after a median of {} schedules, and at most {}\n",
             search_count, counts[search_count / 2], counts.back());
  const double ratio = verify_ratio();
  fmt::print("verify: {:.2f} times as long as --explore 3000 (the target is at most 1)\n", ratio);
  const bool finds = finds_known_bugs();
  return per_s >= target_per_s && ratio <= 1 && finds ? 0 : 1;
}

}  // namespace
}  // namespace fabscope

int main() try { return fabscope::measure(); } catch (const std::exception& error) {
  static_cast<void>(std::fputs(error.what(), stderr));
  return 2;
}
