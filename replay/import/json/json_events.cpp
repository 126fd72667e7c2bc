#include "replay/import/json/json_events.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/base/input_error.h"
#include "core/base/text.h"
#include "replay/import/json/json_values.h"

namespace fabscope {
namespace {

/// Up to the brace that closes the first, if there is one.
std::optional<std::size_t> json_object_size(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\\')
      ++at;
    else if (text[at] == '"')
      in_string = !in_string;
    else if (!in_string && text[at] == '{')
      ++depth;
    else if (!in_string && text[at] == '}' && --depth == 0)
      return at + 1;
  }
  return std::nullopt;
}

std::optional<Action> action_named(std::string_view name) {
  const auto* found = std::ranges::find(action_table, name, &ActionInfo::name);
  if (found == action_table.end()) return std::nullopt;
  return static_cast<Action>(found - action_table.begin());
}

/// Without "action", a name may be one, and some kinds have an obvious one.
std::optional<Action> implied_action(const JsonLine& line, std::string_view kind) {
  const auto named = action_named(line.text("name").value_or(""));
  if (named && name_of(action_table[raw(*named)].kind) == kind) return named;
  if (kind == "object") {
    const bool describes =
        std::ranges::any_of(std::array{"type", "parent", "slots"},
                            [&](const char* it) { return value_in(line, it) != nullptr; });
    return describes ? Action::created : Action::destroyed;
  }
  for (const Action action :
       {Action::changed, Action::called, Action::returned, Action::sent, Action::injected})
    if (name_of(action_table[raw(action)].kind) == kind) return action;
  return std::nullopt;
}

Action action_of(const JsonLine& line) {
  const auto kind = line.text("kind");
  const auto name = line.text("action");
  if (kind && std::ranges::count(kind_names, *kind) == 0)
    throw InputError("unknown kind '{}'{}", *kind, suggestion(*kind, kind_names));
  const auto action = name ? action_named(*name) : implied_action(line, kind.value_or(""));
  if (action && (!kind || name_of(action_table[raw(*action)].kind) == *kind)) return *action;
  std::vector<std::string_view> known;
  for (const ActionInfo& it : action_table)
    if (!kind || name_of(it.kind) == *kind) known.push_back(it.name);
  const std::string hint = suggestion(name.value_or(""), known);
  throw InputError(name && !hint.empty()
                       ? fmt::format("unknown action '{}'{}", *name, hint)
                       : fmt::format("\"action\" has to be one of: {}", fmt::join(known, ", ")));
}

bool makes_object(Action action) {
  return action == Action::created || action == Action::allocated || action == Action::mapped ||
         action == Action::registered;
}

std::string_view default_name(Action action, std::string_view path) {
  if (action == Action::produced) return "producer";
  if (action == Action::consumed) return "consumer";
  if (action == Action::published) return "doorbell";
  if (action == Action::changed) throw InputError("'changed' needs the new state as its \"name\"");
  return leaf_of(path);
}

/// The word after that key and its colon, however the two are quoted.
std::optional<std::string> value_after(std::string_view text, std::string_view key) {
  const auto skip_quotes = [](Scanner& scanner) {
    scanner.token([](char it) {
      return it == '"' || it == '\'' || it == '\\' || static_cast<unsigned char>(it) >= 0x80;
    });
  };
  const auto same_letter = [](char one, char lower) { return (one | ' ') == lower; };
  for (std::string_view rest = text;;) {
    const auto found = std::ranges::search(rest, key, same_letter);
    if (found.empty()) return std::nullopt;
    rest = {found.end(), rest.end()};
    if (found.begin() != text.begin() && is_word_part(found.begin()[-1])) continue;
    Scanner scanner(rest);
    skip_quotes(scanner);
    if (!scanner.take(":")) continue;
    skip_quotes(scanner);
    return scanner.token(is_word_part);
  }
}

std::string_view malformation_of(std::string_view text) {
  if (text.contains("\\\"action") || text.contains("\"\"action"))
    return "its quotes are escaped; take the event out of the string that holds it";
  if (text.contains("'action'")) return "keys and strings need double quotes, not single ones";
  if (!text.contains("\"action\"")) return "keys are in lower case, in plain double quotes";
  return text.contains('{') ? "an event is one object, with nothing around it"
                            : "an event is one object, so put each on one line";
}

}  // namespace

JsonEvents::JsonEvents(std::string file, TextTracer& tracer)
    : file_(std::move(file)), tracer_(tracer), objects_(tracer), start_(tracer.now) {}

bool JsonEvents::read(const LogLine& line, LogIndex& index) {
  bool has_event = false;
  for (Scanner scanner(line.text); scanner.seek("{", scanner.rest().size());) {
    if (!Scanner(scanner).take("\"")) continue;
    const std::string_view rest = line.text.substr(line.text.size() - scanner.rest().size() - 1);
    const std::optional<std::size_t> size = json_object_size(rest);
    has_event |=
        read_object(rest.substr(0, size.value_or(rest.size())), size.has_value(), line, index);
    scanner.skip(size.value_or(rest.size()) - 1);
  }
  has_event = has_event || note_malformed(line);
  if (has_event) index.consume(line, Scanner(line.onward.substr(line.text.size())));
  return has_event;
}

