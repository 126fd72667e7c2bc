#pragma once

#include "app/cli/command.h"

namespace fabscope::cli {

/// The help for an argument that names a trace.
inline constexpr std::string_view any_trace =
    "A capture, pcap, log or file of events; '-' is standard input";

#define FABSCOPE_COMMAND(name) void declare_##name(Command& root);
#include "app/cli/commands.inc"
#undef FABSCOPE_COMMAND

}  // namespace fabscope::cli
