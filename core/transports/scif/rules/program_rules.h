#pragma once

#include "core/rules/judge.h"

namespace fabscope::scif {

/// `written`, about an endpoint: a program's store to the source of one of its transfers, which it
/// has made before its first call that could tell it of that transfer's end.
namespace source_write {
inline constexpr std::string_view name = "source";
inline constexpr std::array shape{address_field, FieldSpec{"size"}};
enum : std::uint8_t { address, size };
}  // namespace source_write

/// On the misuse that only a hosted program can commit.
[[nodiscard]] RuleSet program_rules();

}  // namespace fabscope::scif
