#pragma once

// The numbers that an event or a hosted call carries. They are declared once, as a struct:
//
//   struct RingMove : TypedValues {
//     field::Number<"from"> from;
//     field::Number<"to"> to;
//   };
//
// Its members can be given only by name, as in `RingMove{.from = 1, .to = 2}`. Captures store them
// in the order of the declaration, so a new one goes last.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace fabscope {

/// Ids rise in order of creation and are never reused.
enum class ObjectId : std::uint32_t { none = 0 };

template <class Enum>
  requires std::is_enum_v<Enum>
[[nodiscard]] constexpr std::uint64_t raw(Enum value) {
  return static_cast<std::uint64_t>(std::to_underlying(value));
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

/// Numbers by their position, for code that serves every shape. One that was never set is 0.
class EventValues {
 public:
  EventValues() = default;
  EventValues(std::initializer_list<std::uint64_t> values) {
    for (std::size_t index = 0; const std::uint64_t value : values) (*this)[index++] = value;
  }

  std::uint64_t operator[](std::size_t index) const {
    if (index < usual_count) return first_[index];
    return index - usual_count < rest_.size() ? rest_[index - usual_count] : 0;
  }
  std::uint64_t& operator[](std::size_t index) {
    if (index < usual_count) return first_[index];
    if (index - usual_count >= rest_.size()) rest_.resize(index - usual_count + 1);
    return rest_[index - usual_count];
  }

  bool operator==(const EventValues& other) const {
    for (std::size_t index = 0; index < std::max(rest_.size(), other.rest_.size()); ++index)
      if ((*this)[usual_count + index] != other[usual_count + index]) return false;
    return first_ == other.first_;
  }

 private:
  static constexpr std::size_t usual_count = 8;

  std::array<std::uint64_t, usual_count> first_{};
  std::vector<std::uint64_t> rest_;
};

/// A string literal as a template's argument.
template <std::size_t Size>
struct FixedText {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): that is what a literal is.
  consteval FixedText(const char (&text)[Size]) : letters(std::to_array(text)) {}
  constexpr operator std::string_view() const { return {letters.data(), Size - 1}; }

  std::array<char, Size> letters;
};

namespace field {

/// A member of some TypedValues. It converts to and from its `T`, and `*` gives that.
template <FixedText Name, class T, Format Shown, FixedText Words = "">
struct Value {
  static constexpr FieldSpec spec{Name, Shown, Words};

  constexpr Value() = default;
  constexpr Value(T value) : bits(static_cast<std::uint64_t>(value)) {}
  constexpr operator T() const { return static_cast<T>(bits); }
  constexpr T operator*() const { return *this; }

  std::uint64_t bits = 0;  ///< As they are stored. Those of a capture may not fit `T`.
};

template <FixedText Name, class T = std::uint64_t>
using Number = Value<Name, T, Format::decimal>;
template <FixedText Name, class T = std::uint64_t>
using Hex = Value<Name, T, Format::hex>;
template <FixedText Name, class T = std::uint64_t>
using Address = Value<Name, T, Format::address>;
template <FixedText Name>
using Signed = Value<Name, std::int64_t, Format::signed_decimal>;
template <FixedText Name>
using Flag = Value<Name, bool, Format::decimal>;
template <FixedText Name>
using Object = Value<Name, ObjectId, Format::object>;
/// `Words` names the values of `T` from 0, separated by spaces.
template <FixedText Name, class T, FixedText Words>
using Word = Value<Name, T, Format::word, Words>;

/// Initialises any member, and notes which it was.
struct Probe {
  template <class Member>
  constexpr operator Member() const {
    *spec = Member::spec;
    return {};
  }

  FieldSpec* spec;
};

}  // namespace field

/// The base of a struct whose members are all `field::` types.
struct TypedValues {};

template <std::derived_from<TypedValues> V>
inline constexpr auto shape_of = []<std::size_t... Index>(std::index_sequence<Index...>) {
  std::array<FieldSpec, sizeof...(Index)> shape{};
  [[maybe_unused]] const V probed{{}, field::Probe{&shape[Index]}...};
  return shape;
}(std::make_index_sequence<sizeof(V) / 8>());

template <class... V>
inline constexpr std::array<Shape, sizeof...(V)> shapes_of{shape_of<V>...};

template <class V>
using PackedValues = std::array<std::uint64_t, shape_of<V>.size()>;

template <class V>
[[nodiscard]] constexpr PackedValues<V> pack(const V& values) {
  if constexpr (shape_of<V>.empty())
    return {};
  else
    return std::bit_cast<PackedValues<V>>(values);
}

/// `value_at(index)` gives each member.
template <class V>
[[nodiscard]] constexpr V unpack(const auto& value_at) {
  if constexpr (shape_of<V>.empty()) {
    return {};
  } else {
    PackedValues<V> packed{};
    for (std::size_t index = 0; index < packed.size(); ++index) packed[index] = value_at(index);
    return std::bit_cast<V>(packed);
  }
}

}  // namespace fabscope
