#pragma once

// A batch's index: the range of each field, and a Bloom filter of their values.

#include <deque>
#include <map>

#include "core/trace/filter.h"

namespace fabscope {

/// Of all that decides what the fields of an event are. An index holds only under its own.
enum class IndexSignature : std::uint64_t {};

[[nodiscard]] IndexSignature index_signature(Layouts layouts);

class FieldIndex final : public FieldSummary {
 public:
  /// From an uncompressed Cap'n Proto message. Throws DamagedData, also for another signature.
  FieldIndex(ByteView message, IndexSignature signature);

  [[nodiscard]] std::vector<Range> ranges_of(std::string_view field) const override;
  [[nodiscard]] bool may_have(std::string_view field, std::uint64_t number) const override;
  [[nodiscard]] bool may_have(std::string_view field, std::string_view text) const override;

 private:
  std::vector<std::pair<std::uint64_t, Range>> ranges_;  ///< With the hash of the field's name.
  std::vector<std::uint64_t> bloom_;
};

class FieldIndexBuilder final : FieldScanner {
 public:
  explicit FieldIndexBuilder(Layouts layouts);

  /// `type` is the event's in its batch. They count from 0 in the order of their first use.
  void add(const Event& event, std::uint32_t type);
  /// An uncompressed Cap'n Proto message.
  [[nodiscard]] Bytes encode() const;
  void clear();

 private:
  /// The values of one field. Those that repeat cost a comparison or two.
  struct Column {
    std::uint64_t name = 0;
    std::uint64_t salt = 0;  ///< Tells it from other columns of that name.
    Format format = Format::decimal;
    bool is_used = false;
    std::uint64_t latest = 0;
    std::uint64_t least = UINT64_MAX;  ///< If signed, with the sign flipped.
    std::uint64_t greatest = 0;

    void widen(std::uint64_t number);
  };
  struct Type {
    const Layout* layout = nullptr;
    std::array<Column*, max_event_values> columns{};
  };

  void take_header(Header header, ByteView bytes, std::size_t base) override;
  void take_field(const Field& field) override;

  void add_type(const Event& event);
  Column& add_column(std::string_view name, Format format);
  /// Each of these is false if the value is known to be there.
  bool is_news(Column& column, std::uint64_t value);
  bool add_number(Column& column, std::uint64_t number);
  void add_text(const Column& column, std::string_view text);

  Layouts layouts_;
  IndexSignature signature_;
  std::deque<Column> columns_;
  std::array<Column*, common_fields.size()> common_{};
  std::vector<Type> types_;
  // By the addresses of a header's first field and of a field's name, which are constants.
  std::map<const BitField*, std::vector<Column*>> header_columns_;
  std::map<std::pair<const char*, Format>, Column*> field_columns_;
  std::vector<std::uint64_t> recent_;  ///< Salted values, each at a place that its hash gives.
  std::vector<std::uint64_t> keys_;
  Fields decoded_;
};

}  // namespace fabscope
