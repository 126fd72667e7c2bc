#include "replay/export/event_table.h"

#include <algorithm>

#include "replay/export/field_text.h"

namespace fabscope {
namespace {

enum class CommonColumn : std::uint8_t {
  seq,
  time_ns,
  kind,
  action,
  transport,
  object,
  object_id,
  name,
  thread,
  actor,
  cause,
  fields
};

/// Of `seq` or `time_ns`, with both ends. SQLite tests each row again, so they may be too wide.
struct SqlBounds {
  std::int64_t least = INT64_MIN;
  std::int64_t most = INT64_MAX;
};

/// A letter for each argument that `Cursor::start` is to get: the first of a pair for `seq`.
constexpr std::string_view bound_letters = "eElLmM";

int plan_scan(sqlite3_index_info* plan) {
  constexpr double whole_cost = 1e7;
  std::string letters;
  for (int index = 0; index < plan->nConstraint; ++index) {
    const auto& [column, op, usable, unused] = plan->aConstraint[index];
    const bool is_least = op == SQLITE_INDEX_CONSTRAINT_GE || op == SQLITE_INDEX_CONSTRAINT_GT;
    const bool is_most = op == SQLITE_INDEX_CONSTRAINT_LE || op == SQLITE_INDEX_CONSTRAINT_LT;
    const bool is_bound = is_least || is_most || op == SQLITE_INDEX_CONSTRAINT_EQ;
    if (usable == 0 || column < 0 || column > 1 || !is_bound) continue;
    letters += bound_letters[(is_least ? 2U : 0U) + (is_most ? 4U : 0U) + (column == 1 ? 1U : 0U)];
    plan->aConstraintUsage[index].argvIndex = static_cast<int>(letters.size());
  }
  plan->idxNum = letters.contains('e') ? 1 : 0;
  plan->estimatedCost =
      plan->idxNum == 1 ? 1 : whole_cost / static_cast<double>(1 + letters.size());
  plan->estimatedRows = static_cast<sqlite3_int64>(plan->estimatedCost);
  plan->orderByConsumed =
      plan->nOrderBy == 1 && plan->aOrderBy->iColumn <= 0 && plan->aOrderBy->desc == 0 ? 1 : 0;
  plan->idxStr = sqlite3_mprintf("%s", letters.c_str());
  plan->needToFreeIdxStr = 1;
  return plan->idxStr == nullptr ? SQLITE_NOMEM : SQLITE_OK;
}

void give_number(sqlite3_context* result, std::uint64_t number) {
  sqlite3_result_int64(result, static_cast<sqlite3_int64>(number));
}

void give_text(sqlite3_context* result, std::string_view text) {
  sqlite3_result_text64(result, text.empty() ? "" : text.data(), text.size(), SQLITE_TRANSIENT,
                        SQLITE_UTF8);
}

}  // namespace

struct EventTable::Table : sqlite3_vtab {
  EventTable* owner = nullptr;
};

class EventTable::Cursor : public sqlite3_vtab_cursor {
 public:
  explicit Cursor(EventTable& owner)
      : sqlite3_vtab_cursor(),
        owner_(owner),
        all_fields_(owner.layouts_),
        named_fields_(owner.layouts_, [this](std::string_view name) {
          return std::ranges::count(fields_, name) != 0;
        }) {
    for (const auto& [column, field] : owner.columns_) fields_.emplace_back(field);
  }

  /// No exception may pass through SQLite.
  static int guarded(sqlite3_vtab_cursor* cursor, const std::invocable<Cursor&> auto& work) {
    auto& self = *static_cast<Cursor*>(cursor);
    try {
      work(self);
      return SQLITE_OK;
    } catch (const std::exception&) {
      self.owner_.failure_ = std::current_exception();
      return SQLITE_ERROR;
    }
  }

  void start(std::string_view letters, std::span<sqlite3_value*> arguments) {
    bounds_ = {};
    for (std::size_t index = 0; index < arguments.size(); ++index) {
      if (sqlite3_value_type(arguments[index]) != SQLITE_INTEGER) continue;
      const std::size_t kind = bound_letters.find(letters[index]);
      const std::int64_t value = sqlite3_value_int64(arguments[index]);
      SqlBounds& bounds = bounds_[kind % 2];
      if (kind / 2 != 2) bounds.least = std::max(bounds.least, value);
      if (kind / 2 != 1) bounds.most = std::min(bounds.most, value);
    }
    const auto [from, to] = bounds_[1];
    times_ = from == INT64_MIN && to == INT64_MAX
                 ? Filter()
                 : Filter::parse(fmt::format("time_ns >= {} && time_ns <= {}",
                                             std::max(from, -INT64_MAX), std::max(to, -INT64_MAX)),
                                 {});
    go_to(Seq{static_cast<std::uint64_t>(std::max<std::int64_t>(bounds_[0].least, 1))});
  }

