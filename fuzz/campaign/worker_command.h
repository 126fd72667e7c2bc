#pragma once

#include <filesystem>

#include "fuzz/targets/target.h"

namespace fabscope {

/// After a worker's module: names the file in which that marks the code that it runs.
inline constexpr std::string_view marks_option = "--marks=";

/// What `make_target` needs to make a target again, in another process or on another day.
struct TargetChoice {
  std::string argument;  ///< A target's name, or a scenario.
  std::vector<std::string> defects;
};

/// Where the sanitized worker belongs: beside this program.
[[nodiscard]] std::filesystem::path worker_path();
/// The same. Throws InputError if it is missing.
[[nodiscard]] std::filesystem::path find_worker();
/// This program or, in the worker, the `fabscope` beside it.
[[nodiscard]] std::filesystem::path main_program();

/// The command line that fuzzes the target, to which more options and then corpus folders can be
/// added. As it is, the worker aborts at the first failure and saves that input as `artifact`.
[[nodiscard]] std::vector<std::string> worker_command(const Target& target,
                                                      const TargetChoice& choice,
                                                      const std::filesystem::path& artifact,
                                                      std::optional<std::uint64_t> seed);

/// The one that runs a single input under the same limit of time. `module` may be empty.
[[nodiscard]] std::vector<std::string> retry_command(const TargetChoice& choice,
                                                     const std::string& module,
                                                     const std::filesystem::path& input,
                                                     const std::filesystem::path& artifact);

/// Adds those of the target's starting inputs that the folder lacks.
void write_starting_inputs(const Target& target, const std::filesystem::path& corpus);
void write_starting_inputs(std::span<const Bytes> inputs, const std::filesystem::path& corpus);

/// In the format of libFuzzer and AFL; empty if the target has no dictionary.
[[nodiscard]] std::string dictionary_text(const Target& target);

}  // namespace fabscope
