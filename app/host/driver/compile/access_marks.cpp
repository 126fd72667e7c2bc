#include "app/host/driver/compile/access_marks.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <regex>

#include "core/base/text.h"

namespace fabscope::driver {
namespace {

bool is_marked_access(std::string_view line) {
  if (!line.starts_with("  ") || line.starts_with("   ")) return false;
  line.remove_prefix(line.starts_with("  %") ? line.find("= ") + 2 : 2);
  return std::ranges::any_of(std::array{"load volatile ", "load atomic ", "store volatile ",
                                        "store atomic ", "atomicrmw ", "cmpxchg "},
                             [&](std::string_view start) { return line.starts_with(start); });
}

/// The arguments of `fabscope_declare` for an instruction that fills a variable, or nothing.
std::string filled_by(std::string_view line) {
  static const std::regex store(
      R"(  store (?:volatile )?(?:i(\d+)|ptr) .*, ptr (%[\w.]+), align .*)");
  static const std::regex fill(
      R"(  call void @llvm\.mem(?:set|cpy)\S*\(ptr [^%]*(%[\w.]+), .*, i64 (\S+), i1 .*)");
  std::match_results<std::string_view::const_iterator> parts;
  if (std::regex_match(line.begin(), line.end(), parts, store))
    return fmt::format("ptr {}, i64 {}", parts.str(2), parse_number(parts.str(1)).value_or(64) / 8);
  if (std::regex_match(line.begin(), line.end(), parts, fill))
    return fmt::format("ptr {}, i64 {}", parts.str(1), parts.str(2));
  return {};
}

}  // namespace

std::string with_access_marks(std::string_view unit) {
  std::string marked;
  for (const std::string_view line : split(unit, '\n')) {
    if (is_marked_access(line)) marked += "  call void @fabscope_mark_next()\n";
    marked.append(line).push_back('\n');
    // Unoptimised code has no other annotation than "auto-init".
    if (!line.contains(", !annotation !")) continue;
    if (const std::string filled = filled_by(line); !filled.empty())
      marked += fmt::format("  call void @fabscope_declare({})\n", filled);
  }
  return marked +
         "declare hidden void @fabscope_mark_next()\ndeclare hidden void @fabscope_declare(ptr, "
         "i64)\n";
}

}  // namespace fabscope::driver