  void advance() {
    ++event_;
    values_.reset();
    if (event_ == batch_->events().data() + batch_->events().size() ||
        std::cmp_greater(raw(event_->seq), bounds_[0].most))
      go_to(Seq{raw(event_[-1].seq) + 1});
  }

  [[nodiscard]] const Event* event() const { return event_; }

  void give(sqlite3_context* result, std::size_t column) {
    if (column < common_columns.size()) {
      give_common(result, static_cast<CommonColumn>(column));
      return;
    }
    if (!values_)
      values_ =
          named_fields_.read(owner_.timing_.timed(*event_), names_objects() ? state() : state_);
    for (const FieldReader::Value& value : *values_) {
      if (value.name->text != fields_[column - common_columns.size()]) continue;
      is_numeric(value.format) ? give_number(result, value.number)
                               : give_text(result, named_fields_.text_of(value));
      return;
    }
  }

 private:
  /// To the first event from there on whose batch is within the bounds.
  void go_to(Seq seq) {
    event_ = nullptr;
    values_.reset();
    CaptureReader& capture = owner_.capture_;
    const auto batches = capture.summaries();
    const auto is_wanted = [&] { return std::cmp_less_equal(raw(seq), bounds_[0].most); };
    auto batch = std::ranges::lower_bound(batches, seq, {}, &CaptureReader::Summary::last);
    for (; batch != batches.end() && is_wanted() && !times_.empty() &&
           !capture.may_match(*batch, times_, signature_);
         ++batch)
      seq = Seq{raw(batch->last) + 1};
    if (batch == batches.end() || !is_wanted()) return;
    const bool reads_all = bounds_[0].most == INT64_MAX && times_.empty();
    if (!batch_ || batch_->events().front().seq != batch->first)
      batch_ = reads_all ? capture.batch_in_turn(seq) : capture.batch_at(seq);
    if (batch_) event_ = &batch_->events()[raw(seq) - raw(batch_->events().front().seq)];
  }

  void fold_within_batch(Seq last) {
    const std::span<const Event> events = batch_->events();
    for (std::uint64_t seq = raw(state_.seq()) + 1; seq <= raw(last); ++seq)
      state_.apply(events[seq - raw(events[0].seq)]);
  }

  /// It is folded only as far as a column needs it.
  const State& state() {
    const Seq before{raw(batch_->events().front().seq) - 1};
    if (state_.seq() > event_->seq) state_ = {};
    if (state_.seq() < before) owner_.capture_.advance(state_, before);
    if (state_.seq() >= before) fold_within_batch(event_->seq);
    return state_;
  }

  [[nodiscard]] bool names_objects() const {
    return std::ranges::any_of(event_->shape, [this](const FieldSpec& it) {
      return it.format == Format::object && std::ranges::count(fields_, it.name) != 0;
    });
  }

  void give_common(sqlite3_context* result, CommonColumn column) {
    const Event& event = *event_;
    switch (column) {
      case CommonColumn::seq: give_number(result, raw(event.seq)); break;
      case CommonColumn::time_ns: sqlite3_result_int64(result, event.time.count()); break;
      case CommonColumn::kind: give_text(result, name_of(event.kind())); break;
      case CommonColumn::action: give_text(result, name_of(event.action)); break;
      case CommonColumn::transport: give_text(result, event.transport); break;
      case CommonColumn::object: give_text(result, state().path(event.object)); break;
      case CommonColumn::object_id: give_number(result, raw(event.object)); break;
      case CommonColumn::name: give_text(result, event.name); break;
      case CommonColumn::thread: give_text(result, state().name(event.thread)); break;
      case CommonColumn::actor: give_text(result, state().name(event.actor)); break;
      case CommonColumn::cause:
        if (event.cause != Seq::none) give_number(result, raw(event.cause));
        break;
      case CommonColumn::fields:
        all_fields_.read(owner_.timing_.timed(event), state());
        json_.clear();
        json_.add('{');
        all_fields_.add_json_members(json_);
        json_.add('}');
        give_text(result, json_.text());
    }
  }

