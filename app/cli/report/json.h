#pragma once

#include <nlohmann/json_fwd.hpp>

#include "core/trace/layout.h"

namespace fabscope::cli {

/// A JSON object with its keys in order. It keeps the library's heavy header to one file.
class JsonObject {
 public:
  JsonObject();
  JsonObject(JsonObject&& other) noexcept;
  JsonObject& operator=(JsonObject&& other) noexcept;
  ~JsonObject();

  JsonObject& add(std::string_view key, std::string_view value);
  JsonObject& add(std::string_view key, std::uint64_t value);
  JsonObject& add(std::string_view key, std::int64_t value);
  JsonObject& add(std::string_view key, double value);
  /// Null for `none`.
  JsonObject& add(std::string_view key, Seq seq);
  JsonObject& add(std::string_view key, std::span<const std::string> values);
  JsonObject& add(std::string_view key, std::span<const std::uint64_t> values);
  JsonObject& add(std::string_view key, const JsonObject& object);
  JsonObject& add(std::string_view key, const std::vector<JsonObject>& objects);
  /// A flat object. A name that repeats gets ".2", ".3" and so on.
  JsonObject& add(std::string_view key, const Fields& fields);
  JsonObject& add_flag(std::string_view key, bool value);
  JsonObject& add_null(std::string_view key);

  /// One line of ASCII.
  [[nodiscard]] std::string text() const;

 private:
  JsonObject& set(std::string_view key, nlohmann::ordered_json value);

  std::unique_ptr<nlohmann::ordered_json> value_;
};

}  // namespace fabscope::cli
