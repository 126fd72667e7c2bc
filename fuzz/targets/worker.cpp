// The libFuzzer entry points of every target: fabscope-worker --target=NAME [--defect=NAME]...

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "core/transports/builtin.h"
#include "fuzz/search/feedback.h"
#include "fuzz/target_list.h"
#include "fuzz/triage.h"
#include "fuzz/worker_protocol.h"

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t max_size);

namespace {

// libFuzzer's interface has no place for a context.
std::unique_ptr<fabscope::Target> target;
bool use_feedback = true;

// libFuzzer finds the table by its section, clears it before each run and reads it after.
[[gnu::section("__libfuzzer_extra_counters")]]
std::array<std::uint8_t, fabscope::Feedback::counter_count> extra_counters;

std::size_t hand_over(const fabscope::Bytes& input, std::uint8_t* data, std::size_t max_size) {
  const std::size_t size = std::min(input.size(), max_size);
  std::copy_n(input.begin(), size, data);
  return size;
}

}  // namespace

// A campaign pays for these in every run; a crash is repeated with the sanitizer's own defaults.
// NOLINTNEXTLINE(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)
extern "C" const char* __asan_default_options() {
  return "malloc_context_size=4:detect_stack_use_after_return=0:quarantine_size_mb=8";
}

// NOLINTNEXTLINE(readability-non-const-parameter): libFuzzer's signature.
extern "C" int LLVMFuzzerInitialize(int* argc, char*** argv) try {
  namespace worker = fabscope::worker;
  static const fabscope::Registry registry(fabscope::builtin_transports());
  const std::span arguments(*argv, static_cast<std::size_t>(*argc));
  fabscope::serve_triage(registry, arguments);
  std::string name;
  std::vector<std::string> defects;
  for (const std::string_view argument : arguments) {
    if (argument.starts_with(worker::target_option))
      name = argument.substr(worker::target_option.size());
    if (argument.starts_with(worker::defect_option))
      defects.emplace_back(argument.substr(worker::defect_option.size()));
    if (argument == worker::no_feedback_option) use_feedback = false;
  }
  if (name.empty()) throw fabscope::InputError("give --target=NAME, or use 'fabscope fuzz'");
  target = fabscope::make_target(registry, name, std::move(defects));
  return 0;
} catch (const fabscope::InputError& error) {
  fmt::print(stderr, "{}: {}\n", fabscope::worker::executable, error.what());
  std::_Exit(2);
}

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size,
                                               std::size_t max_size, unsigned seed) {
  if (!target->simulates()) return LLVMFuzzerMutate(data, size, max_size);
  return hand_over(use_feedback ? target->mutate({data, size}, {}, seed) : target->generate(seed),
                   data, max_size);
}

/// Giving 0 leaves the mutation to LLVMFuzzerCustomMutator.
extern "C" std::size_t LLVMFuzzerCustomCrossOver(const std::uint8_t* data, std::size_t size,
                                                 const std::uint8_t* donor, std::size_t donor_size,
                                                 std::uint8_t* out, std::size_t max_size,
                                                 unsigned seed) {
  // libFuzzer would make every second mutation a splice.
  if (!target->simulates() || !use_feedback || seed % 4 != 0) return 0;
  return hand_over(target->mutate({data, size}, {donor, donor_size}, seed), out, max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fabscope::Feedback feedback(extra_counters);
  const fabscope::Target::Result result = target->run({data, size}, feedback);
  if (result.failure) {
    fmt::print(stderr, "{}{}: {}\n", fabscope::worker::failure_mark, result.failure->cause,
               result.failure->message);
    std::abort();
  }
  static bool first = true;
  static std::set<std::size_t> never_reached = result.unreached_lines;
  const auto reached = [&](std::size_t line) { return !result.unreached_lines.contains(line); };
  if (std::erase_if(never_reached, reached) != 0 || first)
    fmt::print(stderr, "{}{}\n", fabscope::worker::unreached_mark, fmt::join(never_reached, " "));
  first = false;
  // -1 keeps the input out of the corpus.
  return use_feedback ? 0 : -1;
}
