#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>

#include "core/sim/choices.h"

namespace fabscope {

/// The most that a writer puts in a batch.
inline constexpr std::size_t full_batch_events = 4096;

/// Consecutive events and the choices made among them. It owns all that the events borrow.
class Batch : Immovable {
 public:
  /// From an uncompressed Cap'n Proto message and its payload. Throws DamagedData.
  Batch(ByteView message, Bytes payload);

  [[nodiscard]] std::span<const Event> events() const { return events_; }
  [[nodiscard]] std::span<const Choice> choices() const { return choices_; }
  /// It has to hold that event.
  [[nodiscard]] const Event& at(Seq seq) const { return events_[raw(seq) - raw(events_[0].seq)]; }
  /// Where the next batch starts.
  [[nodiscard]] Seq next_seq() const { return Seq{raw(events_.back().seq) + 1}; }

 private:
  friend class BatchDecoder;

  Bytes payload_;
  std::deque<std::string> texts_;
  std::deque<std::vector<FieldSpec>> shapes_;
  std::vector<Event> events_;
  std::vector<Choice> choices_;
};

/// An event's entry in each column.
struct BatchRow {
  std::uint64_t time_step;
  std::uint64_t cause_back;
  std::uint32_t type;
  std::uint32_t object;
  std::uint32_t thread;
  std::uint32_t actor;
  std::uint32_t byte_count;

  /// Turns the previous event of its type into this one, but for its values and bytes. It advances
  /// `time`, which is that of the previous event of any type.
  void complete(Event& event, Seq seq, std::uint64_t& time) const;
};

class BatchBuilder {
 public:
  /// Returns the number of its type. Those count from 0 as they first appear.
  std::uint32_t add(const Event& event);
  void add(const Choice& choice);

  [[nodiscard]] std::size_t event_count() const { return rows_.size(); }
  [[nodiscard]] const Bytes& payload() const { return payload_; }
  /// The events again, each with the number of its type.
  void visit(const std::function<void(const Event&, std::uint32_t type)>& visitor) const;
  /// An uncompressed Cap'n Proto message.
  [[nodiscard]] Bytes encode() const;
  void clear();

 private:
  struct Type {
    struct Field {
      std::string name;
      Format format;
      std::string words;
    };

    Action action;
    std::string transport;
    std::string name;
    std::string layout;
    std::vector<Field> fields;
    ObjectId last_object = ObjectId::none;
    EventValues last_values;
    std::array<std::uint32_t, 2> followers{};  ///< The types that last came next.

    [[nodiscard]] bool fits(const Event& event) const;
  };
  struct ChoiceRow {
    Choice::Type type;
    std::uint32_t text_size;
    std::uint64_t ordinal;
    std::uint32_t detail;
  };

  std::uint32_t type_of(const Event& event);
  std::uint32_t look_up_type(const Event& event);

  Seq first_seq_ = Seq::none;
  Time last_time_{};
  std::vector<Type> types_;
  std::unordered_multimap<std::size_t, std::uint32_t> types_by_hash_;
  std::vector<BatchRow> rows_;
  std::vector<std::uint64_t> values_;
  Bytes payload_;
  std::string choice_texts_;  ///< End to end. Only `encode` looks for those that repeat.
  std::vector<ChoiceRow> choices_;
};

}  // namespace fabscope
