#include "replay/store/field_index.h"

#include <xxhash.h>

#include <algorithm>

#include "replay/store/capnp_io.h"

namespace fabscope {
namespace {

/// Raise it whenever the hashes change, or what a decoder derives from the same declarations.
constexpr unsigned index_version = 2;
constexpr std::size_t recent_count = 4096;
/// About one batch in a hundred is then read in vain.
constexpr std::size_t bloom_bits_a_key = 12;

consteval std::size_t common_place(std::string_view name) {
  return static_cast<std::size_t>(std::ranges::find(common_fields, name, &FieldSpec::name) -
                                  common_fields.begin());
}

std::uint64_t text_key(std::string_view text, std::uint64_t name = 0) {
  return XXH3_64bits_withSeed(text.data(), text.size(), name);
}

/// It is a bijection, so different numbers of one name never share a key.
std::uint64_t number_key(std::uint64_t number, std::uint64_t name) {
  std::uint64_t key = (number ^ name) * 0x9e37'79b9'7f4a'7c15;
  key = (key ^ key >> 32U) * 0xd6e8'feb8'6659'fd93;
  return key ^ key >> 32U;
}

std::uint64_t sign_flip(Format format) {
  return format == Format::signed_decimal ? std::uint64_t{1} << 63U : 0;
}

/// All bits of a key lie in one word.
std::size_t bloom_word(std::uint64_t key, std::size_t word_count) {
  return (key >> 32U) * word_count >> 32U;
}

std::uint64_t bloom_bits(std::uint64_t key) {
  std::uint64_t bits = 0;
  for (unsigned shift = 0; shift < 30; shift += 6) bits |= std::uint64_t{1} << (key >> shift & 63U);
  return bits;
}

bool bloom_has(std::span<const std::uint64_t> bloom, std::uint64_t key) {
  return (bloom[bloom_word(key, bloom.size())] & bloom_bits(key)) == bloom_bits(key);
}

/// The values of one field.
struct IndexColumn {
  void widen(std::uint64_t number) {
    least = std::min(least, number ^ sign_flip(format));
    greatest = std::max(greatest, number ^ sign_flip(format));
  }

  std::uint64_t name = 0;
  std::uint64_t salt = 0;  ///< Tells it from other columns of that name.
  Format format = Format::decimal;
  std::optional<std::uint64_t> latest;
  std::uint64_t least = UINT64_MAX;  ///< If signed, with the sign flipped.
  std::uint64_t greatest = 0;
};

/// Nearly every value has been seen before, and is meant to cost a comparison or two.
class Indexer final : FieldScanner {
 public:
  explicit Indexer(Layouts layouts) : layouts_(layouts) {
    std::ranges::transform(common_fields, common_.begin(),
                           [this](const FieldSpec& it) { return &add_column(it.name, it.format); });
  }

  void add(const Event& event, std::uint32_t type) {
    if (type == types_.size()) add_type(event);
    common_[common_place("seq")]->widen(raw(event.seq));
    common_[common_place("cause")]->widen(raw(event.cause));
    common_[common_place("time_ns")]->widen(static_cast<std::uint64_t>(event.time.count()));
    current_ = &types_[type];
    for (std::size_t index = 0; index < event.shape.size(); ++index) {
      IndexColumn& column = *current_->own_columns[index];
      if (column.format != Format::object && add_number(column, event.values[index]) &&
          column.format == Format::word)
        add_text(column, word_at(event.shape[index].words, event.values[index]));
    }
    // A message that is sent is soon delivered, but one that is observed comes once.
    const Layout* layout = current_->layout;
    if (layout == nullptr || (event.action != Action::observed &&
                              !is_unseen(text_key(as_text(event.bytes), current_->layout_key))))
      return;
    part_count_ = 0;
    if (layout->scan != nullptr) {
      layout->scan(event.bytes, *this);
      return;
    }
    decoded_.clear();
    layout->decode(event.bytes, decoded_);
    for (const Field& field : decoded_) take_field(field);
  }

