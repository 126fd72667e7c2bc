#pragma once

#include "core/trace/state.h"

namespace fabscope {

/// Threads, each blocked by the next: it holds the lock, or is the thread, that is waited for.
struct WaitChain {
  struct Link {
    ObjectId thread;
    ObjectId awaited;
    ObjectId blocker;
  };

  std::vector<Link> links;
  bool cyclic = false;  ///< The last blocker is a thread of the chain.

  /// Follows the waits from `thread`, which waits for `awaited`.
  static WaitChain follow(const State& state, ObjectId thread, ObjectId awaited);

  /// "app waits for lock big, held by irq; irq waits for …"
  [[nodiscard]] std::string describe(const State& state) const;
  /// The user whose code took part, or the author of a callback in the chain, or else `fallback`.
  /// A model's own locks only deadlock through a callback that it was given.
  [[nodiscard]] ObjectId culprit(const State& state, ObjectId fallback) const;
  [[nodiscard]] std::vector<ObjectId> objects() const;
};

}  // namespace fabscope
