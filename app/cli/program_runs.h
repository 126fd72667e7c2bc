#pragma once

// Searches over users' programs, for `host --explore`, `replay --verify --node` and `fuzz --node`.

#include "app/cli/command.h"
#include "app/cli/report/junit.h"
#include "app/host/search/program_search.h"

namespace fabscope::cli {

/// Up to the first failure, which it shrinks. Prints what the programs printed in that run. The
/// result and the capture are that run's, or else the first one's.
[[nodiscard]] host::Result search_programs(const host::Plan& plan, const Registry& registry,
                                           host::SearchOptions options);

/// Runs the commands as the capture's were run, and searches around that.
[[nodiscard]] TestCase verify_programs(const std::filesystem::path& capture, host::Plan plan,
                                       const Registry& registry, host::SearchOptions options);

/// Goes on after failures, and keeps a capture of each kind in the folder. Prints them, and gives a
/// case for each, after one for the whole. With a first seed of 0 it goes on from the folder's last
/// search.
[[nodiscard]] std::vector<TestCase> fuzz_programs(const std::filesystem::path& folder,
                                                  host::Plan plan, const Context& context,
                                                  host::SearchOptions options, bool stops_at_first);

/// `--node`, `--patience`, `--servers` and `--trust-commands`.
void declare_commands(Command& command, host::Plan& plan, std::string node_summary);

}  // namespace fabscope::cli
