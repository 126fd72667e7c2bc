#pragma once

// Results go to standard output and messages to standard error. All text passes through
// `printable`, so nothing from a file can drive the terminal.

#include <filesystem>

#include "app/cli/report/json.h"
#include "core/rules/verdict.h"
#include "replay/import/place.h"

namespace fabscope::cli {

void print_line(std::string_view line);
template <class... Args>
void print_line(FormatString<Args...> format, Args&&... args) {
  print_line(fmt::format(format, std::forward<Args>(args)...));
}
void print_lines(std::string_view text);
void print_json(const JsonObject& object);
/// They are ASCII already, and each has its line end.
void print_json_lines(std::string_view lines);
/// Throws InputError if the results could not be written.
void flush_results();
/// Normally the program ends once nobody reads its output. One with files to finish goes on.
void outlive_closed_output(bool outlives);
/// Makes a write past `ulimit -f` fail, where it would end the program without a word.
void report_oversized_files();

/// Messages may have several lines.
void print_error(std::string_view message);
void print_warnings(std::span<const std::string> warnings);
void print_progress(std::string_view message);

using Table = std::vector<std::vector<std::string>>;

/// Rows in aligned columns.
void print_table(const Table& rows);
/// Lines of at most `width` characters, unless a word is longer.
[[nodiscard]] std::vector<std::string> wrap_words(std::string_view text, std::size_t width);

/// The place may be empty.
void print_finding(const Finding& finding, const Place& place);
[[nodiscard]] JsonObject to_json(const Finding& finding, const Place& place);

/// Throws InputError if writing `output` would destroy `input`, whatever --force says.
void require_distinct(const std::filesystem::path& output, const std::filesystem::path& input);

}  // namespace fabscope::cli
