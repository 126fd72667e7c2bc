#pragma once

#include <algorithm>
#include <map>
#include <optional>

#include "core/base/tokens.h"
#include "core/trace/layout.h"
#include "core/trace/state.h"

namespace fabscope {

/// What a filter may name.
struct FilterScope {
  /// Fields beyond those that every event has. One name may appear with several formats.
  std::vector<FieldSpec> fields;
  /// For a field with labels, a function from its number to the label.
  std::map<std::string_view, BitField::Label> labels;
  /// The fields that hold an IP or MAC address.
  std::map<std::string_view, BitField::Text> addresses;
  std::vector<std::string_view> transports;
  /// Words that stand for other text: a scenario's parameters.
  std::map<std::string, std::string, std::less<>> constants;
};

/// What is known of the fields of many events without reading them.
class FieldSummary : public Immovable {
 public:
  /// In the order of its format.
  struct Range {
    Format format = Format::decimal;
    std::uint64_t least = 0;
    std::uint64_t greatest = 0;
  };

  /// One for each format in which the field occurs.
  [[nodiscard]] virtual std::vector<Range> ranges_of(std::string_view field) const = 0;
  /// False only if no event has that value. They are not asked about objects or common numbers.
  [[nodiscard]] virtual bool may_have(std::string_view field, std::uint64_t number) const = 0;
  [[nodiscard]] virtual bool may_have(std::string_view field, std::string_view text) const = 0;
};

/// A condition on events, such as `bth.psn == 12 && kind == message`. The empty one matches all.
class Filter {
 public:
  /// Throws SyntaxError.
  static Filter parse(std::string_view text, const FilterScope& scope);
  /// The same for a command line: the InputError shows the text and points at the mistake.
  static Filter parse_option(std::string_view text, const FilterScope& scope);
  /// Takes the longest expression from `tokens` and leaves the rest.
  static Filter parse(Tokens& tokens, const FilterScope& scope);

  [[nodiscard]] bool matches(const Event& event, const State& state, Layouts layouts) const;
  /// False only if it does not match, whatever the state.
  [[nodiscard]] bool may_match(const Event& event, Layouts layouts) const;
  /// False only if it matches none of those events.
  [[nodiscard]] bool may_match(const FieldSummary& summary) const;
  [[nodiscard]] bool names(std::string_view field) const;
  /// It names one of the `timing_fields`.
  [[nodiscard]] bool needs_timing() const;
  [[nodiscard]] bool empty() const { return nodes_.empty(); }
  /// The expression in a normal form that parses to the same filter.
  [[nodiscard]] const std::string& text() const { return text_; }
  struct Word {
    std::string_view field;
    std::string_view text;
    bool is_part = false;  ///< It follows `contains`.
  };
  /// Each value that is not a number.
  [[nodiscard]] std::vector<Word> compared_words() const;
  /// A word that the field equals in every event that matches, if the filter plainly says so.
  [[nodiscard]] std::optional<std::string_view> required_word(std::string_view field) const;

 private:
  friend class FilterParser;
  friend class FilterMatcher;

  enum class Operator : std::uint8_t {
    all,
    any,
    negate,
    present,
    equal,
    unequal,
    less,
    less_equal,
    greater,
    greater_equal,
    contains
  };
  /// An IPv4 one is held as the IPv6 addresses that are mapped to it.
  struct Subnet {
    std::array<std::uint8_t, 16> address{};
    unsigned bit_count = 0;

    /// From "10.0.0.0/8", or from an address alone.
    [[nodiscard]] static std::optional<Subnet> parse(const std::string& text);
    [[nodiscard]] bool contains(const Subnet& other) const;
  };
  struct Literal {
    std::string text;
    std::optional<std::uint64_t> number;
    std::optional<Subnet> subnet;
  };
  struct Node {
    Operator op = Operator::present;
    std::vector<std::size_t> operands;
    std::string field;
    std::vector<Literal> literals;
  };

  std::vector<Node> nodes_;  ///< The root is last.
  std::string text_;
};

/// The fields that every event has.
inline constexpr std::array common_fields{FieldSpec{"seq"},
                                          FieldSpec{"time_ns", Format::signed_decimal},
                                          FieldSpec{"kind", Format::text},
                                          FieldSpec{"action", Format::text},
                                          FieldSpec{"transport", Format::text},
                                          FieldSpec{"name", Format::text},
                                          FieldSpec{"cause"},
                                          FieldSpec{"object", Format::object},
                                          FieldSpec{"thread", Format::object},
                                          FieldSpec{"actor", Format::object}};

/// The fields of a packet that only the packets before it tell. No capture stores them.
inline constexpr std::array timing_fields{FieldSpec{"frame.time_delta_ns", Format::signed_decimal},
                                          FieldSpec{"ack.latency_ns"}};

[[nodiscard]] inline bool is_timing_field(std::string_view name) {
  return std::ranges::count(timing_fields, name, &FieldSpec::name) != 0;
}

/// No event has it: in a filter it stands for a packet's source and destination.
inline constexpr FieldSpec either_address{"ip.addr", Format::text};

}  // namespace fabscope
