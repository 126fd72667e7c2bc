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
  /// What events with the same action, texts and shape add alike: their description.
  using Form = Bytes;

  EventDigest();

  void add(const Event& event);
  /// The same, faster, given the form of this event or of an earlier one like it.
  void add(const Event& event, const Form& form);
  [[nodiscard]] Form form_of(const Event& event);
  /// 32 hex digits.
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::uint64_t event_count() const { return event_count_; }
  /// The protocols that appear, without the core.
  [[nodiscard]] const std::set<std::string, std::less<>>& transports() const { return transports_; }

 private:
  /// Adds its numbers and bytes, and gives the room for its description between them.
  std::uint8_t* add_around(const Event& event, std::size_t description_size);
  void note_transport(std::string_view transport);
  void hash_pending() const;

  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
  /// Events wait here, since XXH3 is several times as fast on long input.
  Bytes pending_;
  mutable std::size_t pending_size_ = 0;
  std::string latest_transport_;
  std::uint64_t event_count_ = 0;
  std::set<std::string, std::less<>> transports_;
};

}  // namespace fabscope
