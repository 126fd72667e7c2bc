// How soon the fuzzer finds each known defect, beside the same generator with no feedback.

#include <sys/resource.h>

#include <algorithm>
#include <cmath>
#include <list>
#include <sstream>
#include <thread>

#include "core/transports/builtin.h"
#include "fuzz/campaign/worker_command.h"
#include "fuzz/targets/target_list.h"
#include "fuzz/targets/worker_protocol.h"
#include "fuzz/triage/triage.h"
#include "fuzz/verify/verify.h"
#include "replay/io/child.h"
#include "tests/bench/program_cost.h"

namespace fabscope {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t seed_count = 5;
constexpr rlim_t cap_s = 60;
constexpr double most_seconds = 10;
constexpr double most_operations = 8;
constexpr std::size_t hardest_count = 10;
constexpr double least_gain = 2;

struct Trial {
  const Defect* defect;
  bool feedback;
  std::uint64_t seed;

  [[nodiscard]] std::string name() const {
    return fmt::format("{}-{}-{}", defect->name, feedback ? "guided" : "blind", seed);
  }
};

struct Score {
  bool found = false;
  double runs = 0;
  double seconds = 0;  ///< Of the worker's processor time, with its start.
  double operations = 0;
  bool replays = false;  ///< Exactly, with an error; and it passes once the defect is off.
};

bool tells_of_the_defect(const fs::path& capture, const Registry& registry) {
  return !capture.empty() && replay(capture, registry, ReplayMode::exact).verdict.passed() &&
         CaptureReader(capture).metadata().verdict.starts_with("fail") &&
         verify(capture, registry).verdict.passed();
}

/// Runs in a process of its own, whose only child so far is the worker.
Score run_trial(const Registry& registry, const Trial& trial, const fs::path& findings) {
  const TemporaryFolder folder;
  const fs::path input = folder.path() / "input";
  const fs::path log_path = folder.path() / "log";
  const TargetChoice choice{std::string(trial.defect->target), {std::string(trial.defect->name)}};
  const auto target = make_target(registry, choice.argument, choice.defects);
  write_starting_inputs(*target, folder.path() / "corpus");
  std::vector<std::string> command = worker_command(*target, choice, input, trial.seed);
  if (!trial.feedback) command.emplace_back(worker::no_feedback_option);
  command.push_back(folder.path() / "corpus");
  const rlimit cap{cap_s, cap_s};
  setrlimit(RLIMIT_CPU, &cap);
  Child(command, log_path).wait();

  const std::string log = read_whole(log_path);
  Score score{.found = fs::exists(input), .seconds = cpu_seconds_of_children()};
  std::istringstream(std::string(
      text_after(log, score.found ? "stat::number_of_executed_units:" : worker::progress_mark))) >>
      score.runs;
  if (!score.found || !trial.feedback) return score;
  const std::string_view reason = text_after(log, worker::failure_mark);
  // Trials that run at once may find the same input.
  fs::create_directories(findings / trial.name());
  const KeptFailure kept =
      keep_failure(registry, *target, reason.empty() ? crash_in(log) : Failure::from_text(reason),
                   as_bytes(read_whole(input)), log, findings / trial.name());
  score.operations = static_cast<double>(kept.operation_count);
  score.replays = tells_of_the_defect(kept.capture, registry);
  return score;
}

/// Each trial leaves one small file, so that an interrupted benchmark goes on where it was.
class Scores {
 public:
  explicit Scores(fs::path folder) : folder_(std::move(folder)) {
    fs::create_directories(findings());
  }

  [[nodiscard]] fs::path findings() const { return folder_ / "findings"; }
  [[nodiscard]] bool has(const Trial& trial) const { return fs::exists(folder_ / trial.name()); }

  void put(const Trial& trial, const Score& score) const {
    const fs::path part = folder_ / (trial.name() + ".part");
    OutputFile(part, Overwrite::allow)
        .commit(fmt::format("{:d} {} {} {} {:d}\n", score.found, score.runs, score.seconds,
                            score.operations, score.replays));
    fs::rename(part, folder_ / trial.name());
  }

  [[nodiscard]] std::vector<Score> of(const Defect& defect, bool feedback) const {
    std::vector<Score> scores(seed_count);
    for (std::uint64_t seed = 1; Score & score : scores)
      std::istringstream(read_text(folder_ / Trial{&defect, feedback, seed++}.name())) >>
          score.found >> score.runs >> score.seconds >> score.operations >> score.replays;
    return scores;
  }

