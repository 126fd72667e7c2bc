#pragma once

#include "app/host/programs/director.h"
#include "replay/run/abridger.h"
#include "replay/run/record.h"

namespace fabscope::host {

struct Plan {
  RunConfig config;  ///< Its last declarations are the commands' processes.
  std::vector<std::string> commands;
  std::filesystem::path output;  ///< Empty for no capture.
  Overwrite overwrite = Overwrite::refuse;
  /// For how long nothing may happen before the programs count as stuck; 0 for ever.
  std::chrono::seconds patience{3};
  /// A hang is expected, and so is believed after a moment.
  bool is_hasty = false;
  /// A program may exit with an error, if its command succeeds.
  bool trusts_commands = false;
  std::vector<std::string> nodes;  ///< Of each command.
  Abridgement abridgement;
  /// For how long the programs may compute with no call getting anywhere; 0 for ever.
  Clock::duration longest_silence{};
  /// So many of the first commands need not end. They are stopped once only they are left, waiting.
  std::size_t server_count = 0;
  std::string wire;  ///< What the switch is joined to, if anything.
};

struct Result {
  Outcome outcome;  ///< A command that fails fails it.
  std::string digest;
  /// For each command, as `waitpid` gives it. Nothing if the run ended first.
  std::vector<std::optional<int>> wait_statuses;
  bool has_crash = false;  ///< Of any program.
  bool fell_silent = false;
  std::set<std::string> untried;  ///< What another run might yet try.
  int signal = 0;                 ///< That interrupted the run.
};

/// Runs the commands on the scenario's machine. Throws InputError.
[[nodiscard]] Result host_commands(const Plan& plan, const Registry& registry,
                                   Director* director = nullptr);

}  // namespace fabscope::host