  [[nodiscard]] Bytes encode(IndexSignature signature) const {
    std::map<std::pair<std::uint64_t, Format>, IndexColumn> merged;
    for (const IndexColumn& column : columns_) {
      IndexColumn& sum = merged.try_emplace({column.name, column.format}, column).first->second;
      sum.least = std::min(sum.least, column.least);
      sum.greatest = std::max(sum.greatest, column.greatest);
    }
    std::vector<std::uint64_t> bloom(keys_.size() * bloom_bits_a_key / 64 + 1);
    for (const std::uint64_t key : keys_) bloom[bloom_word(key, bloom.size())] |= bloom_bits(key);

    capnp::MallocMessageBuilder message;
    auto index = message.initRoot<schema::FieldIndex>();
    index.setSignature(raw(signature));
    index.setBloom({bloom.data(), bloom.size()});
    auto ranges = index.initRanges(list_size(merged));
    for (unsigned place = 0; const auto& [key, column] : merged) {
      auto range = ranges[place++];
      range.setName(column.name);
      range.setFormat(std::to_underlying(column.format));
      range.setLeast(column.least ^ sign_flip(column.format));
      range.setGreatest(column.greatest ^ sign_flip(column.format));
    }
    return serialize(message);
  }

 private:
  /// A header by its first field, or a single field by its name and format. Those are constants.
  using PartName = std::tuple<const void*, std::size_t, Format>;
  struct Part {
    std::vector<IndexColumn*> columns;
    std::size_t size = 0;  ///< Of a header, as far as its fields reach.
  };
  using Parts = std::map<PartName, Part>;

  struct Type {
    const Layout* layout = nullptr;
    std::uint64_t layout_key = 0;
    std::vector<IndexColumn*> own_columns;
    std::vector<Parts::value_type*> parts;  ///< Of its latest message, and likely of the next.
  };

  void add_type(const Event& event) {
    Type& type =
        types_.emplace_back(Type{find_layout(layouts_, event.layout), ~text_key(event.layout)});
    for (const FieldSpec& spec : event.shape)
      type.own_columns.push_back(&add_column(spec.name, spec.format));
    add_text(*common_[common_place("kind")], name_of(event.kind()));
    add_text(*common_[common_place("action")], name_of(event.action));
    add_text(*common_[common_place("transport")], event.transport);
    add_text(*common_[common_place("name")], event.name);
  }

  IndexColumn& add_column(std::string_view name, Format format) {
    const std::uint64_t hash = text_key(name);
    return columns_.emplace_back(IndexColumn{hash, number_key(columns_.size(), hash), format});
  }

  FABSCOPE_INLINE Part& next_part(const PartName& name) {
    if (part_count_ == current_->parts.size()) current_->parts.push_back(nullptr);
    Parts::value_type*& part = current_->parts[part_count_++];
    if (part == nullptr || part->first != name) part = find_part(name);
    return part->second;
  }

  [[gnu::noinline]] Parts::value_type* find_part(PartName name) {
    return &*parts_.try_emplace(name).first;
  }

  void take_header(Header header, ByteView bytes, std::size_t base) override {
    bytes = bytes.subspan(std::min(base, bytes.size()));
    if (header.empty()) return;
    auto& [columns, size] = next_part({header.data(), header.size(), {}});
    if (columns.empty())
      for (const BitField& spec : header) {
        columns.push_back(&add_column(spec.name, spec.format));
        size = std::max<std::size_t>(size, spec.offset + spec.size);
      }
    // The outer headers of most packets are those of an earlier one.
    if (!is_unseen(text_key(as_text(bytes).substr(0, size), columns[0]->salt))) return;
    for (std::size_t index = 0; const BitField& spec : header) {
      IndexColumn& column = *columns[index++];
      if (spec.offset + spec.size > bytes.size()) continue;
      if (spec.format != Format::text) {
        const std::uint64_t number = spec.get(bytes);
        if (add_number(column, number) && spec.label != nullptr)
          add_text(column, spec.label(number));
      } else if (is_news(column, text_key(as_text(spec.view(bytes))))) {
        decoded_.clear();
        decode_header({&spec, 1}, bytes, 0, decoded_);
        add_text(column, decoded_[0].text);
      }
    }
  }

