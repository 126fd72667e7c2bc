#pragma once

#include "app/cli/command.h"

namespace fabscope::cli {

/// The help for an argument that names a trace.
inline constexpr std::string_view any_trace =
    "A capture, pcap, log or file of events; '-' is standard input";

// For both the help and the manual page.
inline constexpr std::string_view without_command =
    "With no command, or just a file, the window opens.";
inline constexpr std::string_view exit_statuses =
    "0 clean, 1 findings or failures, 2 bad usage or input, 3 a fault of Fabscope's own.";

#define FABSCOPE_COMMAND(name) void declare_##name(Command& root);
#include "app/cli/commands.inc"
#undef FABSCOPE_COMMAND

}  // namespace fabscope::cli
