#include "app/host/driver/rules/source_locator.h"

#include <fmt/core.h>

#include <ranges>

#include "app/host/driver/events.h"

namespace fabscope::driver {

const SourceLocator::History* SourceLocator::history_of(ObjectId id) const {
  const auto found = histories_.find(id);
  return found == histories_.end() ? nullptr : &found->second;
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

void SourceLocator::see(const Event& event) {
  const std::string_view own = Note::of(event).stack;
  latest_seq_ = event.seq;
  latest_thread_ = event.thread;
  latest_stack_ = own.empty() ? stack_of(event.thread) : own;
  switch (event.action) {
    case Action::created:
    case Action::allocated:
    case Action::mapped:
      if (!latest_stack_.empty()) histories_[event.object].made = spot_of(event);
      if (histories_.size() > tidy_at_) forget_the_dead();
      break;
    case Action::destroyed:
    case Action::freed:
    case Action::unmapped:
      if (const auto found = histories_.find(event.object);
          found != histories_.end() && !state_.is_dead(event.object))
        found->second.ended = spot_of(event);
      break;
    case Action::taken:
      if (!latest_stack_.empty() || histories_.contains(event.object))
        histories_[event.object].taken = spot_of(event);
      break;
    case Action::called:
    case Action::requested:
      if (const auto* activity = state_.find<ThreadState>(event.thread);
          activity != nullptr && !own.empty()) {
        std::vector<Spot>& calls = histories_[event.thread].calls;
        std::erase_if(calls, [&](const Spot& call) {
          return std::ranges::count(activity->frames, call.seq, &ThreadState::Frame::seq) == 0;
        });
        calls.push_back(spot_of(event));
      }
      break;
    default: break;
  }
}

void SourceLocator::forget_the_dead() {
  std::erase_if(histories_, [&](const auto& entry) { return state_.find(entry.first) == nullptr; });
  tidy_at_ = std::max(tidy_at_, 2 * histories_.size());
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
