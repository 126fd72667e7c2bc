#pragma once

#include <boost/circular_buffer.hpp>

#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

/// Checks a responder's answers against what reached it. It needs a tap at the responder.
class ResponderRules {
 public:
  ResponderRules(const ObservedEndpoint& endpoint, Psn first)
      : endpoint_(endpoint), arrived_end_(first), expected_(first), before_reads_(first) {}

  void on_request(const ObservedPacket& seen);
  void on_response(const ObservedPacket& seen);

 private:
  /// A READ with its length, or an atomic's answer with its value.
  struct Remembered {
    Psn psn;
    std::uint64_t value;
  };
  /// Well above what any responder keeps.
  static constexpr std::size_t capacity = 256;

  void check_data(const ObservedPacket& seen);
  void fault(const ObservedPacket& seen, const Rule& rule, const std::string& problem) const;

  const ObservedEndpoint& endpoint_;
  Psn arrived_end_;   ///< All before it have arrived, so the responder can be no further.
  Psn expected_;      ///< As its latest answer implies.
  Psn before_reads_;  ///< The same, but for any READs that were executed last.
  Psn msn_;
  boost::circular_buffer<Remembered> reads_{capacity};
  boost::circular_buffer<Remembered> atomics_{capacity};
  std::optional<Psn> asked_for_;
  bool fatal_ = false;
};

}  // namespace fabscope::roce
