#include "core/jobs/records/record.h"

#include "core/base/lookup.h"
#include "core/base/text.h"

namespace fabscope::jobs {
namespace {

struct KeyInfo {
  std::string_view field;
  std::string_view pattern;

  [[nodiscard]] constexpr std::string_view name() const {
    return field.substr(field.find('.') + 1);
  }
};

constexpr std::string_view whole_number = R"(\d+)";
constexpr std::string_view any_number = R"(0x[0-9a-fA-F]+|\d+)";
constexpr std::string_view plain_word = R"(\w([\w.-]*\w)?)";
constexpr std::string_view any_gid = R"([0-9a-fA-F]*:[0-9a-fA-F:.]*[0-9a-fA-F:])";

constexpr auto key_table = std::to_array<KeyInfo>({
    {"log.program"},
    {"log.text"},
    {"log.host", plain_word},
    {"log.address", R"(\d+\.\d+\.\d+\.\d+|[0-9a-f]{4}:[0-9a-f:]+)"},
    {"log.rank", whole_number},
    {"log.rank_count", whole_number},
    {"log.device", plain_word},
    {"log.port", whole_number},
    {"log.pci", R"(([0-9a-f]{4}:)?[0-9a-f]{2}:[0-9a-f]{2}(\.\d)?)"},
    {"log.netdev", plain_word},
    {"log.link", "IB|RoCE|InfiniBand|Ethernet"},
    {"log.gid", any_gid},
    {"log.gid_index", whole_number},
    {"log.lid", any_number},
    {"log.qp", any_number},
    {"log.completed", whole_number},
    {"log.status", whole_number},
    {"log.vendor", any_number},
    {"log.code", R"(-?(0x)?[0-9a-fA-F]+)"},
    // The texts of errno that these calls give, and last any other as far as its line goes.
    {"log.error",
     "Cannot allocate memory|Bad address|Invalid argument|Connection (timed out|refused|reset by "
     "peer)|No such (device or address|device|file or directory)|Network is unreachable|No route "
     "to host|Operation not (permitted|supported)|Resource temporarily unavailable|Input/output "
     "error|Remote I/O error|Too many open files|Device or resource busy|Function not implemented|"
     "Address already in use|Cannot assign requested address|"
     "No space left on device|No data available|Protocol not supported|Permission denied|"
     R"(Software caused connection abort|[A-Z][a-z]+([ ][A-Za-z/]+){0,4})"},
    {"log.peer", R"([\w:][\w.:-]*\w)"},
    {"log.peer_address"},
    {"log.peer_device", plain_word},
    {"log.peer_gid", any_gid},
    {"log.peer_lid", any_number},
    {"log.peer_qp", any_number},
    {"log.snapshot"},
    {"log.name"},
    {"log.value"},
});
static_assert(key_table.size() == raw(Key::value) + 1U);

constexpr auto record_fields = [] {
  std::array<BitField, key_table.size()> fields;
  for (std::size_t at = 0; at < fields.size(); ++at)
    fields[at] = text_field(key_table[at].field, 0, 0, BitField::Text::none);
  return fields;
}();

std::string_view value_in(std::string_view lines, std::string_view name) {
  while (!lines.empty()) {
    const std::string_view line = lines.substr(0, lines.find('\n'));
    if (line.size() > name.size() && line[name.size()] == '=' && line.starts_with(name))
      return line.substr(name.size() + 1);
    lines.remove_prefix(std::min(line.size() + 1, lines.size()));
  }
  return {};
}

std::string_view decode_record(ByteView bytes, Fields& fields) {
  const std::string_view lines = as_text(bytes);
  for (const KeyInfo& key : key_table)
    if (const std::string_view value = value_in(lines, key.name()); !value.empty())
      fields.push_back({key.field, Format::text, 0, printable(value),
                        static_cast<std::size_t>(value.data() - lines.data()), value.size()});
  return {};
}

}  // namespace

std::optional<Key> key_named(std::string_view name) {
  const KeyInfo* key = element_or_null(key_table, name, &KeyInfo::name);
  return key == nullptr ? std::nullopt : std::optional(static_cast<Key>(key - key_table.data()));
}

std::string_view usual_pattern(Key key) { return key_table[raw(key)].pattern; }

Record& Record::add(Key key, std::string_view value) {
  constexpr std::size_t max_size = 300;
  std::string words;
  for (const char letter : value.substr(0, max_size))
    if (!is_blank(letter))
      words += letter;
    else if (!words.empty() && words.back() != ' ')
      words += ' ';
  if (words.ends_with(' ')) words.pop_back();
  if (!words.empty() && !has(key))
    lines_.append(key_table[raw(key)].name()).append("=").append(words).append("\n");
  return *this;
}

Record& Record::add(Key key, std::optional<std::uint64_t> value) {
  return value ? add(key, std::to_string(*value)) : *this;
}

void Record::add_all(const Record& other) {
  for (std::size_t at = 0; at < key_table.size(); ++at)
    add(static_cast<Key>(at), other[static_cast<Key>(at)]);
}

std::string_view Record::operator[](Key key) const {
  return value_in(lines_, key_table[raw(key)].name());
}

std::optional<std::uint64_t> Record::number(Key key) const {
  const std::string_view value = (*this)[key];
  return value.empty() ? std::nullopt : parse_number(value);
}

void Record::emit(Symptom symptom, Subject subject, std::uint64_t line, LogTracer& tracer) const {
  tracer.emit(subject.in(core_transport), LoggedEvent(Action::observed, info_of(symptom).name)
                                              .with(line_field, line)
                                              .with_bytes(layout_name, as_bytes(lines_))
                                              .event());
}

void Record::emit(Symptom symptom, const LogEntry& entry, std::string_view host,
                  LogTracer& tracer) const {
  const Subject node = tracer.node(has(Key::host) ? (*this)[Key::host] : host, core_transport);
  tracer.context = {.actor = node.id};
  emit(symptom, node, entry.line, tracer);
}

Layout record_layout() {
  return {Record::layout_name, "What a message of a job's log says", decode_record,
          single_header<record_fields>,
          "log.device log.pci log.address log.peer log.text log.name log.value"};
}

void ErrorFormat::emit_order_unknown(const LogEntry& entry, LogTracer& tracer) const {
  tracer.emit(tracer.root().in(core_transport),
              LoggedEvent(Action::observed, order_unknown).with(line_field, entry.line).event());
}

}  // namespace fabscope::jobs
