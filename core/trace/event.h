#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "core/base/bytes.h"
#include "core/base/immovable.h"
#include "core/trace/values.h"

namespace fabscope {

/// Virtual time, or in an import the time since the first packet.
using Time = std::chrono::nanoseconds;

/// Times stay within this of 0, so that their sums and differences cannot overflow.
inline constexpr Time max_time{INT64_MAX / 2 - 1'000'000'000'000'000};

/// The position of an event in its run, from 1.
enum class Seq : std::uint64_t { none = 0 };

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

/// A limit for what is read from files.
inline constexpr std::size_t max_event_values = 256;

/// Plain data that borrows its text and bytes: a receiver copies what it wants to keep.
struct Event {
  Action action = Action::changed;
  std::string_view name;
  Shape shape;
  EventValues values;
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

  /// Its values, which have to begin as those of `V` do. Any that it lacks are 0.
  template <class V>
  [[nodiscard]] V as() const {
    return unpack<V>([this](std::size_t index) { return values[index]; });
  }
  /// Whether they do begin so.
  template <class V>
  [[nodiscard]] bool has() const {
    return shape.size() >= shape_of<V>.size() &&
           std::ranges::equal(shape.first(shape_of<V>.size()), shape_of<V>, {}, &FieldSpec::name,
                              &FieldSpec::name);
  }
  /// The same by their names, for events whose shapes vary, such as calls and the lines of logs.
  template <class V>
  [[nodiscard]] V by_name() const {
    return unpack<V>(
        [this](std::size_t index) { return value(shape_of<V>[index].name).value_or(0); });
  }
  [[nodiscard]] std::optional<std::uint64_t> value(std::string_view field) const {
    for (std::size_t index = 0; index < shape.size(); ++index)
      if (shape[index].name == field) return values[index];
    return std::nullopt;
  }
  /// For code that goes through the shape.
  [[nodiscard]] ObjectId object_at(std::size_t index) const {
    return static_cast<ObjectId>(values[index]);
  }

  template <class V>
  void set(const V& typed) {
    shape = shape_of<V>;
    for (std::size_t index = 0; const std::uint64_t number : pack(typed)) values[index++] = number;
  }
  /// After `set`: leaves out that member and those after it.
  template <class V, class Member>
  void omit_from(Member V::* /*member*/) {
    constexpr auto kept = static_cast<std::size_t>(std::ranges::find(shape_of<V>, Member::spec) -
                                                   shape_of<V>.begin());
    for (std::size_t index = kept; index < shape.size(); ++index) values[index] = 0;
    shape = shape.first(std::min(kept, shape.size()));
  }
  template <class V>
  [[nodiscard]] Event with(const V& typed) && {
    set(typed);
    return std::move(*this);
  }
};

class EventSink : public Immovable {
 public:
  virtual void accept(const Event& event) = 0;
};

}  // namespace fabscope
