#include "app/host/driver/rules/source_locator.h"

#include <ranges>

#include "app/host/driver/events.h"
#include "core/base/text.h"

namespace fabscope::driver {

SourceLocator::SourceLocator(const Court& court) : Subscriber(court) {
  on({Kind::object, Kind::state, Kind::call, Kind::return_, Kind::mapping, Kind::memory,
      Kind::callback, Kind::lock, Kind::wait, Kind::fault},
     &SourceLocator::note_stack);
  on({Action::created, Action::allocated, Action::mapped}, &SourceLocator::note_making);
  on({Action::destroyed, Action::freed, Action::unmapped}, &SourceLocator::note_end);
  on(Action::taken, &SourceLocator::note_taking);
  on({Action::called, Action::requested}, &SourceLocator::note_call);
}

const SourceLocator::History* SourceLocator::history_of(ObjectId id) const {
  return entry_or_null(histories_, id);
}

std::string_view SourceLocator::stack_of(ObjectId thread) const {
  const History* history = history_of(thread);
  const auto* activity = state_.find<ThreadState>(thread);
  if (history == nullptr || history->calls.empty() || activity == nullptr) return {};
  for (const ThreadState::Frame& frame : std::views::reverse(activity->frames)) {
    if (frame.action == Action::entered) break;
    const auto call = std::ranges::find(history->calls, frame.seq, &Spot::seq);
    if (call != history->calls.end()) return call->stack;
  }
  return {};
}

SourceLocator::Spot SourceLocator::spot_of(const Event& event) const {
  Spot spot{event.seq, event.thread, latest_stack_};
  const auto* activity = state_.find<ThreadState>(event.thread);
  if (spot.stack.empty() && activity != nullptr && !activity->frames.empty())
    spot.call = activity->frames.front().name;
  return spot;
}

void SourceLocator::note_stack(const Event& event) {
  const auto [carried, remark] = Note::of(event);
  latest_remark_ = event.action == Action::changed ? remark : "";
  latest_seq_ = event.seq;
  latest_thread_ = event.thread;
  latest_stack_ = carried.empty() ? stack_of(event.thread) : carried;
}

void SourceLocator::note_making(const Event& event) {
  if (!latest_stack_.empty()) histories_[event.object].made = spot_of(event);
  if (histories_.size() <= tidy_at_) return;
  std::erase_if(histories_, [&](const auto& entry) { return state_.find(entry.first) == nullptr; });
  tidy_at_ = std::max(tidy_at_, 2 * histories_.size());
}

void SourceLocator::note_end(const Event& event) {
  const auto found = histories_.find(event.object);
  if (found != histories_.end() && !state_.is_dead(event.object))
    found->second.ended = spot_of(event);
}

void SourceLocator::note_taking(const Event& event) {
  if (!latest_stack_.empty() || histories_.contains(event.object))
    histories_[event.object].taken = spot_of(event);
}

void SourceLocator::note_call(const Event& event) {
  const auto* activity = state_.find<ThreadState>(event.thread);
  if (activity == nullptr || Note::of(event).stack.empty()) return;
  std::vector<Spot>& calls = histories_[event.thread].calls;
  std::erase_if(calls, [&](const Spot& call) {
    return std::ranges::count(activity->frames, call.seq, &ThreadState::Frame::seq) == 0;
  });
  calls.push_back(spot_of(event));
}

std::vector<std::pair<std::string, const SourceLocator::Spot*>> SourceLocator::story_of(
    ObjectId id) const {
  const Object* object = state_.find(id);
  const History* history = history_of(id);
  if (object == nullptr || history == nullptr) return {};
  if (const auto* lock = object->as<LockState>()) {
    if (lock->holder == ObjectId::none) return {};
    return {{object->name + " taken", &history->taken}};
  }
  if (object->type == ObjectType::block)
    return {{"freed", &history->ended}, {"allocated", &history->made}};
  if (object->type == ObjectType::mapping)
    return {{"unmapped", &history->ended}, {"mapped", &history->made}};
  if (object->type != ObjectType::resource) return {};
  return {{object->name + " ended", &history->ended}, {object->name + " made", &history->made}};
}

void SourceLocator::annotate(Finding& finding) const {
  std::string_view innermost;
  std::string parts;
  const auto add = [&](std::string_view what, const Spot& spot, std::string_view stack) {
    if (innermost.empty()) innermost = stack;
    const std::string part = fmt::format(
        "{}{} by {}{}{}", finding_break, what, state_.name(spot.thread),
        stack.empty() && !spot.call.empty() ? " in " : ": ", stack.empty() ? spot.call : stack);
    if (!parts.contains(part) && (!stack.empty() || !spot.call.empty())) parts += part;
  };
  const bool is_now = finding.seq == latest_seq_;
  if (is_now)
    add(finding.rule == "memory.use-after-free" ? "used" : "reached", {.thread = latest_thread_},
        latest_stack_);
  for (const std::string_view line :
       split(is_now ? std::string_view(latest_remark_) : "", '\n') | std::views::drop(1)) {
    const std::size_t by = line.find(Note::sighting_separator);
    const std::size_t colon = line.find(": ", by);
    if (colon == std::string_view::npos) continue;
    const auto thread =
        parse_number(line.substr(0, colon).substr(by + Note::sighting_separator.size()));
    add(line.substr(0, by), {.thread = static_cast<ObjectId>(thread.value_or(0))},
        line.substr(colon + 2));
  }
  for (const ObjectId id : finding.objects) {
    if (!is_now || id != latest_thread_) add("waited", {.thread = id}, stack_of(id));
    for (const auto& [what, spot] : story_of(id))
      if (spot->seq != finding.seq || !is_now) add(what, *spot, spot->stack);
  }
  if (innermost.empty()) return;
  const Note note{innermost};
  finding.message += fmt::format(", in {} at {}{}", note.function(), note.line(), parts);
}

}  // namespace fabscope::driver
