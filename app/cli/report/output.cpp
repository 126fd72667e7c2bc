#include "app/cli/report/output.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>

#include "app/cli/report/progress_line.h"
#include "core/base/input_error.h"
#include "core/base/text.h"
#include "replay/io/unfinished_file.h"

namespace fabscope::cli {
namespace {

// It goes with a signal's handler, which is global too.
bool outlives_reader = false;

/// Children would inherit SIG_IGN, but not this.
extern "C" void overlook_signal(int /*signal*/) {}

void fail_to_write() {
  if (outlives_reader && errno == EPIPE) return;
  throw InputError("cannot write the results: " + std::generic_category().message(errno));
}

void write_results(std::string_view lines) {
  ProgressLine::clear();
  if (std::fwrite(lines.data(), 1, lines.size(), stdout) != lines.size()) fail_to_write();
}

void write_result(std::string line) { write_results(line += '\n'); }

void write_message(std::string_view lead, std::string_view message) {
  ProgressLine::clear();
  // Results that came first should be seen first.
  static_cast<void>(std::fflush(stdout));
  std::string text(lead);
  for (const std::string_view line : split(message, '\n')) text += printable(line) + '\n';
  static_cast<void>(std::fputs(text.c_str(), stderr));
}

bool wants_colour() { return isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr; }

}  // namespace

void print_line(std::string_view line) { write_result(printable(line)); }

void print_lines(std::string_view text) {
  for (const std::string_view line : split(text, '\n')) print_line(line);
}

void print_json(const JsonObject& object) { write_result(object.text()); }

void print_json_lines(std::string_view lines) { write_results(lines); }

void flush_results() {
  if (std::fflush(stdout) != 0) fail_to_write();
}

void outlive_closed_output(bool outlives) {
  outlives_reader = outlives;
  static_cast<void>(std::signal(SIGPIPE, overlook_signal));
  if (!outlives) UnfinishedFile::remove_all_on(SIGPIPE);
}

void report_oversized_files() { static_cast<void>(std::signal(SIGXFSZ, overlook_signal)); }

void print_error(std::string_view message) { write_message("fabscope: ", message); }

void print_warnings(std::span<const std::string> warnings) {
  for (const std::string& warning : warnings) write_message("fabscope: warning: ", warning);
}

void print_progress(std::string_view message) { write_message("", message); }

void print_table(const Table& rows) {
  std::vector<std::size_t> widths;
  for (const auto& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const auto& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column)
      line += fmt::format("{:{}}", row[column], widths[column] + 2);
    print_line(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

std::vector<std::string> wrap_words(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  for (const std::string_view word : split(text, ' ')) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > width)
      lines.emplace_back(word);
    else
      lines.back() += fmt::format(" {}", word);
  }
  return lines;
}

JsonObject to_json(const Finding& finding, const Place& place) {
  JsonObject object;
  object.add("rule", finding.rule)
      .add("severity", name_of(finding.severity))
      .add("blame", finding.blame)
      .add("seq", raw(finding.seq))
      .add("message", finding.message);
  if (!place.file.empty()) object.add("file", place.file);
  if (place.line != 0) object.add("line", place.line);
  if (finding.frame != 0) object.add("frame", finding.frame);
  if (finding.last_frame != 0) object.add("last_frame", finding.last_frame);
  return object;
}

void print_finding(const Finding& finding, const Place& place) {
  constexpr std::array<std::string_view, 3> colours{"\x1b[36m", "\x1b[33m", "\x1b[31m"};
  std::string line = printable(
      fmt::format("{}{}{}", place.text(), place.file.empty() ? "" : ": ", describe(finding)));
  for (std::size_t at = 0; (at = line.find(finding_break, at)) != std::string::npos;)
    line.replace(at, finding_break.size(), "\n    ");
  write_result(wants_colour() ? fmt::format("{}{}\x1b[0m", colours[raw(finding.severity)], line)
                              : line);
}

void require_distinct(const std::filesystem::path& output, const std::filesystem::path& input) {
  std::error_code ignored;
  if (std::filesystem::equivalent(output, input, ignored))
    throw InputError("{}: this is an input, and cannot also be the output", output.string());
}

}  // namespace fabscope::cli
