#include "replay/export/sql.h"

#include <algorithm>

#include "app/cli/commands/commands.h"
#include "app/cli/packet_options.h"
#include "app/cli/report/output.h"
#include "app/cli/report/progress_line.h"
#include "app/cli/report/verdict_output.h"
#include "core/base/text.h"
#include "replay/export/field_text.h"

namespace fabscope::cli {
namespace {

struct SqlRequest {
  std::string file;
  std::string query;
  PacketFlags packets;
};

JsonObject row_json(std::span<const std::string> names, std::span<const SqlValue> row) {
  JsonObject object;
  for (std::size_t index = 0; index < row.size(); ++index) {
    const auto earlier = std::ranges::count(names.first(index), names[index]);
    const std::string key = repeated_name(names[index], static_cast<std::size_t>(earlier));
    std::visit(
        [&]<class Value>(const Value& value) {
          if constexpr (std::is_same_v<Value, std::monostate>)
            object.add_null(key);
          else
            object.add(key, value);
        },
        row[index]);
  }
  return object;
}

std::string cell_text(const SqlValue& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value)) return fmt::format("{}", *real);
  const auto* text = std::get_if<std::string>(&value);
  return text == nullptr ? "" : printable(*text);
}

Exit sql_command(const Context& context, const SqlRequest& request) {
  const ShownProgress progress;
  // Columns are aligned within so many rows, so that a long result needs little memory.
  constexpr std::size_t page_size = 10'000;
  StoredTrace trace(open_trace(request.file), *context.registry,
                    request.packets.parse(*context.registry));
  std::vector<std::string> names;
  Table page;
  query_trace(trace, *context.registry, request.query,
              {.on_columns =
                   [&](std::span<const std::string> columns) {
                     names.assign(columns.begin(), columns.end());
                     if (!context.json) page.push_back(names);
                   },
               .on_row =
                   [&](std::span<const SqlValue> row) {
                     if (context.json)
                       print_json(row_json(names, row));
                     else
                       std::ranges::transform(row, std::back_inserter(page.emplace_back()),
                                              cell_text);
                     if (page.size() == page_size) print_table(std::exchange(page, {}));
                   }});
  print_table(page);
  return conclude_reading(trace.reading(), trace.warnings());
}

}  // namespace

void declare_sql(Command& root) {
  Command& command = root.add("sql", "Query the events, fields and findings of a trace");
  SqlRequest& request = command.runs(sql_command);
  command.takes("file", request.file, any_trace).required();
  command
      .takes("query", request.query,
             R"(Such as 'SELECT "bth.psn", count(*) FROM events GROUP BY 1')")
      .required();
  request.packets.declare_knowledge(command);
}

}  // namespace fabscope::cli
