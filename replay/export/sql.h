#pragma once

#include <variant>

#include "replay/import/trace_file.h"

namespace fabscope {

/// Null, a number or text. A blob is given in hex.
using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string>;

struct SqlOutput {
  std::function<void(std::span<const std::string> names)> on_columns;
  std::function<void(std::span<const SqlValue> row)> on_row;
};

/// Runs one SELECT on the tables `events`, `fields` and `findings`, which are made for it in a
/// temporary database. It can neither write nor reach a file. Throws InputError.
void query_trace(StoredTrace& trace, const Registry& registry, const std::string& query,
                 const SqlOutput& output);

}  // namespace fabscope
