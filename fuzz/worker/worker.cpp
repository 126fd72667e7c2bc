// The libFuzzer entry points of every target: fabscope-worker --target=NAME [--defect=NAME]...
// A copy named fuzz-NAME needs no option.

#include <fmt/format.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <thread>
#include <utility>

#include "fuzz/campaign/folder.h"
#include "fuzz/campaign/worker_command.h"
#include "fuzz/search/mutation/feedback.h"
#include "fuzz/search/mutation/yields.h"
#include "fuzz/targets/hang_watch.h"
#include "fuzz/targets/target_list.h"
#include "fuzz/targets/worker_protocol.h"
#include "fuzz/triage/triage.h"
#include "fuzz/worker/reporter.h"
#include "fuzz/worker/start.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

// libFuzzer's interface has no place for a context.
std::unique_ptr<fabscope::Target> target;
bool use_feedback = true;
const fabscope::Registry* known_transports = nullptr;
bool has_run = false;
std::set<std::uint32_t> skipped_inputs;
fabscope::worker::Reporter reporter;
fabscope::Yields yields;

// libFuzzer finds the table by its section, clears it before each run and reads it after.
[[gnu::section("__libfuzzer_extra_counters")]]
std::array<std::uint8_t, fabscope::Feedback::counter_count> extra_counters;
decltype(extra_counters) counters_ever_set;

bool has_new_counter() {
  unsigned fresh = 0;
  for (std::size_t index = 0; index < extra_counters.size(); ++index) {
    fresh |= extra_counters[index] & ~unsigned{counters_ever_set[index]};
    counters_ever_set[index] |= extra_counters[index];
  }
  return fresh != 0;
}

fabscope::Bytes next_input(fabscope::ByteView input, fabscope::ByteView donor, unsigned seed) {
  fabscope::Random random(seed);
  return use_feedback && yields.choose(random) == fabscope::Yields::Source::mutation
             ? target->mutate(input, donor, random.next())
             : target->generate(random.next());
}

std::size_t hand_over(const fabscope::Bytes& input, std::uint8_t* data, std::size_t max_size) {
  const std::size_t size = std::min(input.size(), max_size);
  std::copy_n(input.begin(), size, data);
  return size;
}

fabscope::TargetChoice read_arguments(std::span<char* const> arguments) {
  namespace worker = fabscope::worker;
  using OnFailure = worker::Reporter::OnFailure;
  fabscope::TargetChoice choice;
  const std::string program = std::filesystem::path(arguments[0]).filename();
  if (program.starts_with(worker::copy_prefix))
    choice.argument = program.substr(worker::copy_prefix.size());
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(worker::target_option))
      choice.argument = argument.substr(worker::target_option.size());
    if (argument.starts_with(worker::defect_option))
      choice.defects.emplace_back(argument.substr(worker::defect_option.size()));
    if (argument == worker::no_feedback_option) use_feedback = false;
    if (argument == worker::keep_going_option) reporter.on_failure = OnFailure::go_on;
    if (argument == worker::stop_at_first_option) reporter.on_failure = OnFailure::exit;
    if (!argument.starts_with(worker::skip_option)) continue;
    std::ifstream list{std::string(argument.substr(worker::skip_option.size()))};
    for (std::uint32_t crc = 0; list >> crc;) skipped_inputs.insert(crc);
  }
  return choice;
}

/// What other drivers of fuzzers need: TARGET/ with the starting inputs, and TARGET.dict.
void export_targets(const fabscope::Registry& registry, const std::filesystem::path& folder) {
  for (const fabscope::TargetInfo& info : list_targets(registry)) {
    const auto exported = make_target(registry, info.name);
    write_starting_inputs(*exported, folder / info.name);
    fabscope::write_whole(folder / (info.name + ".dict"), dictionary_text(*exported));
    fabscope::write_whole(
        folder / (info.name + ".options"),
        fmt::format("[libfuzzer]\nmax_len = {}\nlen_control = 0\n", exported->max_input_size()));
  }
}

bool another_thread_runs() {
  std::error_code error;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", error)) {
    std::string stat;
    std::getline(std::ifstream(task.path() / "stat"), stat);
    if (task.path().filename() != std::to_string(syscall(SYS_gettid)) && !stat.contains(") S "))
      return true;
  }
  return false;
}

/// libFuzzer has just made a thread to watch the memory in use. A leak check while that starts
/// would report the 184 bytes that the C library holds for it meanwhile.
void let_threads_start() {
  constexpr int max_waits = 2000;
  for (int count = 0; count < max_waits && another_thread_runs(); ++count)
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
}

}  // namespace

// A campaign pays for these in every run; a crash is repeated with the sanitizer's own defaults.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" const char* __asan_default_options() {
  return "malloc_context_size=2:detect_stack_use_after_return=0:quarantine_size_mb=1:"
         "thread_local_quarantine_size_kb=128";
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) try {
  namespace worker = fabscope::worker;
  const std::span arguments(*argv, static_cast<std::size_t>(*argc));
  const fabscope::Registry& registry = worker::start(arguments);
  known_transports = &registry;
  fabscope::serve_triage(registry, arguments);
  if (arguments.size() == 3 && arguments[1] == worker::export_option) {
    export_targets(registry, arguments[2]);
    std::_Exit(0);
  }
  const fabscope::TargetChoice choice = read_arguments(arguments);
  if (choice.argument.empty())
    throw fabscope::InputError("give --target=NAME, or use 'fabscope fuzz'");
  target = fabscope::make_target(registry, choice.argument, choice.defects);
  fabscope::watch_for_hangs();
  return 0;
} catch (const fabscope::InputError& error) {
  fmt::print(stderr, "{}: {}\n", fabscope::worker::executable, error.what());
  std::_Exit(2);
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  if (!target->simulates()) return LLVMFuzzerMutate(data, size, max_size);
  return hand_over(next_input({data, size}, {}, seed), data, max_size);
}

/// Giving 0 leaves the mutation to LLVMFuzzerCustomMutator.
extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                                 const std::uint8_t* donor, std::size_t donor_size,
                                                 std::uint8_t* out, std::size_t max_size,
                                                 unsigned seed) {
  // libFuzzer would make every second mutation a splice.
  if (!target->simulates() || !use_feedback || seed % 4 != 0) return 0;
  return hand_over(next_input({data, size}, {donor, donor_size}, seed), out, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (!std::exchange(has_run, true)) let_threads_start();
  // -1 keeps an input out of the corpus.
  if (!skipped_inputs.empty() && skipped_inputs.contains(fabscope::crc32({data, size}))) return -1;
  fabscope::Feedback feedback(extra_counters);
  fabscope::CountingObserver counter(reporter.counts, *known_transports, feedback);
  fabscope::expect_progress_within(fabscope::usual_hang_limit);
  const fabscope::Target::Result result = target->run({data, size}, counter);
  fabscope::expect_no_progress();
  if (target->simulates()) yields.note(has_new_counter(), result.event_count);
  reporter.add({data, size}, result);
  return use_feedback && (!result.failure || target->goes_past_failures()) ? 0 : -1;
}
