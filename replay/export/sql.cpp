// Most queries read the events straight from the capture. Only what a query cannot do without is
// loaded into the database.

#include "replay/export/sql.h"

#include <sqlite3.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <set>

#include "core/base/text.h"
#include "core/trace/describe.h"
#include "replay/export/event_table.h"
#include "replay/export/field_text.h"
#include "replay/import/trace_filter.h"
#include "replay/survey/examination.h"
#include "replay/survey/packet_timing.h"

namespace fabscope {
namespace {

/// Each word of a query, and each run of the parts of a dotted one, as "e.bth_psn" has.
std::set<std::string> names_in(const std::string& query) {
  constexpr std::size_t max_parts = 6;
  std::string spaced = boost::to_lower_copy(query);
  std::ranges::replace_if(
      spaced,
      [](unsigned char it) { return std::isalnum(it) == 0 && it != '_' && it != '.' && it != '-'; },
      ' ');
  std::set<std::string> names;
  for (std::string_view word : split(spaced, ' ')) {
    for (std::size_t part = 0; part < max_parts && !word.empty(); ++part) {
      for (std::size_t end = 0; end != std::string_view::npos && end < word.size();) {
        end = word.find_first_of(".-", end + 1);
        names.emplace(word.substr(0, end));
      }
      word.remove_prefix(std::min(word.find_first_of(".-"), word.size() - 1) + 1);
    }
  }
  return names;
}

void insert_row(Query& insert, std::span<const SqlValue> row) {
  sqlite3_stmt* statement = insert.handle();
  for (int index = 1; const SqlValue& value : row) {
    if (const auto* number = std::get_if<std::int64_t>(&value))
      sqlite3_bind_int64(statement, index, *number);
    else if (const auto* text = std::get_if<std::string>(&value))
      sqlite3_bind_text64(statement, index, text->data(), text->size(), SQLITE_STATIC, SQLITE_UTF8);
    else
      sqlite3_bind_null(statement, index);
    ++index;
  }
  insert.step();
  sqlite3_reset(statement);
}

SqlValue column_value(const Query& row, int index) {
  switch (sqlite3_column_type(row.handle(), index)) {
    case SQLITE_NULL: return {};
    case SQLITE_INTEGER: return static_cast<std::int64_t>(row.number(index));
    case SQLITE_FLOAT: return sqlite3_column_double(row.handle(), index);
    case SQLITE_BLOB: return to_hex(row.blob(index));
    default: return row.text(index);
  }
}

SqlValue sql_number(std::uint64_t number) { return static_cast<std::int64_t>(number); }
SqlValue sql_unless_zero(std::uint64_t number) {
  return number == 0 ? SqlValue() : sql_number(number);
}
SqlValue sql_value(const Field& field) {
  return is_numeric(field.format) ? sql_number(field.number) : value_text(field);
}

using FieldNames = std::set<std::string, std::less<>>;

/// The query may yet be right for a trace with fields of its own.
class UnknownColumn : public InputError {
 public:
  using InputError::InputError;
};

EventTable::FieldColumns columns_for(const std::string& query, const FieldNames& known) {
  // Fields with these names would otherwise turn up in every `SELECT *`.
  constexpr auto sql_words = std::to_array<std::string_view>({"from", "to", "limit", "events"});
  const std::set<std::string> named = names_in(query);
  const auto is_column = [&, lower = boost::to_lower_copy(query)](const std::string& name) {
    const auto marks = [&](char mark) { return lower.contains(mark + name); };
    return named.contains(name) && std::ranges::count(EventTable::common_columns, name) == 0 &&
           (std::ranges::any_of(std::string_view("\"[`."), marks) ||
            std::ranges::count(sql_words, name) == 0);
  };
  EventTable::FieldColumns columns;
  for (const std::string& field : known) {
    std::string plain = boost::to_lower_copy(field);
    std::ranges::replace(plain, '.', '_');
    for (const std::string& name : {boost::to_lower_copy(field), plain})
      if (is_column(name)) columns.try_emplace(name, field);
  }
  return columns;
}

PacketTiming timing_for(const EventTable::FieldColumns& columns, StoredTrace& trace,
                        const Registry& registry) {
  const bool is_needed =
      std::ranges::any_of(columns, [](const auto& it) { return is_timing_field(it.second); });
  return PacketTiming(is_needed ? survey_of(trace, registry) : nullptr);
}

class TraceDatabase {
 public:
  TraceDatabase(StoredTrace& trace, const Registry& registry, const std::string& query,
                const FieldNames& known)
      : trace_(trace),
        registry_(registry),
        query_(query),
        known_(known),
        events_(trace.reader(), registry.layouts(), columns_for(query, known),
                timing_for(columns_for(query, known), trace, registry)) {
    sqlite3* made = nullptr;
    // Without a name it is private, and spills to a file that nobody else can see.
    const int status = sqlite3_open_v2(
        "", &made, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    handle_.reset(made);
    if (status != SQLITE_OK) throw InputError("cannot make a temporary database");
    // Otherwise a misspelt "field" would quietly be a string.
    sqlite3_db_config(made, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_db_config(made, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_limit(made, SQLITE_LIMIT_ATTACHED, 0);
    events_.register_with(made);
  }

  void run(const SqlOutput& output) try {
    load();
    Query statement = prepare(query_);
    std::vector<std::string> names;
    const int count = sqlite3_column_count(statement.handle());
    names.reserve(static_cast<std::size_t>(count));
    for (int index = 0; index < count; ++index)
      names.emplace_back(sqlite3_column_name(statement.handle(), index));
    output.on_columns(names);
    for (std::vector<SqlValue> row; statement.step(); row.clear()) {
      for (int index = 0; index < count; ++index) row.push_back(column_value(statement, index));
      output.on_row(row);
    }
  } catch (const DatabaseError&) {
    events_.rethrow_failure();
    throw;
  }

 private:
  void execute(const std::string& sql) { Query(handle_.get(), sql).step(); }

  /// Refuses what counts as reading but is not.
  static int authorize(void* /*self*/, int action, const char* /*table*/, const char* /*column*/,
                       const char* /*database*/, const char* /*trigger*/) {
    return action == SQLITE_ATTACH || action == SQLITE_PRAGMA || action == SQLITE_TRANSACTION
               ? SQLITE_DENY
               : SQLITE_OK;
  }

  Query prepare(const std::string& text) {
    sqlite3_set_authorizer(handle_.get(), authorize, nullptr);
    try {
      const char* rest = nullptr;
      Query statement(handle_.get(), text, &rest);
      if (statement.handle() == nullptr || sqlite3_stmt_readonly(statement.handle()) == 0 ||
          sqlite3_column_count(statement.handle()) == 0 ||
          Query(handle_.get(), rest).handle() != nullptr)
        throw InputError("not authorized");
      sqlite3_set_authorizer(handle_.get(), nullptr, nullptr);
      return statement;
    } catch (const InputError& error) {
      refuse(error.what());
    }
  }

  [[noreturn]] void refuse(const std::string& problem) const {
    constexpr std::string_view no_column = "no such column: ";
    if (problem == "not authorized" || problem.ends_with("may not be modified"))
      throw InputError("the query: it has to be one SELECT");
    if (problem.starts_with("no such table"))
      throw InputError("the query: {}; the tables are events, fields and findings", problem);
    if (!problem.starts_with(no_column)) throw UnknownColumn("the query: " + problem);
    std::string name = problem.substr(no_column.size());
    // A newer SQLite keeps the quotes, and adds advice of its own.
    if (name.starts_with('"')) name = name.substr(1, name.rfind('"') - 1);
    if (known_.contains(name))
      throw InputError("the query: {}; a field is a column of events, in double quotes: \"{}\"",
                       problem, name);
    std::vector<std::string_view> candidates(known_.begin(), known_.end());
    candidates.insert(candidates.end(), EventTable::common_columns.begin(),
                      EventTable::common_columns.end());
    throw UnknownColumn("the query: " + std::string(no_column) + name +
                        suggestion(name, candidates));
  }

  /// Whether the query cannot do without that table, which is then there but empty.
  bool needs_table(std::string_view name, std::string_view columns) {
    execute(fmt::format("DROP TABLE {}", name));
    try {
      const Query without(handle_.get(), query_);
      return false;
    } catch (const DatabaseError&) {
      execute(fmt::format("CREATE TABLE {}({})", name, columns));
      return true;
    }
  }

  /// SQLite makes no index on a virtual table, so it would read the capture again for each row of a
  /// join.
  bool reads_events_once() {
    if (sqlite3_stmt_isexplain(prepare(query_).handle()) != 0) return true;
    Query plan = prepare("EXPLAIN QUERY PLAN " + query_);
    std::size_t use_count = 0;
    bool may_repeat = false;
    while (plan.step()) {
      const std::string step = plan.text(3);
      if (step.contains("VIRTUAL TABLE") &&
          (++use_count > 1 || (may_repeat && !step.contains(EventTable::lookup_plan))))
        return false;
      may_repeat = may_repeat || step.starts_with("SCAN") || step.starts_with("SEARCH") ||
                   step.contains("CORRELATED");
    }
    return true;
  }

  void load() {
    constexpr std::string_view field_columns = "seq INTEGER, name TEXT, value, label TEXT";
    constexpr std::string_view finding_columns =
        "seq INTEGER, rule TEXT, severity TEXT, blame TEXT, message TEXT, frame INTEGER, line "
        "INTEGER";
    execute("PRAGMA journal_mode = OFF");
    execute("CREATE VIRTUAL TABLE events USING trace");
    execute(fmt::format("CREATE TABLE fields({})", field_columns));
    execute(fmt::format("CREATE TABLE findings({})", finding_columns));
    const bool is_read_once = reads_events_once();
    const bool needs_fields = needs_table("fields", field_columns);
    const bool needs_findings = needs_table("findings", finding_columns);
    execute("BEGIN");
    if (needs_fields) load_fields();
    if (needs_findings) load_findings();
    if (!is_read_once) load_events();
    execute("COMMIT");
  }

  void load_events() {
    const std::string columns = events_.used_columns();
    execute("DROP TABLE events");
    execute("CREATE VIRTUAL TABLE source USING trace");
    execute(fmt::format("CREATE TABLE events({})", events_.declaration()));
    execute(fmt::format("INSERT INTO events({0}) SELECT {0} FROM source", columns));
  }

  void load_fields() {
    Query insert(handle_.get(), "INSERT INTO fields VALUES(?,?,?,?)");
    read_matching(
        trace_.reader(), {}, registry_.layouts(), [&](const Event& event, const State& state) {
          for (const Field& field : fields_of(event, state, registry_.layouts()))
            insert_row(insert,
                       std::array<SqlValue, 4>{
                           sql_number(raw(event.seq)), std::string(field.name), sql_value(field),
                           is_numeric(field.format) && !field.text.empty() ? SqlValue(field.text)
                                                                           : SqlValue()});
        });
  }

  void load_findings() {
    Query insert(handle_.get(), "INSERT INTO findings VALUES(?,?,?,?,?,?,?)");
    const LineTable lines(trace_.reader().metadata().source_lines);
    for (const Finding& finding : trace_.check(registry_))
      insert_row(insert,
                 std::array<SqlValue, 7>{sql_number(raw(finding.seq)), finding.rule,
                                         std::string(name_of(finding.severity)), finding.blame,
                                         finding.message, sql_unless_zero(finding.frame),
                                         sql_unless_zero(lines.line_of(finding.seq))});
  }

  StoredTrace& trace_;
  const Registry& registry_;
  const std::string& query_;
  const FieldNames& known_;
  EventTable events_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
};

}  // namespace

void query_trace(StoredTrace& trace, const Registry& registry, const std::string& query,
                 const SqlOutput& output) {
  FieldNames known;
  for (const FieldSpec& field : registry.filter_scope().fields)
    if (field != either_address) known.emplace(field.name);
  try {
    TraceDatabase(trace, registry, query, known).run(output);
  } catch (const UnknownColumn&) {
    // A user's own events have fields that nothing declares.
    trace.reader().for_each_event([&](const Event& event) {
      for (const FieldSpec& field : event.shape)
        if (!known.contains(field.name)) known.emplace(field.name);
    });
    TraceDatabase(trace, registry, query, known).run(output);
  }
}

}  // namespace fabscope
