#pragma once

#include "core/transports/roce/sighting.h"

namespace fabscope::roce {

/// Checks a responder's answers against what reached it. It needs a tap at the responder.
class ResponderWatch {
 public:
  ResponderWatch(const Judge& judge, const Party& party, Psn first)
      : judge_(judge), party_(party), arrived_end_(first), expected_(first) {}

  void on_request(const Sighting& sighting);
  void on_response(const Sighting& sighting);

 private:
  const Judge& judge_;
  const Party& party_;
  Psn arrived_end_;  ///< All before it have arrived, so the responder can be no further.
  Psn expected_;     ///< As its latest answer implies.
  Psn msn_;
  std::optional<Psn> asked_for_;
  bool fatal_ = false;
};

}  // namespace fabscope::roce
