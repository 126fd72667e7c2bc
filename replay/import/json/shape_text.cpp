#include "replay/import/json/shape_text.h"

#include <algorithm>

#include "core/base/input_error.h"
#include "core/base/text.h"

namespace fabscope {
namespace {

/// In the order of Format.
constexpr std::array<std::string_view, 6> format_suffixes{"",         ":signed", ":hex",
                                                          ":address", ":object", ":word"};

}  // namespace

std::string shape_text(const Event& event) {
  std::string text;
  for (std::size_t index = 0; const FieldSpec& field : event.shape) {
    text.append(index == 0 ? "" : " ")
        .append(field.name)
        .append(format_suffixes.at(raw(field.format)));
    if (field.format == Format::object || field.format == Format::word)
      (text += '=') += std::to_string(event.values[index]);
    ++index;
  }
  return text;
}

std::vector<ShapeEntry> parse_shape(std::string_view text) {
  std::vector<ShapeEntry> entries;
  for (const std::string_view part : split(text, ' ')) {
    const std::size_t equals = std::min(part.find('='), part.size());
    const std::size_t colon = std::min(part.find(':'), equals);
    const auto* suffix = std::ranges::find(format_suffixes, part.substr(colon, equals - colon));
    const auto number = equals == part.size() ? 0 : parse_number(part.substr(equals + 1));
    if (suffix == format_suffixes.end() || !number || entries.size() == max_event_values)
      throw InputError("\"shape\" is not as 'events --json' prints it; leave it out");
    if (!part.empty())
      entries.push_back(
          {part.substr(0, colon), static_cast<Format>(suffix - format_suffixes.begin()), *number});
  }
  return entries;
}

}  // namespace fabscope
