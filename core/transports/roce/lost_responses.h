#pragma once

#include <deque>

#include "core/transports/roce/sighting.h"

namespace fabscope::roce {

/// The READ responses and atomic acknowledgements that one requester did not get.
class LostResponses {
 public:
  LostResponses(const Judge& judge, const Party& party) : judge_(judge), party_(party) {}

  /// A later response shows that those from `first` up to `end` are missing. Away from the
  /// requester, that may be the capture's fault, and only a retry tells.
  void on_gap(Psn first, Psn end, const Evidence& evidence);
  [[nodiscard]] bool is_in_gap(Psn psn) const;
  /// The requester asks for a response again. `was_seen` says that it had passed the capture point.
  void on_retry(const Sighting& request, bool was_seen);

 private:
  struct Gap {
    Psn first;
    Psn end;
    Evidence evidence;
  };
  static constexpr std::size_t capacity = 64;

  [[nodiscard]] const Gap* find(Psn psn) const;
  void report(Psn psn, const Evidence& evidence, std::string_view how);

  const Judge& judge_;
  const Party& party_;
  std::deque<Gap> gaps_;
  std::optional<Psn> reported_;
};

}  // namespace fabscope::roce
