#pragma once

#include "core/transports/roce/capture/capture_context.h"
#include "core/transports/roce/rules/request_history.h"

namespace fabscope::roce {

/// The invariants of a responder, as far as they show away from it. There its packets may have been
/// reordered or copied on the way, and the capture may have missed what they answer.
class ResponseRules {
 public:
  ResponseRules(const CaptureContext& context, const ObservedEndpoint& endpoint,
                const RequestHistory& history)
      : context_(context), endpoint_(endpoint), history_(history) {}

  /// Returns false for the copy of a NAK. `sees_requests` says that no resend can have been missed.
  bool on_response(const ObservedPacket& seen, bool sees_requests);
  void on_request(bool is_old);
  /// The responses so far were another connection's.
  void forget() { highest_ack_.reset(); }
  [[nodiscard]] bool ids_vary() const { return ids_vary_; }

 private:
  struct Answer {
    Psn psn;
    Psn msn;
    Time time{};
    Seq file = Seq::none;
    std::optional<std::uint16_t> ip_id;
    std::uint32_t header_crc = 0;
    bool is_rnr = false;

    static Answer of(const ObservedPacket& seen);
  };

  [[nodiscard]] bool is_copy(const ObservedPacket& seen) const;
  void check_order(const ObservedPacket& seen);
  void check_nak(const ObservedPacket& seen, bool sees_requests);
  void check_after_fatal(const ObservedPacket& seen);
  void check_atomic(const ObservedPacket& seen);
  void check_read(const ObservedPacket& seen);
  void fault(const ObservedPacket& seen, const Rule& rule, std::string_view problem) const;

  const CaptureContext& context_;
  const ObservedEndpoint& endpoint_;
  const RequestHistory& history_;
  std::optional<Answer> highest_ack_;
  std::array<std::unique_ptr<Answer>, 2> latest_naks_;  ///< The newest first.
  std::optional<Psn> asked_for_;                        ///< By a sequence NAK, and not sent since.
  std::unique_ptr<Answer> fatal_;
  std::vector<std::pair<Psn, std::uint64_t>> atomics_;
  std::optional<std::uint16_t> first_ip_id_;
  bool ids_vary_ = false;
  bool request_since_nak_ = false;
  bool resend_since_nak_ = false;
};

}  // namespace fabscope::roce
