#pragma once

#include "core/transports/roce/capture/packet_tracer.h"

namespace fabscope {

/// Finds the damaged packets that may have been a fatal NAK. No rule believes a packet whose ICRC
/// fails. That hides nothing if its sender goes on, but after a fatal NAK it would not.
class DamagedAnswers {
 public:
  struct Answer {
    std::size_t input = 0;
    std::uint64_t frame = 0;
    roce::Address source;
    roce::Address destination;
    roce::Qpn dest_qp{};
    roce::Psn psn;
  };

  void see(const roce::CapturedPacket& captured, const roce::Packet& packet, std::size_t input);

  /// False where the sender or the capture gets every ICRC wrong, so that they say nothing.
  [[nodiscard]] bool icrcs_work() const { return icrcs_work_; }
  /// The first few after which their flow has no packet.
  [[nodiscard]] std::span<const Answer> last_words() const {
    return std::span(open_).first(icrcs_work_ ? open_.size() : 0);
  }

 private:
  std::vector<Answer> open_;
  bool icrcs_work_ = false;
};

}  // namespace fabscope
