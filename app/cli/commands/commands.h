#pragma once

#include "app/cli/command.h"

namespace fabscope::cli {

/// The help for an argument that names a trace.
inline constexpr const char* any_trace =
    "A capture, pcap, log or file of events; '-' is standard input";

// For both the help and the manual page.
inline constexpr std::string_view without_command =
    "With no command, or just a file, the window opens.";
inline constexpr std::string_view exit_statuses =
    "0 all was examined and is good, 1 a failure was found, 2 no answer (bad usage, unusable "
    "input, or a part that could not be examined), 3 a fault of Fabscope's own.";

#define FABSCOPE_COMMAND(name) void declare_##name(Command& root);
#include "app/cli/commands/commands.inc"
#undef FABSCOPE_COMMAND

/// `fuzz report` and `fuzz merge`, which work on what campaigns have left.
void declare_fuzz_folder_commands(Command& fuzz);
void declare_driver_check(Command& driver);
/// The names that `fabscope list WHAT` prints.
[[nodiscard]] std::vector<std::string> listed_names(const Registry& registry,
                                                    std::string_view what);

}  // namespace fabscope::cli
