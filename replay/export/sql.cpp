// Decoding and storing every field of every event is slow, so only what the query names is loaded.

#include "replay/export/sql.h"

#include <sqlite3.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cctype>
#include <set>

#include "core/base/text.h"
#include "core/trace/describe.h"
#include "replay/export/field_text.h"
#include "replay/run/record.h"
#include "replay/survey/examination.h"
#include "replay/survey/packet_timing.h"

namespace fabscope {
namespace {

constexpr auto event_columns =
    std::to_array<std::string_view>({"seq", "time_ns", "kind", "action", "transport", "object",
                                     "object_id", "name", "thread", "actor", "cause", "fields"});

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
  return is_numeric(field) ? sql_number(field.number) : plain_text(field);
}

class TraceDatabase {
 public:
  TraceDatabase(StoredTrace& trace, const Registry& registry, const std::string& query)
      : trace_(trace), registry_(registry), query_(query), named_(names_in(query)) {
    sqlite3* made = nullptr;
    // Without a name it is private, and spills to a file that nobody else can see.
    const int status = sqlite3_open("", &made);
    handle_.reset(made);
    if (status != SQLITE_OK) throw InputError("cannot make a temporary database");
    // Otherwise a misspelt "field" would quietly be a string.
    sqlite3_db_config(made, SQLITE_DBCONFIG_DQS_DML, 0, nullptr);
    sqlite3_db_config(made, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    sqlite3_limit(made, SQLITE_LIMIT_ATTACHED, 0);
  }

  void run(const SqlOutput& output) {
    choose_columns();
    create_tables();
    Query statement = prepare_query();
    load();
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
  }

 private:
  void execute(const std::string& sql) { Query(handle_.get(), sql).step(); }

  [[nodiscard]] bool is_column(const std::string& name) const {
    // Fields with these names would otherwise turn up in every `SELECT *`.
    constexpr auto sql_words = std::to_array<std::string_view>({"from", "to", "limit", "events"});
    const bool is_marked = std::ranges::any_of(std::string_view("\"[`."), [&](char mark) {
      return boost::to_lower_copy(query_).contains(mark + name);
    });
    return named_.contains(name) && std::ranges::count(event_columns, name) == 0 &&
           (is_marked || std::ranges::count(sql_words, name) == 0);
  }

  void choose_columns() {
    for (const FieldSpec& field : registry_.filter_scope().fields)
      if (field != either_address) known_.emplace(field.name);
    // A user's own events have fields that nothing declares.
    trace_.reader().for_each_event([&](const Event& event) {
      for (const FieldSpec& field : event.shape)
        if (!known_.contains(field.name)) known_.emplace(field.name);
    });
    for (const std::string& field : known_) {
      std::string plain = boost::to_lower_copy(field);
      std::ranges::replace(plain, '.', '_');
      for (const std::string& name : {boost::to_lower_copy(field), plain})
        if (is_column(name)) columns_.try_emplace(name, field);
    }
  }

  void create_tables() {
    std::string own;
    // These are words of the query, so they hold no quotes.
    for (const auto& [name, field] : columns_) own += fmt::format(", \"{}\"", name);
    execute("PRAGMA journal_mode = OFF");
    execute(
        "CREATE TABLE events(seq INTEGER PRIMARY KEY, time_ns INTEGER, kind TEXT, action TEXT, "
        "transport TEXT, object TEXT, object_id INTEGER, "
        "name TEXT, thread TEXT, actor TEXT, cause INTEGER, fields TEXT" +
        own + ')');
    execute("CREATE TABLE fields(seq INTEGER, name TEXT, value, label TEXT)");
    execute(
        "CREATE TABLE findings(seq INTEGER, rule TEXT, severity TEXT, blame TEXT, message TEXT, "
        "frame INTEGER, line INTEGER)");
  }

  /// Refuses what counts as reading but is not, and sees whether the query needs fields as JSON.
  static int authorize(void* self, int action, const char* table, const char* column,
                       const char* /*database*/, const char* /*trigger*/) {
    if (action == SQLITE_READ && fmt::format("{}.{}", table, column) == "events.fields")
      static_cast<TraceDatabase*>(self)->reads_json_ = true;
    return action == SQLITE_ATTACH || action == SQLITE_PRAGMA || action == SQLITE_TRANSACTION
               ? SQLITE_DENY
               : SQLITE_OK;
  }

  Query prepare_query() {
    sqlite3_set_authorizer(handle_.get(), authorize, this);
    try {
      const char* rest = nullptr;
      Query statement(handle_.get(), query_, &rest);
      if (statement.handle() == nullptr || sqlite3_stmt_readonly(statement.handle()) == 0 ||
          sqlite3_column_count(statement.handle()) == 0 ||
          Query(handle_.get(), rest).handle() != nullptr)
        throw InputError("not authorized");
      sqlite3_set_authorizer(handle_.get(), nullptr, nullptr);
      return statement;
    } catch (const InputError& error) {
      throw InputError("the query: " + with_hint(error.what()));
    }
  }

  [[nodiscard]] std::string with_hint(const std::string& problem) const {
    constexpr std::string_view no_column = "no such column: ";
    if (problem == "not authorized") return "it has to be one SELECT";
    if (problem.starts_with("no such table"))
      return problem + "; the tables are events, fields and findings";
    if (!problem.starts_with(no_column)) return problem;
    const std::string name = problem.substr(no_column.size());
    if (known_.contains(name))
      return fmt::format("{}; a field is a column of events, in double quotes: \"{}\"", problem,
                         name);
    std::vector<std::string_view> candidates(known_.begin(), known_.end());
    candidates.insert(candidates.end(), event_columns.begin(), event_columns.end());
    return problem + suggestion(name, candidates);
  }

  void load() {
    execute("BEGIN");
    std::string places = "?";
    for (std::size_t count = 1; count < event_columns.size() + columns_.size(); ++count)
      places += ",?";
    Query events(handle_.get(), fmt::format("INSERT INTO events VALUES({})", places));
    Query fields(handle_.get(), "INSERT INTO fields VALUES(?,?,?,?)");
    Query findings(handle_.get(), "INSERT INTO findings VALUES(?,?,?,?,?,?,?)");
    const bool has_events = named_.contains("events");
    const bool has_fields = named_.contains("fields");
    const bool decodes = !columns_.empty() || reads_json_ || has_fields;
    const bool needs_timing =
        std::ranges::any_of(columns_, [](const auto& it) { return is_timing_field(it.second); });
    PacketTiming timing(needs_timing ? survey_of(trace_, registry_) : nullptr);
    EventVisitor loader([&](const Event& event, const State& state) {
      const Fields decoded =
          decodes ? fields_of(timing.timed(event), state, registry_.layouts()) : Fields();
      if (has_events) insert_row(events, row_of(event, state, decoded));
      if (!has_fields) return;
      for (const Field& field : decoded)
        insert_row(
            fields,
            std::array<SqlValue, 4>{
                sql_number(raw(event.seq)), std::string(field.name), sql_value(field),
                is_numeric(field) && !field.text.empty() ? SqlValue(field.text) : SqlValue()});
    });
    const LineTable lines(trace_.reader().metadata().source_lines);
    for (const Finding& finding : trace_.check(registry_, &loader))
      insert_row(findings,
                 std::array<SqlValue, 7>{sql_number(raw(finding.seq)), finding.rule,
                                         std::string(name_of(finding.severity)), finding.blame,
                                         finding.message, sql_unless_zero(finding.frame),
                                         sql_unless_zero(lines.line_of(finding.seq))});
    execute("COMMIT");
  }

  [[nodiscard]] std::vector<SqlValue> row_of(const Event& event, const State& state,
                                             const Fields& fields) const {
    std::vector<SqlValue> row{
        sql_number(raw(event.seq)),
        event.time.count(),
        std::string(name_of(event.kind())),
        std::string(name_of(event.action)),
        std::string(event.transport),
        state.path(event.object),
        sql_number(raw(event.object)),
        std::string(event.name),
        state.name(event.thread),
        state.name(event.actor),
        sql_unless_zero(raw(event.cause)),
        reads_json_ ? SqlValue('{' + json_members(fields) + '}') : SqlValue()};
    for (const auto& [column, name] : columns_) {
      const auto field = std::ranges::find(fields, name, &Field::name);
      row.push_back(field == fields.end() ? SqlValue() : sql_value(*field));
    }
    return row;
  }

  StoredTrace& trace_;
  const Registry& registry_;
  const std::string& query_;
  std::set<std::string> named_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> handle_{nullptr, sqlite3_close_v2};
  std::set<std::string, std::less<>> known_;
  std::map<std::string, std::string> columns_;  ///< The field in each column that the query names.
  bool reads_json_ = false;
};

}  // namespace

void query_trace(StoredTrace& trace, const Registry& registry, const std::string& query,
                 const SqlOutput& output) {
  TraceDatabase(trace, registry, query).run(output);
}

}  // namespace fabscope