 private:
  fs::path folder_;
};

double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? 0 : (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// A trial that found nothing counts as what it had used when it was stopped.
double median(std::span<const Score> scores, double Score::* field) {
  std::vector<double> values;
  for (const Score& score : scores)
    if (score.found || field != &Score::operations) values.push_back(score.*field);
  return median(values);
}

bool mostly_found(std::span<const Score> scores) {
  return 2 * std::ranges::count(scores, true, &Score::found) > std::ssize(scores);
}

std::string columns(std::span<const Score> scores) {
  const char* const bound = mostly_found(scores) ? "" : ">";
  return fmt::format("{}/{} {:>8} {:>7}", std::ranges::count(scores, true, &Score::found),
                     scores.size(), fmt::format("{}{:.0f}", bound, median(scores, &Score::runs)),
                     fmt::format("{}{:.1f}", bound, median(scores, &Score::seconds)));
}

/// How many times as long the hardest take without feedback, by the geometric mean. Neither search
/// alone says which those are, since the ones on which it had bad luck would count against it.
double gain_on_hardest(std::span<const Defect* const> defects, const Scores& scores) {
  std::vector<std::pair<double, double>> times;
  for (const Defect* defect : defects)
    times.emplace_back(median(scores.of(*defect, true), &Score::seconds),
                       median(scores.of(*defect, false), &Score::seconds));
  std::ranges::sort(times, std::greater(), [](const auto& it) { return it.first * it.second; });
  times.resize(std::min(times.size(), hardest_count));
  double sum = 0;
  for (const auto& [guided, blind] : times) sum += std::log(blind / guided);
  return std::exp(sum / static_cast<double>(times.size()));
}

bool report(std::span<const Defect* const> defects, const Scores& scores) {
  fmt::print("{:31} {:38} {}\n", "", "with feedback", "without");
  fmt::print("{:29} found     runs seconds operations replay  found     runs seconds\n", "defect");
  std::vector<double> sizes;
  std::size_t found_count = 0;
  std::size_t blind_count = 0;
  std::size_t broken_count = 0;
  for (const Defect* defect : defects) {
    const std::vector<Score> guided = scores.of(*defect, true);
    const std::vector<Score> blind = scores.of(*defect, false);
    for (const Score& score : guided) {
      if (score.found) sizes.push_back(score.operations);
      broken_count += score.found && !score.replays ? 1U : 0U;
    }
    found_count += median(guided, &Score::seconds) < most_seconds ? 1U : 0U;
    blind_count += median(blind, &Score::seconds) < most_seconds ? 1U : 0U;
    fmt::print("{:31} {} {:10.0f} {:6}    {}\n", defect->name, columns(guided),
               median(guided, &Score::operations),
               std::ranges::count(guided, true, &Score::replays), columns(blind));
  }
  fmt::print(
      "{} of {} have a median under {} s ({} without feedback); the median story has {} "
      "operations; {} of {} replay and verify\nstories: {}\n",
      found_count, defects.size(), most_seconds, blind_count, median(sizes),
      sizes.size() - broken_count, sizes.size(), scores.findings().string());
  const double gain = gain_on_hardest(defects, scores);
  fmt::print("on the {} hardest, feedback is {:.2f} times as fast (aim: {})\n",
             std::min(defects.size(), hardest_count), gain, least_gain);
  return found_count == defects.size() && median(sizes) <= most_operations && broken_count == 0 &&
         gain >= least_gain;
}

void run_trials(const Registry& registry, std::span<const Defect* const> defects,
                const Scores& scores) {
  std::list<Child> running;
  const auto wait_until_fewer_than = [&](std::size_t count) {
    while (running.remove_if([](Child& child) { return child.poll().has_value(); }),
           running.size() >= count)
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
  };
  for (const bool feedback : {true, false}) {
    for (const Defect* defect : defects) {
      for (std::uint64_t seed = 1; seed <= seed_count; ++seed) {
        const Trial trial{defect, feedback, seed};
        if (scores.has(trial)) continue;
        wait_until_fewer_than(std::max(1U, std::thread::hardware_concurrency()));
        fmt::print(stderr, "{}\n", trial.name());
        running.emplace_back([&] {
          scores.put(trial, run_trial(registry, trial, scores.findings()));
          return 0;
        });
      }
    }
  }
  wait_until_fewer_than(1);
}

}  // namespace
}  // namespace fabscope

/// The arguments name the defects to try; by default, all.
int main(int argc, char** argv) try {
  using namespace fabscope;
  const Registry registry(builtin_transports());
  const std::vector<std::string> names(argv + 1, argv + argc);
  registry.require_defects(names);
  std::vector<const Defect*> defects;
  for (const Transport& transport : registry.transports())
    for (const Defect& defect : transport.defects)
      if (names.empty() || std::ranges::count(names, defect.name) != 0) defects.push_back(&defect);

  // Scores belong to one build of the worker.
  const std::filesystem::path worker = find_worker();
  const Scores scores(worker.parent_path() /
                      fmt::format("defects-{:08x}", crc32(as_bytes(read_whole(worker)))));
  run_trials(registry, defects, scores);
  return report(defects, scores) ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 2;
}