  void take_field(const Field& field) override {
    std::vector<IndexColumn*>& columns =
        next_part({field.name.data(), field.name.size(), field.format}).columns;
    if (columns.empty()) columns.push_back(&add_column(field.name, field.format));
    if (field.format != Format::text) add_number(*columns[0], field.number);
    add_text(*columns[0], field.text);
  }

  // Each of these is false only if the value is known to be there.

  bool is_unseen(std::uint64_t key) {
    return std::exchange(recent_[key % recent_count], key) != key || key == 0;
  }

  FABSCOPE_INLINE bool is_news(IndexColumn& column, std::uint64_t value) {
    if (column.latest == value) return false;
    column.latest = value;
    return is_unseen(number_key(value, column.salt));
  }

  FABSCOPE_INLINE bool add_number(IndexColumn& column, std::uint64_t number) {
    if (!is_news(column, number)) return false;
    column.widen(number);
    keys_.push_back(number_key(number, column.name));
    return true;
  }

  void add_text(const IndexColumn& column, std::string_view text) {
    if (text.empty()) return;
    if (const std::uint64_t key = text_key(text, column.name); is_unseen(key)) keys_.push_back(key);
  }

  Layouts layouts_;
  std::deque<IndexColumn> columns_;
  std::array<IndexColumn*, common_fields.size()> common_{};
  std::vector<Type> types_;
  Parts parts_;
  Type* current_ = nullptr;
  std::size_t part_count_ = 0;  ///< Of the current message so far.
  std::vector<std::uint64_t> recent_ = std::vector<std::uint64_t>(recent_count);
  std::vector<std::uint64_t> keys_;
  Fields decoded_;
};

}  // namespace

IndexSignature index_signature(Layouts layouts) {
  std::uint64_t hash = text_key(FABSCOPE_VERSION, index_version);
  for (const Layout& layout : layouts) {
    hash = text_key(layout.name, hash);
    for (const Header header : layout.headers)
      for (const BitField& it : header)
        for (const std::uint64_t part : {text_key(it.name), it.offset, it.size, raw(it.format),
                                         it.mask() << it.bits.low, raw(it.order)})
          hash = number_key(part, hash);
  }
  return IndexSignature{hash};
}

FieldIndex::FieldIndex(ByteView message, IndexSignature signature) {
  read_message<schema::FieldIndex>(message, [&](auto index) {
    if (index.getSignature() != raw(signature))
      throw DamagedData("the index is of another version");
    for (const auto range : index.getRanges())
      ranges_.emplace_back(range.getName(), Range{static_cast<Format>(range.getFormat()),
                                                  range.getLeast(), range.getGreatest()});
    for (const std::uint64_t word : index.getBloom()) bloom_.push_back(word);
  });
  if (bloom_.empty()) throw DamagedData("the index is empty");
}

std::vector<FieldSummary::Range> FieldIndex::ranges_of(std::string_view field) const {
  const std::uint64_t wanted = text_key(field);
  std::vector<Range> found;
  for (const auto& [name, range] : ranges_)
    if (name == wanted) found.push_back(range);
  return found;
}

bool FieldIndex::may_have(std::string_view field, std::uint64_t number) const {
  return bloom_has(bloom_, number_key(number, text_key(field)));
}

bool FieldIndex::may_have(std::string_view field, std::string_view text) const {
  return text.empty() || bloom_has(bloom_, text_key(text, text_key(field)));
}

Bytes encode_index(const BatchBuilder& batch, Layouts layouts, IndexSignature signature) {
  Indexer indexer(layouts);
  batch.visit([&](const Event& event, std::uint32_t type) { indexer.add(event, type); });
  return indexer.encode(signature);
}

}  // namespace fabscope
