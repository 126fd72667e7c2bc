#pragma once

#include <set>

#include "app/host/programs/call_server.h"
#include "app/host/programs/hosting.h"
#include "app/host/programs/processes/supervisor.h"
#include "app/host/wire/wired_run.h"

namespace fabscope::host {

struct LoopParts {
  const Plan& plan;
  Run& run;
  Supervisor& supervisor;
  CallServer& call_server;
  std::size_t first_command;  ///< Among the scenario's declarations.
  Director* director;
  outside::HostedWire* wire;
  std::function<void()> flush;  ///< Lets a reader of the capture catch up.
};

struct LoopEnd {
  std::vector<std::optional<int>> wait_statuses;
  /// The run was ended although a program might yet have gone on by itself.
  bool gave_up_in_doubt = false;
  bool fell_silent = false;
  /// Those that were stopped while they slept, and waited for nothing that can be seen.
  std::set<std::size_t> sleeping_servers;
};

/// Starts the commands, lets virtual time pass, and ends the run.
[[nodiscard]] LoopEnd run_commands(const LoopParts& parts);

}  // namespace fabscope::host
