#pragma once

#include <boost/unordered/unordered_flat_map.hpp>
#include <deque>
#include <functional>

#include "core/trace/layout.h"
#include "core/trace/state.h"
#include "replay/export/text_buffer.h"

namespace fabscope {

/// Gives the fields of one event after another as JSON, CSV and SQL show them. They are those of
/// `fields_of`, but what depends only on a name is worked out once, and nothing is allocated.
class FieldReader final : FieldScanner {
 public:
  /// One that repeats in an event gets ".2", ".3" and so on.
  struct Name {
    std::string text;
    std::string json_key;   ///< In quotes, with its colon.
    std::size_t index = 0;  ///< In `names`.
    bool is_wanted = true;
    std::uint64_t latest_event = 0;
    unsigned repeat_count = 0;  ///< In that event.
  };
  struct Value {
    const Name* name = nullptr;
    Format format = Format::decimal;
    std::uint64_t number = 0;
    std::size_t text_start = 0;
    std::size_t text_size = 0;
  };

  /// It leaves out the fields that are not `wanted`.
  explicit FieldReader(Layouts layouts, std::function<bool(std::string_view)> wanted = nullptr)
      : layouts_(layouts), wanted_(std::move(wanted)) {}

  /// They last until the next call. `first` comes before the event's own.
  std::span<const Value> read(const Event& event, const State& state,
                              std::span<const Field> first = {});
  /// Only enters the event's fields in `names`.
  void note_names(const Event& event, const State& state);
  /// Of a value that is not numeric.
  [[nodiscard]] std::string_view text_of(const Value& value) const {
    return texts_.text().substr(value.text_start, value.text_size);
  }
  /// In the order in which they first had a value.
  [[nodiscard]] std::span<const Name* const> names() const { return seen_names_; }

  /// `"name":value` for each field that was read last, separated by commas.
  void add_json_members(TextBuffer& out) const;
  /// A numeric value, in decimal.
  static void add_number(TextBuffer& out, const Value& value) {
    if (value.format == Format::signed_decimal)
      out.add(static_cast<std::int64_t>(value.number));
    else
      out.add(value.number);
  }

 private:
  struct HeaderField {
    const BitField* spec;
    Name* name;
    Bytes latest_address;  ///< Mostly that of the next packet too.
    std::string latest_text;
  };

  void take_header(Header header, ByteView bytes, std::size_t base) override;
  void take_field(const Field& field) override;
  Name& name_for(std::string_view text);
  /// Null if values are not kept.
  Value* add(Name& name, Format format, std::uint64_t number);
  void set_text(Value& value, std::string_view text);
  void add_other(Name& name, Format format, std::uint64_t number, std::string_view label);

  Layouts layouts_;
  std::function<bool(std::string_view)> wanted_;
  const Layout* layout_ = nullptr;  ///< The latest.
  std::deque<Name> all_names_;
  boost::unordered_flat_map<std::string_view, Name*> by_text_;
  std::array<Name*, 251> recent_names_{};  ///< By where their text lay, which saves hashing it.
  std::vector<const Name*> seen_names_;
  boost::unordered_flat_map<std::pair<const BitField*, std::size_t>, std::vector<HeaderField>>
      headers_;

  std::uint64_t event_count_ = 0;
  bool keeps_values_ = true;
  std::vector<Value> values_;
  TextBuffer texts_;
  Fields decoded_;
};

}  // namespace fabscope
