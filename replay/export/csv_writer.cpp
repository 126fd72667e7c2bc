// CSV as in RFC 4180, in UTF-8.

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <unordered_map>

#include "core/base/input_error.h"
#include "core/base/text.h"
#include "core/trace/describe.h"
#include "replay/export/event_writer.h"
#include "replay/export/field_text.h"

namespace fabscope {
namespace {

/// A formula, a number, a date or a time. IP and MAC addresses are safe.
bool spreadsheet_would_convert(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  if (text.empty()) return false;
  if (std::string_view("=+-@").contains(text[0])) return true;
  return text.find_first_not_of("0123456789.,:/-+eE% ") == std::string_view::npos &&
         text[0] != 'e' && text[0] != 'E' && std::ranges::count(text, '.') < 3 &&
         std::ranges::count(text, ':') < 3 && !text.contains("::");
}

std::string csv_text(std::string_view raw_text) {
  std::string text = printable(raw_text);
  if (spreadsheet_would_convert(text)) text.insert(0, 1, '\'');
  // Some locales split at semicolons.
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

class CsvWriter final : public EventWriter {
 public:
  CsvWriter(std::ostream& out, Layouts layouts) : out_(out), layouts_(layouts) {}

  void survey(const Event& event, const State& state) override {
    constexpr std::size_t max_columns = 16'384;  // As in a spreadsheet.
    for (const std::string& name : distinct_names(fields_of(event, state, layouts_))) {
      if (!columns_.try_emplace(name, header_.size()).second) continue;
      const bool clashes = std::ranges::count(common_columns, name) != 0;
      header_.push_back(csv_text(clashes ? "fields." + name : name));
    }
    if (header_.size() > max_columns)
      throw InputError("the events have more than {} different fields; choose some with --filter",
                       max_columns);
  }

  void begin(std::span<const Finding> /*findings*/) override { write(header_); }

  void add(const ExportedEvent& exported) override {
    if (!exported.wanted) return;
    const Event& event = exported.event;
    const State& state = exported.state;
    std::vector<std::string> findings;
    for (const Finding& finding : exported.findings)
      findings.push_back(
          fmt::format("{} {}: {}", name_of(finding.severity), finding.rule, finding.message));
    std::vector<std::string> row{std::to_string(raw(event.seq)),
                                 std::to_string(event.time.count()),
                                 std::string(name_of(event.kind())),
                                 std::string(name_of(event.action)),
                                 csv_text(event.transport),
                                 csv_text(state.path(event.object)),
                                 csv_text(event.name),
                                 csv_text(state.name(event.thread)),
                                 csv_text(state.name(event.actor)),
                                 event.cause == Seq::none ? "" : std::to_string(raw(event.cause)),
                                 csv_text(fmt::to_string(fmt::join(findings, " | ")))};
    row.resize(header_.size());
    const Fields fields = fields_of(event, state, layouts_);
    for (std::size_t index = 0; const std::string& name : distinct_names(fields)) {
      const Field& field = fields[index++];
      // A capture that is still being recorded may have grown since the survey.
      if (const auto column = columns_.find(name); column != columns_.end())
        row[column->second] = is_numeric(field) ? plain_text(field) : csv_text(plain_text(field));
    }
    write(row);
    ++row_count_;
  }

  std::uint64_t finish() override { return row_count_; }

 private:
  static constexpr auto common_columns =
      std::to_array<std::string_view>({"seq", "time_ns", "kind", "action", "transport", "object",
                                       "name", "thread", "actor", "cause", "findings"});

  void write(const std::vector<std::string>& row) {
    out_ << fmt::format("{}\r\n", fmt::join(row, ","));
  }

  std::ostream& out_;
  Layouts layouts_;
  std::vector<std::string> header_{common_columns.begin(), common_columns.end()};
  std::unordered_map<std::string, std::size_t> columns_;
  std::uint64_t row_count_ = 0;
};

}  // namespace

std::unique_ptr<EventWriter> csv_writer(std::ostream& out, Layouts layouts) {
  return std::make_unique<CsvWriter>(out, layouts);
}

}  // namespace fabscope
