#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/short_text.h"

namespace fabscope {

/// Virtual time, or in an import the time since the first packet.
using Time = std::chrono::nanoseconds;

/// Times stay within this of 0, so that their sums and differences cannot overflow.
inline constexpr Time max_time{INT64_MAX / 2 - 1'000'000'000'000'000};

/// The position of an event in its run, from 1.
enum class Seq : std::uint64_t { none = 0 };

/// Ids rise in order of creation and are never reused.
enum class ObjectId : std::uint32_t { none = 0 };

[[nodiscard]] constexpr std::uint64_t raw(auto value) {
  return static_cast<std::uint64_t>(std::to_underlying(value));
}

enum class Kind : std::uint8_t {
  object,
  state,
  call,
  return_,
  message,
  ring,
  mapping,
  memory,
  callback,
  lock,
  wait,
  fault
};

inline constexpr std::array<std::string_view, 12> kind_names{
    "object",  "state",  "call",     "return", "message", "ring",
    "mapping", "memory", "callback", "lock",   "wait",    "fault"};

/// What happened. Each action belongs to one kind; `action_table` is in the same order.
enum class Action : std::uint8_t {
  created,
  destroyed,
  changed,
  called,
  closing,
  returned,
  sent,
  delivered,
  dropped,
  observed,
  produced,
  consumed,
  published,
  mapped,
  dma_read,
  dma_write,
  unmapped,
  allocated,
  freed,
  read,
  written,
  landed,
  registered,
  entered,
  left,
  removed,
  requested,
  taken,
  unlocked,
  waiting,
  resumed,
  injected
};

struct ActionInfo {
  Kind kind;
  std::string_view name;
};

inline constexpr auto action_table = std::to_array<ActionInfo>({
    {Kind::object, "created"},    {Kind::object, "destroyed"},    {Kind::state, "changed"},
    {Kind::call, "called"},       {Kind::call, "closing"},        {Kind::return_, "returned"},
    {Kind::message, "sent"},      {Kind::message, "delivered"},   {Kind::message, "dropped"},
    {Kind::message, "observed"},  {Kind::ring, "produced"},       {Kind::ring, "consumed"},
    {Kind::ring, "published"},    {Kind::mapping, "mapped"},      {Kind::mapping, "dma_read"},
    {Kind::mapping, "dma_write"}, {Kind::mapping, "unmapped"},    {Kind::memory, "allocated"},
    {Kind::memory, "freed"},      {Kind::memory, "read"},         {Kind::memory, "written"},
    {Kind::memory, "landed"},     {Kind::callback, "registered"}, {Kind::callback, "entered"},
    {Kind::callback, "left"},     {Kind::callback, "removed"},    {Kind::lock, "requested"},
    {Kind::lock, "taken"},        {Kind::lock, "unlocked"},       {Kind::wait, "waiting"},
    {Kind::wait, "resumed"},      {Kind::fault, "injected"},
});
static_assert(action_table.size() == raw(Action::injected) + 1);

[[nodiscard]] constexpr std::string_view name_of(Kind kind) { return kind_names[raw(kind)]; }
[[nodiscard]] constexpr std::string_view name_of(Action action) {
  return action_table[raw(action)].name;
}

/// How a value is shown. Captures store these numbers, so new ones go last.
enum class Format : std::uint8_t {
  decimal,
  signed_decimal,
  hex,      ///< Shown in hex, a number in JSON.
  address,  ///< A 64-bit pattern, a "0x…" string in JSON.
  object,   ///< An ObjectId.
  word,     ///< An index into the field's words.
  text,     ///< Only in decoded messages.
};

struct FieldSpec {
  std::string_view name;
  Format format = Format::decimal;
  std::string_view words;  ///< Separated by spaces.

  bool operator==(const FieldSpec&) const = default;
};

/// Names the values of an event, in order.
using Shape = std::span<const FieldSpec>;

inline constexpr std::size_t max_event_values = 8;
using EventValues = std::array<std::uint64_t, max_event_values>;

/// Plain data that borrows its text and bytes: a receiver copies what it wants to keep.
struct Event {
  Action action = Action::changed;
  std::string_view name;
  Shape shape;
  EventValues values{};
  std::string_view layout;  ///< The Layout that decodes `bytes`.
  ByteView bytes;

  Seq seq = Seq::none;
  Time time{};
  Seq cause = Seq::none;
  std::string_view transport;
  ObjectId object = ObjectId::none;
  ObjectId thread = ObjectId::none;
  ObjectId actor = ObjectId::none;  ///< Whose code did this: a caller, a driver, a device.

  [[nodiscard]] constexpr Kind kind() const { return action_table[raw(action)].kind; }

  [[nodiscard]] constexpr ObjectId object_at(std::size_t index) const {
    return static_cast<ObjectId>(values[index]);
  }

  [[nodiscard]] constexpr std::optional<std::uint64_t> value(std::string_view field) const {
    for (std::size_t index = 0; const FieldSpec& spec : shape) {
      if (same_text(spec.name, field)) return values[index];
      ++index;
    }
    return std::nullopt;
  }
};

/// A base for what others hold by reference: polymorphic, and never copied or moved.
class Immovable {
 public:
  Immovable() = default;
  Immovable(const Immovable&) = delete;
  Immovable& operator=(const Immovable&) = delete;
  virtual ~Immovable() = default;
};

class EventSink : public Immovable {
 public:
  virtual void accept(const Event& event) = 0;
  /// The same as accepting each, but it lets the sink look ahead.
  virtual void accept_all(std::span<const Event> events) {
    for (const Event& event : events) accept(event);
  }
};

}  // namespace fabscope
