#include "app/cli/report/json.h"

#include <nlohmann/json.hpp>

#include "core/trace/describe.h"
#include "replay/export/field_text.h"

namespace fabscope::cli {
namespace {

using Json = nlohmann::ordered_json;

Json json_value(const Field& field) {
  if (field.format == Format::decimal || field.format == Format::hex) return field.number;
  if (field.format == Format::signed_decimal) return static_cast<std::int64_t>(field.number);
  return value_text(field);
}

}  // namespace

JsonObject::JsonObject() : value_(std::make_unique<Json>(Json::object())) {}
JsonObject::JsonObject(JsonObject&& other) noexcept = default;
JsonObject& JsonObject::operator=(JsonObject&& other) noexcept = default;
JsonObject::~JsonObject() = default;

JsonObject& JsonObject::set(std::string_view key, Json value) {
  (*value_)[std::string(key)] = std::move(value);
  return *this;
}

JsonObject& JsonObject::add(std::string_view key, std::string_view value) {
  return set(key, value);
}
JsonObject& JsonObject::add(std::string_view key, std::uint64_t value) { return set(key, value); }
JsonObject& JsonObject::add(std::string_view key, std::int64_t value) { return set(key, value); }
JsonObject& JsonObject::add(std::string_view key, double value) { return set(key, value); }
JsonObject& JsonObject::add_flag(std::string_view key, bool value) { return set(key, value); }
JsonObject& JsonObject::add_null(std::string_view key) { return set(key, nullptr); }

JsonObject& JsonObject::add(std::string_view key, Seq seq) {
  return seq == Seq::none ? add_null(key) : add(key, raw(seq));
}

JsonObject& JsonObject::add(std::string_view key, std::span<const std::string> values) {
  return set(key, std::vector(values.begin(), values.end()));
}

JsonObject& JsonObject::add(std::string_view key, std::span<const std::uint64_t> values) {
  return set(key, std::vector(values.begin(), values.end()));
}

JsonObject& JsonObject::add(std::string_view key, const JsonObject& object) {
  return set(key, *object.value_);
}

JsonObject& JsonObject::add(std::string_view key, const std::vector<JsonObject>& objects) {
  Json array = Json::array();
  for (const JsonObject& object : objects) array.push_back(*object.value_);
  return set(key, std::move(array));
}

JsonObject& JsonObject::add(std::string_view key, const Fields& fields) {
  Json object = Json::object();
  for (std::size_t index = 0; const std::string& name : distinct_names(fields))
    object[name] = json_value(fields[index++]);
  return set(key, std::move(object));
}

std::string JsonObject::text() const {
  return value_->dump(-1, ' ', true, Json::error_handler_t::replace);
}

}  // namespace fabscope::cli
