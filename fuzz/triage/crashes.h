#pragma once

// Runs that may kill the process that they are in.

#include <filesystem>

#include "fuzz/targets/target.h"
#include "replay/run/story.h"

namespace fabscope {

inline constexpr std::string_view hang_signature = "crash timeout";

/// What follows the last `mark` in the log, to the end of that line; or nothing.
[[nodiscard]] std::string_view text_after(std::string_view log, std::string_view mark);

/// Why a worker died, from its output: the report of a sanitizer or of libFuzzer.
[[nodiscard]] Failure crash_in(std::string_view log);

/// Does the work in a child process, and says how that died if it did. An InputError is no crash.
[[nodiscard]] std::optional<Failure> crash_of(const std::function<void()>& work);

/// Executes a run for an observer while `go_on` holds, and gives it to `look`.
using Execution =
    std::function<void(TraceObserver& observer, const std::function<bool(const Run&)>& go_on,
                       const std::function<void(const Run&)>& look)>;

/// Records in a child process. A run that crashes leaves an incomplete capture with every event
/// before the crash, and so does one that has failed and goes on for very long, and one with
/// a step that takes more processor time than the limit.
void record_guarded(const Execution& execute, const Metadata& metadata,
                    const std::filesystem::path& path,
                    std::chrono::seconds step_limit = std::chrono::seconds(8));

}  // namespace fabscope
