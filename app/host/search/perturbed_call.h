#pragma once

// What was done to a call, and how to say that.

#include "app/host/search/decisions.h"

namespace fabscope::host {

struct CallSite {
  ProgramId program = no_program;
  std::string node;
  std::string name;
  std::string place;  ///< Empty if it is not known.
  Leeway leeway;
};

class PerturbedCall {
 public:
  PerturbedCall(Decision made, CallSite site) : decision(std::move(made)), site_(std::move(site)) {}

  Decision decision;

  /// That call has been made while this one, or its work, was held back.
  void note_overtaker(const CallSite& other);
  /// That call has been made since. False once no further one is of interest.
  bool note_follower(const CallSite& other);
  /// "this READ, posted at client.c:41 on node1, lands after the scif_send at client.c:44"
  [[nodiscard]] std::string text() const;

 private:
  CallSite site_;
  std::optional<CallSite> overtaker_;
  /// The peer's first call after a message that it waited for. That is often what came too late.
  std::optional<CallSite> follower_;
  int overtaker_rank_ = 0;
};

[[nodiscard]] constexpr bool is_slowness(Perturbation kind) {
  return kind == Perturbation::slow_call || kind == Perturbation::slow_return;
}

}  // namespace fabscope::host
