#include "fuzz/verify/preconditions.h"

#include <algorithm>
#include <cerrno>

#include "core/scenario/errno_names.h"

namespace fabscope {
namespace {

/// "app's driver.ioctl file pin": the thread, the operation and its handles.
std::string call_text(const Event& event, const State& state) {
  std::string text = fmt::format("{}'s {}", state.name(event.thread), event.name);
  for (std::size_t index = 0; index < event.shape.size(); ++index)
    if (event.shape[index].format == Format::object)
      if (const Object* handle = state.find(event.object_at(index))) text += ' ' + handle->name;
  return text;
}

}  // namespace

void Milestones::count(Type type, std::string name, const Event& event) {
  ++counts.try_emplace({type, std::move(name)}, Count{0, event.seq}).first->second.times;
}

void Milestones::see_return(const Event& event, const std::string& call) {
  const std::int64_t result = event.as<CallReturn>().result;
  if (result >= 0) {
    count(Type::success, call, event);
    return;
  }
  refusals[call] = result;
  // A fix may refuse the call that failed, but not by no longer knowing it.
  if (result == -ENOTTY || result == -ENOSYS) --counts.at({Type::call, call}).times;
}

void Milestones::on_event(const Event& event, const State& state) {
  if (event.seq >= end_) return;
  transport_counts_.see(event, registry_);
  for (const Counters::Counter& counter : transport_counts_.counters())
    if (!counter.absence.empty() && counter.counts(event))
      count(Type::counted, std::string(counter.absence), event);
  if (event.action == Action::entered) count(Type::callback, std::string(event.name), event);
  if (event.action == Action::entered || event.action == Action::left)
    callback_depths_[std::string(event.name)] += event.action == Action::entered ? 1 : -1;
  if (event.action == Action::injected) {
    const auto call = open_calls_.find(event.thread);
    count(Type::fault,
          call == open_calls_.end() ? std::string(event.name)
                                    : fmt::format("{} in {}", event.name, call->second.name),
          event);
  }
  if (event.kind() == Kind::call || event.kind() == Kind::return_) see_call(event, state);
}

void Milestones::see_call(const Event& event, const State& state) {
  const auto* thread = state.find<ThreadState>(event.thread);
  if (thread == nullptr || !thread->user) return;
  if (event.kind() == Kind::call && thread->frames.size() == 1) {
    count(Type::call, open_calls_[event.thread].name = call_text(event, state), event);
    for (auto& [id, call] : open_calls_) call.has_company |= open_calls_.size() > 1;
  }
  if (event.kind() == Kind::return_ && thread->frames.empty())
    if (const auto call = open_calls_.extract(event.thread)) see_return(event, call.mapped().name);
}

std::set<std::string> Milestones::faults() const {
  std::set<std::string> names;
  for (const auto& [key, count] : counts)
    if (key.type == Type::fault) names.insert(key.name);
  return names;
}

std::map<Milestones::Key, Milestones::Count> Milestones::needed() const {
  std::map<Key, Count> needed = counts;
  // A call that fails alone may be one to refuse. One that loses a race has to win it at times.
  for (const auto& [thread, call] : open_calls_)
    if (call.has_company) needed.try_emplace({Type::success, call.name}, Count{1, end_});
  // Unless a search is strict, a callback that was over before the failure may only have come of a
  // leak.
  if (transport_counts_.has_begun() && !transport_counts_.is_strict)
    for (const auto& [name, depth] : callback_depths_)
      if (depth == 0) needed.erase({Type::callback, name});
  return needed;
}

Preconditions::Preconditions(const Milestones& recorded) : missing_(recorded.needed()) {
  // How often a loop's call succeeds, or a callback runs, depends on the schedule.
  constexpr std::uint64_t most_calls = 8;
  for (auto& [key, count] : missing_)
    count.times = std::min(count.times, key.type <= Milestones::Type::success ? most_calls : 1);
  std::erase_if(missing_, [](const auto& it) { return it.second.times == 0; });
}

void Preconditions::meet(const Milestones& run) {
  std::erase_if(missing_, [&](const auto& needed) {
    const auto reached = run.counts.find(needed.first);
    return reached != run.counts.end() && reached->second.times >= needed.second.times;
  });
  refusals_.insert(run.refusals.begin(), run.refusals.end());
}

std::string Preconditions::describe(const Milestones::Key& key) const {
  using Type = Milestones::Type;
  if (key.type == Type::callback) return fmt::format("the callback {} never runs", key.name);
  if (key.type == Type::fault) return fmt::format("the fault {} never strikes", key.name);
  if (key.type == Type::counted) return key.name;
  const auto refusal = refusals_.find(key.name);
  if (refusal != refusals_.end())
    return fmt::format("{} is now refused with {}", key.name, result_text(refusal->second));
  return fmt::format("{} {}", key.name,
                     key.type == Type::call ? "is no longer called" : "no longer succeeds");
}

std::vector<std::string> Preconditions::clauses() const {
  constexpr std::size_t max_count = 3;
  // A refusal is the likeliest cause of all else.
  std::map<std::pair<bool, Seq>, std::string> ranked;
  for (const auto& [key, count] : missing_)
    if (key.type != Milestones::Type::success ||
        !missing_.contains({Milestones::Type::call, key.name}))
      ranked[{!refusals_.contains(key.name), count.first}] = describe(key);
  std::vector<std::string> clauses;
  for (const auto& [rank, clause] : ranked)
    if (clauses.size() < max_count) clauses.push_back(clause);
  return clauses;
}

}  // namespace fabscope
