#include "replay/import/json/json_line.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/base/lookup.h"

namespace fabscope {
namespace {

/// Takes the parser's calls, so that no tree is built, however deep the text nests.
class JsonLineBuilder final : public nlohmann::json_sax<nlohmann::json> {
 public:
  JsonLine line;

  bool null() override { return true; }
  bool boolean(bool value) override { return add({.number = value ? 1 : 0}); }
  bool number_integer(std::int64_t value) override {
    return add({.number = static_cast<std::uint64_t>(value), .negative = value < 0});
  }
  bool number_unsigned(std::uint64_t value) override { return add({.number = value}); }
  bool number_float(double value, const std::string& text) override {
    constexpr double largest_whole = 9e18;
    // Some languages write every number as a float.
    if (std::abs(value) < largest_whole && std::trunc(value) == value)
      return number_integer(static_cast<std::int64_t>(value));
    return add({.text = text});
  }
  bool string(std::string& value) override { return add({.text = std::move(value)}); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool key(std::string& name) override {
    key_ = std::move(name);
    return true;
  }
  bool start_object(std::size_t /*size*/) override { return open(key_ == "fields"); }
  bool start_array(std::size_t /*size*/) override { return open(false); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }
  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& /*error*/) override {
    return false;
  }

 private:
  bool open(bool is_fields) {
    if (++depth_ == 2) in_fields_ = is_fields;
    return true;
  }
  bool close() {
    --depth_;
    return true;
  }
  bool add(JsonLine::Member member) {
    member.name = key_;
    if (depth_ == 1)
      line.members.push_back(std::move(member));
    else if (depth_ == 2 && in_fields_)
      line.fields.push_back(std::move(member));
    return true;
  }

  std::string key_;
  std::size_t depth_ = 0;
  bool in_fields_ = false;
};

const JsonLine::Member* member_named(const std::vector<JsonLine::Member>& members,
                                     std::string_view name) {
  return element_or_null(members, name, &JsonLine::Member::name);
}

}  // namespace

std::optional<JsonLine> JsonLine::parse(std::string_view text) {
  JsonLineBuilder builder;
  if (!text.starts_with('{') ||
      !nlohmann::json::sax_parse(text, &builder, nlohmann::json::input_format_t::json, false))
    return std::nullopt;
  return std::move(builder.line);
}

const JsonLine::Member* JsonLine::member(std::string_view name) const {
  return member_named(members, name);
}

const JsonLine::Member* JsonLine::field(std::string_view name) const {
  return member_named(fields, name);
}

std::optional<std::string_view> JsonLine::text(std::string_view name) const {
  const Member* found = member(name);
  if (found == nullptr || !found->text) return std::nullopt;
  return *found->text;
}

}  // namespace fabscope