bool JsonEvents::read_object(std::string_view text, bool is_closed, const LogLine& line,
                             LogIndex& index) {
  constexpr std::size_t max_ahead = 256;
  const bool begun = has_begun();
  const bool names_action = text.contains("\"kind\"") || text.contains("\"action\"");
  const bool names_object = text.contains("\"object\"");
  if (!names_action && !names_object && (!begun || is_closed)) return false;
  std::optional<JsonLine> parsed = JsonLine::parse(text);
  if (!parsed) {
    if (!begun && !(names_action && names_object)) return false;
    // The verdict depends on every event, so only the last may be missing.
    if (!mistake_) mistake_ = JsonLine{.line_number = line.number};
    mistake_is_cut_ = !is_closed && mistake_->line_number == line.number;
    index.note_damage(line.number, "an event is cut short, and is left out");
    return true;
  }
  const bool known = action_named(parsed->text("action").value_or("")) ||
                     std::ranges::count(kind_names, parsed->text("kind").value_or("")) != 0;
  const bool has_object = parsed->member("object") != nullptr;
  parsed->line_number = line.number;
  if (!known && !has_object) return false;
  // Other programs log JSON too, so half an event is a mistake only in a file of events.
  if (!begun && !(known && has_object)) {
    if (!mistake_) mistake_ = std::move(parsed);
    return false;
  }
  if (mistake_) ahead_.push_back(std::move(*mistake_));
  mistake_.reset();
  ahead_.push_back(std::move(*parsed));
  if (ahead_.size() > max_ahead) emit_oldest();
  return true;
}

/// A line that is meant as an event must not pass for one of the unrelated lines among them.
bool JsonEvents::note_malformed(const LogLine& line) {
  if (!line.text.contains("ction") && !line.text.contains("CTION")) return false;
  if (!action_named(value_after(line.text, "action").value_or(""))) return false;
  const bool begun = has_begun();
  const bool is_member = Scanner(line.text).take("\"action\"");
  if (!is_member && !value_after(line.text, "object")) return false;
  if (!mistake_) {
    mistake_ = JsonLine{.line_number = line.number, .why_malformed = malformation_of(line.text)};
    mistake_is_cut_ = false;
  }
  return begun;
}

void JsonEvents::finish(bool has_other_records) {
  const bool begun = has_begun();
  if (mistake_ && !mistake_is_cut_ && (begun || !has_other_records))
    ahead_.push_back(std::move(*mistake_));
  else if (mistake_ && !mistake_->why_malformed.empty())
    unjudged_.note_malformed(*mistake_);
  while (!ahead_.empty()) emit_oldest();
}

void JsonEvents::emit_oldest() {
  const JsonLine& line = ahead_.front();
  try {
    emit(line);
  } catch (const InputError& error) {
    throw InputError("{}:{}: {}", file_, line.line_number, error.what());
  }
  ahead_.pop_front();
}

void JsonEvents::emit(const JsonLine& line) {
  if (line.members.empty())
    throw InputError("this is not valid JSON; {}", line.why_malformed.empty()
                                                       ? "an event is one object, on one line"
                                                       : line.why_malformed);
  const Action action = action_of(line);
  const auto path = line.text("object");
  if (!path) throw InputError(R"(an event needs an "object", such as "nic/tx")");
  tracer_.locate(file_, line.line_number);
  set_time(line);
  objects_.transport = line.text("transport").value_or("user");

  // Objects that the line only mentions are made first, by nobody.
  tracer_.context = {};
  const std::string_view thread_name = line.text("thread").value_or("main");
  const ObjectId thread = objects_.thread(thread_name, number_in(line.member("thread_id")));
  const auto actor_name = line.text("actor");
  const ObjectId actor =
      actor_name ? objects_.thread(*actor_name, number_in(line.member("actor_id"))) : thread;
  const ObjectId object = makes_object(action) ? ObjectId::none : object_of(line, action);
  JsonValues values(line, objects_);
  if (const auto shape = line.text("shape"))
    values.take_shape(*shape);
  else
    values.take_vocabulary(action, object);
  if (!values.dropped().empty() && !std::exchange(warned_of_field_, true))
    warnings_.push_back(
        fmt::format("line {}: \"{}\" is left out, as an event holds up to {} numbers or words",
                    line.line_number, values.dropped(), max_event_values));
  // With a shape it is as Fabscope printed it.
  if (line.member("shape") == nullptr) unjudged_.see(line, action, object, objects_.state());

  const auto name = line.text("name");
  const std::string_view hex = line.text("bytes").value_or("");
  const Bytes bytes = hex.empty() ? Bytes() : from_hex(hex);
  Event event{.action = action,
              .name = name ? *name : default_name(action, *path),
              .layout = line.text("layout").value_or(""),
              .bytes = bytes};
  values.fill(event);
  tracer_.context = {thread, actor, cause_of(line)};
  if (makes_object(action))
    objects_.create(*path, number_in(line.member("object_id")), event);
  else
    objects_.emit(object, event);
  number(line);
}

