#pragma once

// What a search may do to one call of a program.

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace fabscope {

/// Captures store these numbers, so a new one goes last.
enum class Perturbation : std::uint8_t {
  none,
  // The interface allows these, so a correct program has to bear them.
  slow_call,        ///< Other threads go first.
  slow_return,      ///< They go on before it returns.
  late_transfer,    ///< Its work, and what must follow that, has yet to begin.
  late_watched,     ///< The same, and whoever uses its destination meanwhile is caught.
  last_piece_only,  ///< Only the end of its data has landed.
  late_datagram,    ///< Later ones overtake it.
  late_completion,  ///< Its work is done, but the program is not yet told.
  // These are faults.
  lost_request,
  lost_answer,
  not_ready,
  link_down,
  death,
  no_memory
};

inline constexpr auto perturbation_names = std::to_array<std::string_view>(
    {"none", "slow-call", "slow-return", "late-transfer", "late-watched", "last-piece-only",
     "late-datagram", "late-completion", "lost-request", "lost-answer", "not-ready", "link-down",
     "death", "no-memory"});

/// What a device can do to a call, besides being slow.
struct Leeway {
  std::string_view work;  ///< What the call starts, such as "READ".
  std::vector<Perturbation> choices;
};

}  // namespace fabscope
