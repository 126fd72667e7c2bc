#pragma once

#include <map>

#include "core/hosting/program_call.h"
#include "core/sim/faults.h"
#include "core/sim/hold.h"

namespace fabscope {

/// The work that devices keep back for perturbed calls, until a search lets it go on.
class Holds : Immovable {
 public:
  /// Bytes that a transfer is going to write.
  struct Destination {
    ProgramAddress start;
    std::uint64_t size = 0;
  };

  explicit Holds(Faults& faults) : faults_(faults) {}

  /// `resume` is called after the release. The destinations count only for `late_watched`.
  Hold begin(const ProgramCall& call, std::function<void()> resume,
             std::vector<Destination> destinations = {});
  /// If the call's perturbation is about a packet, it strikes one of those that follow now.
  void aim_at_packets(const ProgramCall& call);
  void stop_aiming() { faults_.aim.reset(); }
  /// Does nothing if that perturbation holds nothing.
  void release(std::uint64_t number);
  [[nodiscard]] bool contains(std::uint64_t number) const { return entries_.contains(number); }

  [[nodiscard]] std::vector<Destination> watched_in(ProgramId program) const;
  /// Gives the call whose transfer has yet to write there, and watches it no more.
  std::optional<ProgramCall> take_writer_of(ProgramAddress place);

 private:
  struct Entry {
    ProgramCall call;
    Hold hold;
    std::function<void()> resume;
    std::vector<Destination> watched;
  };

  Faults& faults_;
  std::map<std::uint64_t, Entry> entries_;  ///< By the number of the perturbation.
};

}  // namespace fabscope
