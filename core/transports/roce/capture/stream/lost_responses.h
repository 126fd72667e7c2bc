#pragma once

#include "core/transports/roce/capture/stream/transits.h"

namespace fabscope::roce {

/// The READ responses and atomic acknowledgements that one requester did not get. A gap in them may
/// be the capture's fault, and only a retry tells.
class LostResponses {
 public:
  LostResponses(const CaptureContext& context, const ObservedEndpoint& endpoint)
      : context_(context), endpoint_(endpoint) {}

  /// A later response shows that those from `first` up to `end` are missing.
  void on_gap(Psn first, Psn end, const ObservedPacket& seen, Time asked);
  /// A response from behind the newest.
  void on_late(const ObservedPacket& seen);
  /// Whether the response with that PSN is missing.
  [[nodiscard]] bool is_missing(Psn psn) const { return find(psn) != nullptr; }
  /// Whether, besides, it has not been asked for again.
  [[nodiscard]] bool awaits_retry(Psn psn) const { return is_missing(psn) && retried_ != psn; }
  /// The first response that was passed over after `time`, and has not been asked for again.
  [[nodiscard]] std::optional<Psn> unasked_since(Time time) const;
  /// The requester asks again for what it asked for at `asked`. `was_seen` says that the response
  /// had passed the capture point. `transits` may be null.
  void on_retry(Psn psn, const Evidence& evidence, Time asked, bool was_seen,
                const Transits* transits);
  /// Ends the message about the latest retry's loss, if it has no end yet.
  void remark(std::string text);
  /// The latest retry was none.
  void withdraw_retry() { unreported_.reset(); }
  /// Reports what is left. A requester that `has_failed` asks for nothing more.
  void close(bool has_failed);

 private:
  struct Gap {
    Psn first;
    Psn end;
    Evidence evidence;
    std::optional<std::uint16_t> ip_id;
    Time asked{};
    Time revealed{};
    bool overtaken = false;
    bool explained = false;  ///< It was asked for again, or came late.
  };
  struct Loss {
    Psn psn;
    Evidence evidence;
    std::string how;
    std::string remark;
  };
  static constexpr std::size_t capacity = 64;

  [[nodiscard]] const Gap* find(Psn psn) const;
  [[nodiscard]] bool was_damaged(Psn first, Psn end, Time since) const;
  /// The latest retry's loss. It is left as late as can be, since the response may still come.
  void report();
  void report_unasked(const Gap& gap) const;

  const CaptureContext& context_;
  const ObservedEndpoint& endpoint_;
  std::vector<Gap> gaps_;
  std::optional<Psn> retried_;
  std::unique_ptr<Loss> unreported_;
};

}  // namespace fabscope::roce
