// CSV as in RFC 4180, in UTF-8.

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "core/base/input_error.h"
#include "core/base/text.h"
#include "replay/export/event_writer.h"
#include "replay/export/field_reader.h"
#include "replay/export/field_text.h"
#include "replay/export/letter_set.h"

namespace fabscope {
namespace {

/// A formula, a number, a date or a time. IP and MAC addresses are safe.
bool spreadsheet_would_convert(std::string_view text) {
  static constexpr LetterSet starts_formula = LetterSet().with("=+-@");
  while (text.starts_with(' ')) text.remove_prefix(1);
  if (text.empty()) return false;
  if (starts_formula.occurs_in(text.substr(0, 1))) return true;
  static constexpr LetterSet numeric = LetterSet().with("0123456789.,:/-+eE% ");
  return numeric.has_all_of(text) && text[0] != 'e' && text[0] != 'E' &&
         std::ranges::count(text, '.') < 3 && std::ranges::count(text, ':') < 3 &&
         !text.contains("::");
}

void add_csv_text(TextBuffer& out, std::string_view raw_text) {
  // Some locales split at semicolons.
  constexpr std::string_view quoted_letters = ",;\"";
  static constexpr LetterSet special = LetterSet::unprintable().with(quoted_letters);
  if (!special.occurs_in(raw_text)) {
    out.add(spreadsheet_would_convert(raw_text) ? "'" : "", raw_text);
    return;
  }
  std::string text = printable(raw_text);
  if (spreadsheet_would_convert(text)) text.insert(0, 1, '\'');
  if (text.find_first_of(quoted_letters) == std::string::npos)
    out.add(text);
  else
    out.add('"', boost::replace_all_copy(text, "\"", "\"\""), '"');
}

class CsvWriter final : public TextWriter {
 public:
  CsvWriter(std::ostream& out, Layouts layouts) : TextWriter(out), fields_(layouts) {}

  void survey(const Event& event, const State& state) override {
    constexpr std::size_t max_columns = 16'384;  // As in a spreadsheet.
    fields_.note_names(event, state);
    if (common_columns.size() + fields_.names().size() > max_columns)
      throw InputError("the events have more than {} different fields; choose some with --filter",
                       max_columns);
  }

  void begin(std::span<const Finding> /*findings*/) override {
    text_.add(fmt::to_string(fmt::join(common_columns, ",")));
    for (const FieldReader::Name* name : fields_.names()) {
      text_.add(',');
      add_csv_text(text_, (std::ranges::count(common_columns, name->text) == 0 ? "" : "fields.") +
                              name->text);
    }
    text_.add("\r\n");
    cells_.resize(fields_.names().size());
  }

  void add(const ExportedEvent& exported) override {
    if (!exported.wanted) return;
    add_common_cells(exported);
    for (const FieldReader::Value& value : fields_.read(exported.event, exported.state))
      // A capture that is still being recorded may have grown since the survey.
      if (value.name->index < cells_.size()) cells_[value.name->index] = &value;
    for (const FieldReader::Value*& cell : cells_) {
      text_.add(',');
      const FieldReader::Value* value = std::exchange(cell, nullptr);
      if (value == nullptr) continue;
      is_numeric(value->format) ? FieldReader::add_number(text_, *value)
                                : add_csv_text(text_, fields_.text_of(*value));
    }
    text_.add("\r\n");
    ++row_count_;
    if (text_.is_full()) flush();
  }

  std::uint64_t finish() override {
    flush();
    return row_count_;
  }

 private:
  static constexpr auto common_columns =
      std::to_array<std::string_view>({"seq", "time_ns", "kind", "action", "transport", "object",
                                       "name", "thread", "actor", "cause", "findings"});

  void add_common_cells(const ExportedEvent& exported) {
    const auto& [event, state, findings, wanted] = exported;
    text_.add(raw(event.seq), ',', event.time.count(), ',', name_of(event.kind()), ',',
              name_of(event.action), ',');
    const auto add_cells = [this](const auto&... texts) {
      ((add_csv_text(text_, texts), text_.add(',')), ...);
    };
    add_cells(event.transport, state.path(event.object), event.name, state.name(event.thread),
              state.name(event.actor));
    if (event.cause != Seq::none) text_.add(raw(event.cause));
    text_.add(',');
    std::string all;
    for (const Finding& finding : findings)
      all += fmt::format("{}{} {}: {}", all.empty() ? "" : " | ", name_of(finding.severity),
                         finding.rule, finding.message);
    add_csv_text(text_, all);
  }

  FieldReader fields_;
  std::vector<const FieldReader::Value*> cells_;
  std::uint64_t row_count_ = 0;
};

}  // namespace

std::unique_ptr<EventWriter> csv_writer(std::ostream& out, Layouts layouts) {
  return std::make_unique<CsvWriter>(out, layouts);
}

}  // namespace fabscope
