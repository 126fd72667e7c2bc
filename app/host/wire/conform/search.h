#pragma once

#include "app/host/wire/conform/tester.h"

namespace fabscope::conform {

struct Search {
  std::uint64_t passed_count = 0;
  std::uint64_t skipped_count = 0;  ///< The stack or its connection does not support them.
  std::uint64_t packet_count = 0;
  /// The first that failed, made as small as still fails; or the one that had no answer.
  std::optional<Attempt> stop;
};

/// Tries that many trials of random work and faults, which a correct stack all gets through.
[[nodiscard]] Search explore(Tester& tester, std::span<const Role> roles, std::uint64_t count,
                             std::uint64_t seed);

}  // namespace fabscope::conform
