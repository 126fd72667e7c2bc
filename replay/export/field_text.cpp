#include "replay/export/field_text.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/trace/describe.h"

namespace fabscope {

std::vector<std::string> distinct_names(const Fields& fields) {
  std::vector<std::string> names;
  names.reserve(fields.size());
  for (auto field = fields.begin(); field != fields.end(); ++field) {
    const auto earlier = std::ranges::count(fields.begin(), field, field->name, &Field::name);
    names.push_back(earlier == 0 ? std::string(field->name)
                                 : fmt::format("{}.{}", field->name, earlier + 1));
  }
  return names;
}

std::string plain_text(const Field& field) {
  return field.format == Format::hex ? std::to_string(field.number) : value_text(field);
}

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string json_members(const Fields& fields) {
  const std::vector<std::string> names = distinct_names(fields);
  std::string text;
  for (std::size_t index = 0; const Field& field : fields) {
    text += fmt::format("{}{}:{}", index == 0 ? "" : ",", json_string(names[index]),
                        is_numeric(field) ? plain_text(field) : json_string(plain_text(field)));
    ++index;
  }
  return text;
}

}  // namespace fabscope
