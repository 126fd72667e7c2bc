#pragma once

#include <bit>
#include <string>
#include <vector>

#include "core/trace/event.h"

namespace fabscope {

/// A named value of an event or message, ready to show or compare.
struct Field {
  std::string_view name;
  Format format = Format::decimal;
  std::uint64_t number = 0;
  std::string text;  ///< The value for text, words and objects; otherwise a label for the number.
  std::size_t offset = 0;  ///< Where it lies in the event's bytes, if `size` is not 0.
  std::size_t size = 0;
};

using Fields = std::vector<Field>;

/// A field of a header. One declaration encodes, decodes and locates it.
struct BitField {
  /// Bits [high:low] of a word, numbered from the least significant as in hardware manuals.
  struct Bits {
    unsigned high;
    unsigned low;
  };
  enum class Text : std::uint8_t { none, mac, ip };
  using Label = std::string_view (*)(std::uint64_t);

  std::string_view name;
  std::size_t offset = 0;
  std::size_t size = 1;  ///< Of the word that holds the field, in bytes.
  Format format = Format::decimal;
  Bits bits{63, 0};
  Label label = nullptr;
  Text text = Text::none;
  std::endian order = std::endian::big;

  [[nodiscard]] constexpr std::uint64_t mask() const {
    return UINT64_MAX >> (63U - bits.high + bits.low);
  }
  [[nodiscard]] constexpr ByteView view(ByteView header) const {
    return header.subspan(offset, size);
  }
  [[nodiscard]] FABSCOPE_INLINE constexpr std::uint64_t word(ByteView header) const {
    return order == std::endian::big ? read_big_endian(view(header))
                                     : read_little_endian(view(header));
  }
  [[nodiscard]] FABSCOPE_INLINE constexpr std::uint64_t get(ByteView header) const {
    return word(header) >> bits.low & mask();
  }
  [[nodiscard]] FABSCOPE_INLINE constexpr std::uint32_t get32(ByteView header) const {
    return static_cast<std::uint32_t>(get(header));
  }
  FABSCOPE_INLINE constexpr void set(MutableBytes header, std::uint64_t value) const {
    const std::uint64_t changed = (word(header) & ~(mask() << bits.low)) | (value & mask())
                                                                               << bits.low;
    if (order == std::endian::big)
      write_big_endian(header.subspan(offset, size), changed);
    else
      write_little_endian(header.subspan(offset, size), changed);
  }
  void set_bytes(MutableBytes header, ByteView value) const;
};

[[nodiscard]] constexpr BitField text_field(std::string_view name, std::size_t offset,
                                            std::size_t size, BitField::Text text) {
  return {.name = name, .offset = offset, .size = size, .format = Format::text, .text = text};
}

[[nodiscard]] constexpr BitField little_endian(BitField field) {
  field.order = std::endian::little;
  return field;
}

using Header = std::span<const BitField>;

/// Appends the fields of the header that starts at `base`, leaving out any that lie past the end.
void decode_header(Header header, ByteView bytes, std::size_t base, Fields& fields);

/// Takes the fields of a message where they lie, so that no text need be made of them.
class FieldScanner : public Immovable {
 public:
  /// As `decode_header` would read them.
  virtual void take_header(Header header, ByteView bytes, std::size_t base) = 0;
  /// One that is derived from others.
  virtual void take_field(const Field& field) = 0;
};

struct NamedValue {
  std::uint64_t value;
  std::string_view name;
};

/// A BitField::Label that looks values up in `Table`.
template <const auto& Table>
[[nodiscard]] constexpr std::string_view label_from(std::uint64_t value) {
  for (const NamedValue& entry : Table)
    if (entry.value == value) return entry.name;
  return {};
}

/// Where a packet stands among the numbered packets of its connection.
struct SequenceMark {
  enum class Role : std::uint8_t { request, response, ack, nak };

  Role role = Role::request;
  bool asks_again = false;  ///< A NAK for a missing packet.
  bool reads = false;       ///< A request that takes a number for each of its responses.
  std::uint32_t number = 0;
  std::uint32_t modulus = 1;
  std::uint32_t queue_pair = 0;  ///< The number of the one that it is sent to.
  std::size_t payload_size = 0;
  std::string_view what;  ///< Its opcode, or the reason for a NAK.

  /// The number so many after its own.
  [[nodiscard]] constexpr std::uint32_t plus(std::uint64_t count) const {
    return static_cast<std::uint32_t>((number + count) % modulus);
  }
  /// How far it is ahead of another number, the shorter way round.
  [[nodiscard]] constexpr std::int64_t ahead_of(std::uint32_t other) const {
    const std::uint32_t forwards = plus(modulus - other);
    return std::int64_t{forwards} - (forwards < modulus / 2 ? 0 : modulus);
  }
};

/// A kind of message: how its bytes become fields.
struct Layout {
  std::string_view name;
  std::string_view summary;
  /// Appends what can be read, whatever the bytes. Returns what is wrong with them, or nothing.
  std::string_view (*decode)(ByteView bytes, Fields& fields);
  /// Every field that `decode` can give.
  std::span<const Header> headers;
  /// The fields for a one-line description, separated by spaces.
  std::string_view headline;
  /// Whether fuzzing gets a target for it, named after it.
  bool fuzzed = false;
  /// Which implementation's form this is, if the message has several. The default one is named
  /// after the kind, and the others `<kind>-<flavour>`.
  std::string_view flavour;
  /// Parses a message as the models do and encodes the result again; nothing if they refuse it.
  std::optional<Bytes> (*reencode)(ByteView bytes) = nullptr;
  /// Byte strings with a meaning in it, for a fuzzer's dictionary.
  std::vector<Bytes> (*tokens)() = nullptr;
  /// Gives the same fields as `decode`, faster. Only messages that come by the million need it.
  void (*scan)(ByteView bytes, FieldScanner& scanner) = nullptr;
  /// For the views that follow a connection's packets. Nothing for one that belongs to none.
  std::optional<SequenceMark> (*sequence)(ByteView bytes) = nullptr;
  /// What an import calls the node that it is sent to.
  std::string (*addressee)(ByteView bytes) = nullptr;
};

template <const auto& HeaderFields>
inline constexpr std::array<Header, 1> single_header{HeaderFields};

/// The layout of a message that is one header of `Size` bytes.
template <const auto& HeaderFields, std::size_t Size>
[[nodiscard]] Layout fixed_layout(std::string_view name, std::string_view summary,
                                  std::string_view headline) {
  const auto decode = [](ByteView bytes, Fields& fields) -> std::string_view {
    decode_header(HeaderFields, bytes, 0, fields);
    return bytes.size() == Size ? "" : "the length is not that of such a message";
  };
  return {name, summary, decode, single_header<HeaderFields>, headline};
}

using Layouts = std::span<const Layout>;

[[nodiscard]] const Layout* find_layout(Layouts layouts, std::string_view name);

/// An address as a decoded field would show it, or nothing if the text is not one.
[[nodiscard]] std::optional<std::string> normal_address(BitField::Text kind,
                                                        const std::string& text);

/// An IPv4 or IPv6 address in its usual text form.
[[nodiscard]] std::string format_ip(ByteView address);

}  // namespace fabscope
