#pragma once

// The probes of a real machine become the events that the simulated provider emits, and meet the
// same rules. These are what only such a trace has.

#include "core/rules/judge.h"

namespace fabscope::nvp2p::logged {

/// The name of the provider's object.
inline constexpr std::string_view provider = "nvidia.ko";
/// The state that it enters where the kernel lost events.
inline constexpr std::string_view events_lost = "events-lost";
inline constexpr FieldSpec lost_count{"lost"};
/// Takes the place of `table` in a call, where the trace does not show whose table that is.
inline constexpr FieldSpec unknown_table{"unknown_table", Format::address};
inline constexpr std::array shape{lost_count, unknown_table};

[[nodiscard]] RuleSet rules();

}  // namespace fabscope::nvp2p::logged
