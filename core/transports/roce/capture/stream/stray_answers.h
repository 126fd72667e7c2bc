#pragma once

#include <functional>
#include <map>

#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

/// The last word of a flow of responses that could not be paired.
struct StrayAnswer {
  Psn psn;
  std::uint32_t syndrome = aeth::ack;
  Time time{};
  Time first_time{};
  Evidence evidence;
  bool has_moved = false;  ///< Its responses have named more than one PSN.

  [[nodiscard]] Psn end() const { return syndrome > aeth::ack ? psn : psn + 1; }
  /// An RNR NAK or a fatal one, which has a finding of its own.
  [[nodiscard]] bool is_refusal() const {
    return syndrome > aeth::ack && syndrome != aeth::sequence_nak;
  }
};

/// Hands out such flows, at the end of a capture, to the requesters that have had no answer. Each
/// can answer only one, so of ten connections in step, one that died is left over.
class StrayAnswers {
 public:
  /// `path` is that of the requests.
  void add(const Path& path, const StrayAnswer& answer);
  /// The one that has got furthest, but not beyond `reach`, if that is from `first` on and `fits`.
  std::optional<StrayAnswer> take_within(const Path& path, Psn first, Psn reach,
                                         const std::function<bool(const StrayAnswer&)>& fits);
  /// One that began soon after `time`, and has named the same PSN ever since.
  std::optional<StrayAnswer> take_stuck(const Path& path, Time time);

 private:
  using ByPsn = std::multimap<std::tuple<Address, Address, std::uint32_t, Time>, StrayAnswer>;

  ByPsn by_psn_;
  /// Made once all that fit have been taken.
  std::optional<std::multimap<std::tuple<Address, Address, Time>, StrayAnswer>> stuck_;
};

}  // namespace fabscope::roce
