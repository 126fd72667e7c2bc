#pragma once

#include <optional>
#include <unordered_map>
#include <unordered_set>

#include "app/host/libraries/wire/wire.h"

namespace fabscope::client {

/// The stacks of one thread's calls. To unwind takes longer than most calls do, so a stack that has
/// been seen is recognised by its return addresses still lying in the same places.
class Stacks {
 public:
  /// Of the call that is being made. The host has to be told it.
  [[nodiscard]] wire::Origin origin(bool with_state);
  /// Its number, if the host has been told it before.
  [[nodiscard]] std::optional<std::uint64_t> known();

 private:
  struct Seen {
    std::uint64_t number = 0;
    std::vector<std::pair<const std::uintptr_t*, std::uintptr_t>> returns;
  };

  /// `frames` is only filled in if the stack had to be unwound.
  wire::Origin find(bool must_unwind, std::vector<std::uintptr_t>& frames);

  std::unordered_multimap<const void*, Seen> seen_;  ///< By the innermost frame's address.
  std::unordered_set<std::uint64_t> told_;
};

}  // namespace fabscope::client
