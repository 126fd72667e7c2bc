#include "replay/store/field_index.h"

#include <xxhash.h>

#include <algorithm>

#include "replay/store/capnp_io.h"

namespace fabscope {
namespace {

/// Raise it whenever the hashes change, or what a decoder derives from the same declarations.
constexpr unsigned index_version = 1;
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

void FieldIndexBuilder::Column::widen(std::uint64_t number) {
  least = std::min(least, number ^ sign_flip(format));
  greatest = std::max(greatest, number ^ sign_flip(format));
}

FieldIndexBuilder::FieldIndexBuilder(Layouts layouts)
    : layouts_(layouts), signature_(index_signature(layouts)) {
  clear();
}

void FieldIndexBuilder::clear() {
  columns_.clear();
  types_.clear();
  header_columns_.clear();
  field_columns_.clear();
  recent_.assign(recent_count, 0);
  keys_.clear();
  std::ranges::transform(common_fields, common_.begin(),
                         [this](const FieldSpec& it) { return &add_column(it.name, it.format); });
}

FieldIndexBuilder::Column& FieldIndexBuilder::add_column(std::string_view name, Format format) {
  const std::uint64_t hash = text_key(name);
  return columns_.emplace_back(Column{hash, number_key(columns_.size(), hash), format});
}

bool FieldIndexBuilder::is_news(Column& column, std::uint64_t value) {
  if (column.is_used && column.latest == value) return false;
  column.is_used = true;
  column.latest = value;
  const std::uint64_t key = number_key(value, column.salt);
  return std::exchange(recent_[key % recent_count], key) != key || key == 0;
}

bool FieldIndexBuilder::add_number(Column& column, std::uint64_t number) {
  if (!is_news(column, number)) return false;
  column.widen(number);
  keys_.push_back(number_key(number, column.name));
  return true;
}

void FieldIndexBuilder::add_text(const Column& column, std::string_view text) {
  if (text.empty()) return;
  const std::uint64_t key = text_key(text, column.name);
  if (std::exchange(recent_[key % recent_count], key) != key || key == 0) keys_.push_back(key);
}

void FieldIndexBuilder::add_type(const Event& event) {
  Type& type = types_.emplace_back(Type{find_layout(layouts_, event.layout)});
  for (std::size_t index = 0; const FieldSpec& spec : event.shape)
    type.columns[index++] = &add_column(spec.name, spec.format);
  add_text(*common_[common_place("kind")], name_of(event.kind()));
  add_text(*common_[common_place("action")], name_of(event.action));
  add_text(*common_[common_place("transport")], event.transport);
  add_text(*common_[common_place("name")], event.name);
}

void FieldIndexBuilder::add(const Event& event, std::uint32_t type) {
  if (type == types_.size()) add_type(event);
  common_[common_place("seq")]->widen(raw(event.seq));
  common_[common_place("cause")]->widen(raw(event.cause));
  common_[common_place("time_ns")]->widen(static_cast<std::uint64_t>(event.time.count()));
  const auto& [layout, columns] = types_[type];
  for (std::size_t index = 0; index < event.shape.size(); ++index) {
    Column& column = *columns[index];
    if (column.format != Format::object && add_number(column, event.values[index]) &&
        column.format == Format::word)
      add_text(column, word_at(event.shape[index].words, event.values[index]));
  }
  if (layout == nullptr) return;
  if (layout->scan != nullptr) {
    layout->scan(event.bytes, *this);
    return;
  }
  decoded_.clear();
  layout->decode(event.bytes, decoded_);
  for (const Field& field : decoded_) take_field(field);
}

void FieldIndexBuilder::take_header(Header header, ByteView bytes, std::size_t base) {
  if (base > bytes.size()) return;
  bytes = bytes.subspan(base);
  std::vector<Column*>& columns = header_columns_[header.data()];
  for (std::size_t index = 0; index < header.size(); ++index) {
    const BitField& spec = header[index];
    if (index == columns.size()) columns.push_back(&add_column(spec.name, spec.format));
    if (spec.offset + spec.size > bytes.size()) continue;
    Column& column = *columns[index];
    if (spec.format != Format::text) {
      const std::uint64_t number = spec.get(bytes);
      if (add_number(column, number) && spec.label != nullptr) add_text(column, spec.label(number));
    } else if (is_news(column, text_key(as_text(spec.view(bytes))))) {
      decoded_.clear();
      decode_header({&spec, 1}, bytes, 0, decoded_);
      add_text(column, decoded_[0].text);
    }
  }
}

void FieldIndexBuilder::take_field(const Field& field) {
  Column*& column = field_columns_[{field.name.data(), field.format}];
  if (column == nullptr) column = &add_column(field.name, field.format);
  if (field.format != Format::text) add_number(*column, field.number);
  add_text(*column, field.text);
}

Bytes FieldIndexBuilder::encode() const {
  std::map<std::pair<std::uint64_t, Format>, Column> merged;
  for (const Column& column : columns_) {
    Column& sum = merged.try_emplace({column.name, column.format}, column).first->second;
    sum.least = std::min(sum.least, column.least);
    sum.greatest = std::max(sum.greatest, column.greatest);
  }
  std::vector<std::uint64_t> bloom(keys_.size() * bloom_bits_a_key / 64 + 1);
  for (const std::uint64_t key : keys_) bloom[bloom_word(key, bloom.size())] |= bloom_bits(key);

  capnp::MallocMessageBuilder message;
  auto index = message.initRoot<schema::FieldIndex>();
  index.setSignature(raw(signature_));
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

}  // namespace fabscope
