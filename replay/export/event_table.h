#pragma once

#include <sqlite3.h>

#include <exception>
#include <map>

#include "replay/export/field_reader.h"
#include "replay/store/capture_reader.h"
#include "replay/survey/packet_timing.h"

namespace fabscope {

/// A capture's events as a virtual table of SQLite. A query pays only for the columns that it
/// reads, and for the batches that its conditions on `seq` and `time_ns` allow.
class EventTable : Immovable {
 public:
  static constexpr auto common_columns =
      std::to_array<std::string_view>({"seq", "time_ns", "kind", "action", "transport", "object",
                                       "object_id", "name", "thread", "actor", "cause", "fields"});
  /// What a query plan says of a table that is asked for one event at a time.
  static constexpr std::string_view lookup_plan = "VIRTUAL TABLE INDEX 1:";

  /// The field in each further column, by the column's name, which has no quotes.
  using FieldColumns = std::map<std::string, std::string>;

  EventTable(CaptureReader& capture, Layouts layouts, FieldColumns columns, PacketTiming timing)
      : capture_(capture),
        layouts_(layouts),
        columns_(std::move(columns)),
        timing_(std::move(timing)) {}

  /// For `CREATE VIRTUAL TABLE name USING trace`. The database borrows this.
  void register_with(sqlite3* database);
  /// The columns with their types, for `CREATE TABLE name(…)`.
  [[nodiscard]] std::string declaration() const;
  /// Those that the queries prepared so far read, with commas between.
  [[nodiscard]] std::string used_columns() const;
  /// Throws what made a query fail inside the table, if anything did.
  void rethrow_failure() const;

 private:
  struct Table;
  class Cursor;

  CaptureReader& capture_;
  Layouts layouts_;
  FieldColumns columns_;
  PacketTiming timing_;
  std::uint64_t used_columns_ = 0;
  std::exception_ptr failure_;
};

}  // namespace fabscope
