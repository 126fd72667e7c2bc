#pragma once

#include "app/host/programs/call_server.h"
#include "app/host/programs/processes/supervisor.h"

namespace fabscope::host {

struct Result;

/// Decides when each call of a run is taken, for a search. Without one, that is as it comes.
class Director : public Immovable {
 public:
  struct Stage {
    Run* run = nullptr;
    CallServer* call_server = nullptr;
    const Supervisor* supervisor = nullptr;
  };

  virtual void begin(const Stage& stage) = 0;
  /// Does what can be done now. True if it has to be asked again soon; time does not pass then.
  /// `starting` is the command that has yet to wait for the first time.
  virtual bool act(std::optional<std::size_t> starting) = 0;
  /// Of that command, or of any. While it does, their waiting means nothing.
  [[nodiscard]] virtual bool holds_anything(std::optional<std::size_t> command) const = 0;
  virtual void release_all() = 0;
  /// Completes the verdict before it is stored. `ends` is the part on how the programs ended, which
  /// it does not have yet.
  virtual void conclude(Result& result, const Verdict& ends) = 0;
};

}  // namespace fabscope::host
