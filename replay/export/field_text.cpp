#include "replay/export/field_text.h"

#include <nlohmann/json.hpp>

#include "replay/export/letter_set.h"

namespace fabscope {

std::string repeated_name(std::string_view name, std::size_t earlier_count) {
  return earlier_count == 0 ? std::string(name) : fmt::format("{}.{}", name, earlier_count + 1);
}

std::vector<std::string> distinct_names(const Fields& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (auto field = fields.begin(); field != fields.end(); ++field)
    names.push_back(
        repeated_name(field->name, static_cast<std::size_t>(std::ranges::count(
                                       fields.begin(), field, field->name, &Field::name))));
  return names;
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

void add_json_string(TextBuffer& out, std::string_view text) {
  static constexpr LetterSet needs_escaping = LetterSet::unprintable().with("\"\\");
  if (needs_escaping.occurs_in(text))
    out.add(json_string(text));
  else
    out.add('"', text, '"');
}

}  // namespace fabscope