  EventTable& owner_;
  std::vector<std::string_view> fields_;  ///< Of the further columns.
  FieldReader all_fields_;
  FieldReader named_fields_;
  std::array<SqlBounds, 2> bounds_;
  Filter times_;  ///< The second of those, for the index.
  IndexSignature signature_ = index_signature(owner_.layouts_);
  std::shared_ptr<const Batch> batch_;
  const Event* event_ = nullptr;  ///< Null at the end.
  std::optional<std::span<const FieldReader::Value>> values_;
  State state_;
  TextBuffer json_;
};

std::string EventTable::declaration() const {
  std::string text =
      "seq INTEGER PRIMARY KEY, time_ns INTEGER, kind TEXT, action TEXT, transport TEXT, object "
      "TEXT, "
      "object_id INTEGER, name TEXT, thread TEXT, actor TEXT, cause INTEGER, fields TEXT";
  for (const auto& [name, field] : columns_) text += fmt::format(", \"{}\"", name);
  return text;
}

std::string EventTable::used_columns() const {
  constexpr std::size_t last_bit = 63;
  std::vector<std::string_view> names(common_columns.begin(), common_columns.end());
  for (const auto& [name, field] : columns_) names.emplace_back(name);
  std::string text = "seq";
  for (std::size_t index = 1; index < names.size(); ++index)
    if ((used_columns_ >> std::min(index, last_bit) & 1U) != 0)
      text += fmt::format(", \"{}\"", names[index]);
  return text;
}

void EventTable::rethrow_failure() const {
  if (failure_) std::rethrow_exception(failure_);
}

void EventTable::register_with(sqlite3* database) {
  const auto connect = [](sqlite3* handle, void* owner, int, const char* const*,
                          sqlite3_vtab** made, char**) noexcept {
    auto* self = static_cast<EventTable*>(owner);
    const int status = sqlite3_declare_vtab(
        handle, fmt::format("CREATE TABLE x({})", self->declaration()).c_str());
    if (status == SQLITE_OK) *made = std::make_unique<Table>(Table{{}, self}).release();
    return status;
  };
  const auto disconnect = [](sqlite3_vtab* table) {
    const std::unique_ptr<Table> owned(static_cast<Table*>(table));
    return SQLITE_OK;
  };
  static const sqlite3_module module{
      .xCreate = connect,
      // Another function, or else the module's own name would be a table too.
      .xConnect = [](sqlite3*, void*, int, const char* const*, sqlite3_vtab**,
                     char**) { return SQLITE_ERROR; },
      .xBestIndex =
          [](sqlite3_vtab* table, sqlite3_index_info* plan) noexcept {
            static_cast<Table*>(table)->owner->used_columns_ |= plan->colUsed;
            return plan_scan(plan);
          },
      .xDisconnect = disconnect,
      .xDestroy = disconnect,
      .xOpen =
          [](sqlite3_vtab* table, sqlite3_vtab_cursor** made) noexcept {
            *made = std::make_unique<Cursor>(*static_cast<Table*>(table)->owner).release();
            return SQLITE_OK;
          },
      .xClose =
          [](sqlite3_vtab_cursor* cursor) {
            const std::unique_ptr<Cursor> owned(static_cast<Cursor*>(cursor));
            return SQLITE_OK;
          },
      .xFilter =
          [](sqlite3_vtab_cursor* cursor, int, const char* letters, int count,
             sqlite3_value** arguments) {
            return Cursor::guarded(cursor, [&](Cursor& it) {
              it.start(letters, {arguments, static_cast<std::size_t>(count)});
            });
          },
      .xNext =
          [](sqlite3_vtab_cursor* cursor) {
            return Cursor::guarded(cursor, [](Cursor& it) { it.advance(); });
          },
      .xEof =
          [](sqlite3_vtab_cursor* cursor) {
            return static_cast<Cursor*>(cursor)->event() == nullptr ? 1 : 0;
          },
      .xColumn =
          [](sqlite3_vtab_cursor* cursor, sqlite3_context* result, int column) {
            return Cursor::guarded(
                cursor, [&](Cursor& it) { it.give(result, static_cast<std::size_t>(column)); });
          },
      .xRowid =
          [](sqlite3_vtab_cursor* cursor, sqlite3_int64* row) {
            *row = static_cast<sqlite3_int64>(raw(static_cast<Cursor*>(cursor)->event()->seq));
            return SQLITE_OK;
          }};
  sqlite3_create_module(database, "trace", &module, this);
}

}  // namespace fabscope
