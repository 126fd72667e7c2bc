#include "core/rules/general/wait_chain.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace fabscope {

WaitChain WaitChain::follow(const State& state, ObjectId thread, ObjectId awaited) {
  WaitChain chain;
  while (true) {
    ObjectId blocker = ObjectId::none;
    if (const auto* lock = state.find<LockState>(awaited)) blocker = lock->holder;
    // A wait about the thread itself is one for time or for the machine.
    if (state.find<ThreadState>(awaited) != nullptr && awaited != thread) blocker = awaited;
    if (blocker == ObjectId::none) return chain;
    chain.links.push_back({thread, awaited, blocker});
    chain.cyclic = std::ranges::find(chain.links, blocker, &Link::thread) != chain.links.end();
    const auto* next = state.find<ThreadState>(blocker);
    if (chain.cyclic || next == nullptr || next->blocked_on() == nullptr) return chain;
    thread = blocker;
    awaited = next->blocked_on()->object;
  }
}

std::string WaitChain::describe(const State& state) const {
  std::string text;
  for (const Link& link : links) {
    const auto* thread = state.find<ThreadState>(link.thread);
    const auto* callback = thread == nullptr ? nullptr : thread->callback();
    text += fmt::format("{}{}{} waits for ", text.empty() ? "" : "; ", state.name(link.thread),
                        callback == nullptr ? "" : fmt::format(" (in {})", callback->name));
    text += link.awaited == link.blocker
                ? fmt::format("thread {}", state.name(link.blocker))
                : fmt::format("lock {}, held by {}", state.name(link.awaited),
                              state.name(link.blocker));
  }
  return text;
}

ObjectId WaitChain::culprit(const State& state, ObjectId fallback) const {
  const auto is_user = [&](ObjectId actor) {
    const auto* thread = state.find<ThreadState>(actor);
    return thread != nullptr && thread->user;
  };
  for (const Link& link : std::views::reverse(links)) {
    const auto* lock = state.find<LockState>(link.awaited);
    const ObjectId taker = lock == nullptr ? link.blocker : lock->taken_by;
    if (is_user(taker)) return taker;
    const auto* blocker = state.find<ThreadState>(link.blocker);
    const auto* frame = blocker == nullptr ? nullptr : blocker->callback();
    if (const Object* callback = frame == nullptr ? nullptr : state.find(frame->object)) {
      const ObjectId author = blocker->callback_author(fallback);
      return author == frame->actor ? callback->owner : author;
    }
  }
  return fallback;
}

std::vector<ObjectId> WaitChain::objects() const {
  std::vector<ObjectId> ids;
  for (const Link& link : links) ids.insert(ids.end(), {link.thread, link.awaited});
  return ids;
}

}  // namespace fabscope
