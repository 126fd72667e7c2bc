#include <fmt/core.h>

#include <csignal>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "core/trace/text.h"
#include "fuzz/campaign/campaign.h"

namespace fabscope::cli {
namespace {

// A signal handler can reach nothing but a global.
volatile std::sig_atomic_t interrupted = 0;

extern "C" void note_interrupt(int /*signal*/) { interrupted = 1; }

double in_seconds(Time time) { return std::chrono::duration<double>(time).count(); }

void print_report(const TargetReport& report, bool json) {
  const std::optional<KeptFailure>& failure = report.failure;
  if (json) {
    JsonObject object;
    object.add("target", report.target)
        .add("runs", report.run_count)
        .add("edges", report.edge_count)
        .add("time_ns", report.time.count())
        .add_flag("passed", !failure);
    if (failure)
      object.add("cause", failure->failure.cause)
          .add("message", failure->failure.message)
          .add("input", failure->input.string())
          .add("log", failure->log.string());
    if (failure && !failure->capture.empty()) object.add("capture", failure->capture.string());
    print_json(object);
    return;
  }
  print_line(fmt::format("{} {}: {} in {:.1f} s, {} covered", failure ? "FAILED" : "ok",
                         report.target, counted(report.run_count, "run"), in_seconds(report.time),
                         counted(report.edge_count, "edge")));
  if (!failure) return;
  print_line(fmt::format("  {}: {}", failure->failure.cause, failure->failure.message));
  if (!failure->capture.empty()) print_line("  capture: " + failure->capture.string());
  if (failure->input.empty()) return;
  print_line("  input:   " + failure->input.string());
  print_line("  log:     " + failure->log.string());
}

struct FuzzCommandOptions {
  CampaignOptions campaign;
  std::string folder;
};

Exit fuzz_command(const Context& context, const FuzzCommandOptions& given) {
  CampaignOptions options = given.campaign;
  options.folder = given.folder;
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, note_interrupt));
  Exit status = Exit::clean;
  run_campaign(
      *context.registry, options,
      {.on_start =
           [](std::string_view target, Time share) {
             print_progress(fmt::format("fuzzing {} for {:.0f} s", target, in_seconds(share)));
           },
       .on_end =
           [&](const TargetReport& report) {
             print_report(report, context.json);
             if (report.failure) status = Exit::failed;
           },
       .interrupted = [] { return interrupted != 0; }});
  if (interrupted != 0)
    print_progress("interrupted; the corpus is kept, and the same command goes on from it");
  return status;
}

}  // namespace

void declare_fuzz(Command& root) {
  constexpr std::uint64_t year_s = 366ULL * 24 * 3600;
  Command& command = root.add("fuzz", "Run a fuzzing campaign");
  auto& [campaign, folder] = command.runs(fuzz_command);
  command.texts("targets", campaign.targets, "Targets or scenarios (default: every target)");
  command.text("--dir", folder, "For the corpus, logs and findings").shown_as("DIR").required();
  command.number("--time", campaign.time, "Seconds for the whole campaign (default 60)", 1, year_s);
  command.number("--jobs", campaign.jobs, "Workers at a time (default 1)", 1, 4096);
  command.number("--seed", campaign.seed, "The fuzzer's seed (default: random)");
  command.texts("--defect", campaign.defects, "Switch on a known bug").shown_as("NAME");
}

}  // namespace fabscope::cli