void JsonEvents::set_time(const JsonLine& line) {
  const auto given = number_in(line.member("time_ns"));
  const Time time(static_cast<std::int64_t>(given.value_or(0)));
  if (time <= -max_time / 2 || time >= max_time / 2)
    throw InputError("\"time_ns\" is out of range");
  // A user's clock starts anywhere, and Fabscope's at 0.
  if (given && !origin_) origin_ = line.member("shape") == nullptr ? time : Time();
  const Time elapsed =
      given ? time - origin_.value_or(time) : tracer_.now - start_ + Time(count_ == 0 ? 0 : 1);
  tracer_.now = std::clamp(start_ + elapsed, -max_time + Time(1), max_time - Time(1));
}

Seq JsonEvents::cause_of(const JsonLine& line) const {
  const std::uint64_t cause = number_in(line.member("cause")).value_or(0);
  const auto after = seq_shifts_.upper_bound(cause);
  if (after == seq_shifts_.begin() || cause > last_seq_) return Seq::none;
  const std::uint64_t own = cause + std::prev(after)->second;
  // One that was filtered out is nobody's cause.
  const bool is_missing = after != seq_shifts_.end() && own >= after->first + after->second;
  return is_missing || own >= raw(tracer_.next_seq()) ? Seq::none : Seq{own};
}

void JsonEvents::number(const JsonLine& line) {
  const std::uint64_t seq = number_in(line.member("seq")).value_or(last_seq_ + 1);
  if (seq != last_seq_ + 1 && (count_ != 0 || line.member("shape") != nullptr))
    unjudged_.note_gap(line, seq);
  const std::uint64_t shift = raw(tracer_.context.cause) - seq;
  if (seq_shifts_.empty() || seq_shifts_.rbegin()->second != shift) seq_shifts_[seq] = shift;
  last_seq_ = seq;
  ++count_;
}

ObjectId JsonEvents::object_of(const JsonLine& line, Action action) {
  const std::string_view path = line.text("object").value_or("");
  const auto id = number_in(line.member("object_id"));
  if (const auto known = objects_.find(path, id)) return *known;
  switch (action_table[raw(action)].kind) {
    case Kind::ring: return imply_ring(line, id);
    case Kind::lock: return objects_.imply(path, id, ObjectType::lock);
    // One that was made before the trace began cannot be judged.
    case Kind::mapping: return ObjectId::none;
    case Kind::memory:
      if (action != Action::freed || line.member("shape") != nullptr)
        return objects_.imply(path, id, ObjectType::resource);
      // It was allocated before the trace began, and what is done to it from here on can be judged.
      return objects_.create(path, id,
                             Event{.action = Action::allocated, .name = leaf_of(path)}.with(
                                 BlockCreation{.parent = objects_.parent_of(path)}));
    case Kind::callback:
      return objects_.create(path, id,
                             Event{.action = Action::registered, .name = leaf_of(path)}.with(
                                 CallbackCreation{.parent = objects_.parent_of(path)}));
    default: return objects_.any(path, id);
  }
}

ObjectId JsonEvents::imply_ring(const JsonLine& line, std::optional<std::uint64_t> id) {
  const std::string_view path = line.text("object").value_or("");
  const auto first_move = [&](Action action) -> const JsonLine* {
    const auto found = std::ranges::find_if(ahead_, [&](const JsonLine& it) {
      return it.text("object") == path && it.text("action") == name_of(action);
    });
    return found == ahead_.end() ? nullptr : &*found;
  };
  const auto origin = [](const JsonLine* move) {
    return move == nullptr ? std::nullopt : number_in(value_in(*move, "from"));
  };
  const JsonLine* produced = first_move(Action::produced);
  const auto producer = origin(produced);
  const std::uint64_t start = origin(first_move(Action::consumed)).value_or(producer.value_or(0));
  const ObjectId ring = objects_.create(
      path, id,
      Event{.action = Action::created, .name = leaf_of(path)}.with(RingCreation{
          .parent = objects_.parent_of(path),
          .slots = number_in(value_in(line, "slots")).value_or(0),
          .modulus = number_in(value_in(line, "modulus")).value_or(RingGeometry().modulus),
          .start = start}));
  if (producer && *producer != start)
    objects_.emit(
        ring,
        Event{.action = Action::produced, .name = produced->text("name").value_or("producer")}.with(
            RingMove{.from = start, .to = *producer}));
  return ring;
}

}  // namespace fabscope
