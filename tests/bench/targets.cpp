// Each fuzz target's runs a second in the sanitized worker, as a fraction of those of an empty
// libFuzzer target under the same sanitizers. Usage: fabscope-bench-targets [TARGET...]
//
// Time is CPU time, from the end of loading the starting inputs. A shared machine's speed drifts,
// so each target and the empty one take short turns.

#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <ctime>
#include <thread>

#include "core/base/text.h"
#include "core/transports/builtin.h"
#include "replay/io/child.h"
#include "fuzz/campaign/journal.h"
#include "fuzz/targets/target_list.h"
#include "fuzz/targets/worker_protocol.h"
#include "replay/io/files.h"

namespace fabscope {
namespace {

using namespace std::chrono_literals;

struct Speed {
  double runs_per_s = 0;
  double events_per_run = 0;
};

double cpu_seconds_of(const Child& child) {
  clockid_t clock{};
  timespec time{};
  if (clock_getcpuclockid(child.id(), &clock) != 0 || clock_gettime(clock, &time) != 0) return 0;
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_nsec) / 1e9;
}

/// A fuzzer that has loaded its starting inputs, and runs only when it is given a turn.
class PausedFuzzer {
 public:
  PausedFuzzer(const std::vector<std::string>& command, const CampaignFolder& folder)
      : log_(folder.log_of("bench")),
        journal_(folder, {.name = "bench"}, retry_in_worker("")),
        runs_before_(entries_of(folder.corpus()).size()),
        child_(command, log_, folder.root) {
    wait_for([&] { return read_whole(log_).contains("INITED"); });
    child_.send(SIGSTOP);
    start_ = cpu_seconds_of(child_);
  }

  void run_until(double seconds) {
    child_.send(SIGCONT);
    wait_for([&] { return cpu_seconds_of(child_) - start_ > seconds; });
    child_.send(SIGSTOP);
  }

  Speed finish() {
    const double spent = cpu_seconds_of(child_) - start_;
    child_.send(SIGTERM);
    child_.send(SIGCONT);
    child_.wait();
    journal_.read_to_end();
    const FuzzProgress& progress = journal_.job.progress;
    // Events are told once a second, with the runs that they belong to.
    const std::string log = read_whole(log_);
    const std::string_view told = text_after(log, worker::progress_mark);
    const std::uint64_t told_runs = parse_number(told.substr(0, told.find('\t'))).value_or(1);
    return {static_cast<double>(progress.run_count - std::min(progress.run_count, runs_before_)) /
                spent,
            static_cast<double>(progress.event_count) / static_cast<double>(told_runs)};
  }

 private:
  void wait_for(const std::function<bool()>& condition) {
    for (; !condition(); std::this_thread::sleep_for(5ms))
      if (child_.poll()) throw InputError(read_whole(log_));
  }

  std::filesystem::path log_;
  Journal journal_;
  std::uint64_t runs_before_;
  Child child_;
  double start_ = 0;
};

std::vector<std::string> empty_command() {
  const std::filesystem::path program =
      find_worker().parent_path() / "../sanitize/fabscope-empty-target";
  if (!std::filesystem::exists(program))
    throw InputError(program.string() + " is missing; './dev build' makes it");
  return {program, "-print_final_stats=1"};
}

/// Writes what the command reads.
std::vector<std::string> command_for(const Target& target, const CampaignFolder& folder) {
  std::vector<std::string> command =
      worker_command(target, {target.name()}, folder.artifact_of("bench"), 1);
  command.emplace_back(worker::keep_going_option);
  if (const std::string tokens = dictionary_text(target); !tokens.empty()) {
    write_whole(folder.root / "dictionary", tokens);
    command.push_back("-dict=" + (folder.root / "dictionary").string());
  }
  write_starting_inputs(target, folder.corpus());
  command.push_back(folder.corpus());
  return command;
}

/// The target's, and the empty one's.
std::pair<Speed, Speed> speeds_of(const Target& target) {
  constexpr double turn_seconds = 0.4;
  constexpr double empty_turn_seconds = 0.1;
  const TemporaryFolder scratch;
  const CampaignFolder folder{scratch.path() / "target"};
  const CampaignFolder empty_folder{scratch.path() / "empty"};
  make_folder(folder.logs());
  make_folder(empty_folder.logs());
  PausedFuzzer fuzzer(command_for(target, folder), folder);
  PausedFuzzer empty(empty_command(), empty_folder);
  for (int turn = 1; turn <= (target.simulates() ? 50 : 10); ++turn) {
    fuzzer.run_until(turn * turn_seconds);
    empty.run_until(turn * empty_turn_seconds);
  }
  return {fuzzer.finish(), empty.finish()};
}

int benchmark_targets(std::span<char* const> chosen) {
  const Registry registry(builtin_transports());
  fmt::print("{:28}{:>10}{:>10}{:>10}{:>14}  goal\n", "target", "runs/s", "empty", "of empty",
             "events a run");
  for (const TargetInfo& info : list_targets(registry)) {
    if (!chosen.empty() && std::ranges::count(chosen, info.name) == 0) continue;
    const auto target = make_target(registry, info.name);
    const auto [speed, empty_speed] = speeds_of(*target);
    const double empty = empty_speed.runs_per_s;
    const bool simulates = target->simulates();
    const double decoder_goal = info.layout.empty() ? 0 : 10;
    const double goal = simulates ? 1000 : decoder_goal;
    const bool met =
        empty / speed.runs_per_s <= goal && (!simulates || speed.events_per_run >= 100);
    fmt::print("{:28}{:10.0f}{:10.0f}{:>10}{:>14}  {}\n", info.name, speed.runs_per_s, empty,
               fmt::format("1/{:.1f}", empty / speed.runs_per_s),
               simulates ? fmt::format("{:.0f}", speed.events_per_run) : "",
               goal == 0 ? "" : fmt::format("1/{}: {}", goal, met ? "met" : "MISSED"));
  }
  return 0;
}

}  // namespace
}  // namespace fabscope

int main(int argc, char** argv) try {
  return fabscope::benchmark_targets({argv + 1, argv + argc});
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 2;
}
