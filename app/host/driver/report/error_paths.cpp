#include "app/host/driver/report/error_paths.h"

#include <boost/algorithm/string/trim.hpp>
#include <regex>

namespace fabscope::driver {
namespace {

enum class ErrorStep : std::uint8_t { none, sets, returns, passes_on };

/// What the code that starts with this text does.
ErrorStep error_step_of(std::string_view text) {
  static const std::string error = R"(\s*\(?\s*(-\s*E[A-Z0-9]+|-1|PTR_ERR|ERR_PTR|ERR_CAST)\b)";
  static const std::regex sets("=" + error);
  static const std::regex returns("return" + error + R"(|return\s+VM_FAULT_(SIG|OOM))");
  static const std::regex passes_on(
      R"(goto\s+(?!\w*(again|retry|restart|repeat|next|loop))\w|)"
      R"(return\s*\(?\s*(NULL|r|rc|rv|res|result|ret|retcode|retval|err|error|status)\s*\)?\s*;)");
  const auto starts_with = [&](const std::regex& form) {
    return std::regex_search(text.begin(), text.end(), form,
                             std::regex_constants::match_continuous);
  };
  if (starts_with(sets)) return ErrorStep::sets;
  if (starts_with(returns)) return ErrorStep::returns;
  return starts_with(passes_on) ? ErrorStep::passes_on : ErrorStep::none;
}

/// "-ENOMEM", "goto fail", "return error".
std::string short_form(std::string_view text, ErrorStep step) {
  if (step != ErrorStep::passes_on) text.remove_prefix(text.find_first_of("-PEV"));
  return boost::trim_copy(
      std::string(text.substr(0, text.find_first_of(step == ErrorStep::passes_on ? ";" : ";()"))));
}

}  // namespace

std::vector<FileCoverage::ErrorPath> error_paths_of(const std::string& function,
                                                    const ReachedPlaces& places,
                                                    const SourceFile& file) {
  constexpr std::size_t longest = 120;
  // Success, too, leaves by the last statement.
  unsigned last_line = 0;
  for (const auto& [place, is_reached] : places)
    if (!file.text_at(place.first, place.second).starts_with('}')) last_line = place.first;
  std::vector<FileCoverage::ErrorPath> paths;
  bool has_set = false;
  for (const auto& [place, is_reached] : places) {
    const std::string_view text = file.text_at(place.first, place.second).substr(0, longest);
    const ErrorStep step = error_step_of(text);
    // What leaves after an error was set is the same path.
    has_set = has_set && is_reached == paths.back().is_reached && !text.starts_with('}');
    if (step == ErrorStep::none) continue;
    if (step != ErrorStep::passes_on || (!has_set && place.first != last_line))
      paths.push_back({place.first, function, short_form(text, step), is_reached});
    has_set = step == ErrorStep::sets;
  }
  return paths;
}

}  // namespace fabscope::driver
