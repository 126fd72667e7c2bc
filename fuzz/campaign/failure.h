#pragma once

#include <filesystem>

#include "fuzz/target.h"

namespace fabscope {

struct FuzzFailure {
  std::string target;
  std::string cause;  ///< A rule's name; "crash", "expectation" or "unreached".
  std::string message;
  std::filesystem::path input;  ///< Empty, like the rest, where no one run failed.
  std::filesystem::path log;
  std::filesystem::path capture;  ///< Empty for a decoder.
};

/// Files a failing input in `folder`, with the worker's log, and the scenario and capture that it
/// stands for. The run is repeated in a child process, so one that crashes still leaves a capture.
[[nodiscard]] FuzzFailure keep_failure(const Registry& registry, const Target& target,
                                       ByteView input, std::string_view log,
                                       const std::filesystem::path& folder);

/// What follows the last `mark` in the log, to the end of that line; or nothing.
[[nodiscard]] std::string_view text_after(std::string_view log, std::string_view mark);

}  // namespace fabscope
