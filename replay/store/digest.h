#pragma once

#include <memory>
#include <set>
#include <string>

#include "core/trace/event.h"

struct XXH3_state_s;

namespace fabscope {

/// Sums up a sequence of events, however they were stored: its digest, length and transports.
class EventDigest {
 public:
  EventDigest();

  void add(const Event& event);
  /// 32 hex digits.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::uint64_t event_count() const { return event_count_; }
  /// The protocols that appear, without the core.
  [[nodiscard]] const std::set<std::string, std::less<>>& transports() const { return transports_; }

 private:
  struct Release {
    void operator()(XXH3_state_s* state) const;
  };

  void hash_pending() const;

  std::unique_ptr<XXH3_state_s, Release> state_;
  /// Events wait here, since XXH3 is several times as fast on long input.
  Bytes pending_;
  mutable std::size_t pending_size_ = 0;
  std::string latest_transport_;
  std::uint64_t event_count_ = 0;
  std::set<std::string, std::less<>> transports_;
};

}  // namespace fabscope
