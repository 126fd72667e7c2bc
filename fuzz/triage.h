#pragma once

// From a failing input to a short story that replays.

#include <filesystem>

#include "core/scenario/registry.h"
#include "fuzz/target.h"

namespace fabscope {

struct KeptFailure {
  Failure failure;
  std::filesystem::path input;
  std::filesystem::path log;
  /// Both are empty for a target that does not simulate.
  std::filesystem::path scenario;
  std::filesystem::path capture;
  std::size_t operation_count = 0;  ///< In the scenario.
};

/// Why a worker died, from its output: the report of a sanitizer or of libFuzzer.
[[nodiscard]] Failure crash_in(std::string_view log);

/// Files a failing input in `folder`, with the worker's log and the minimised scenario and capture.
/// Runs are repeated in child processes, so one that crashes still leaves a capture.
[[nodiscard]] KeptFailure keep_failure(const Registry& registry, const Target& target,
                                       const Failure& failure, ByteView input, std::string_view log,
                                       const std::filesystem::path& folder);

/// What follows the last `mark` in the log, to the end of that line; or nothing.
[[nodiscard]] std::string_view text_after(std::string_view log, std::string_view mark);

/// The worker calls this first. If the arguments ask it to minimise a crash, it does so and exits.
void serve_triage(const Registry& registry, std::span<char* const> arguments);

}  // namespace fabscope
