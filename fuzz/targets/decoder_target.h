#pragma once

#include "core/scenario/registry.h"
#include "fuzz/targets/target.h"

namespace fabscope {

/// Its input is one message. If the layout has flavours, a byte that picks one comes first.
[[nodiscard]] std::unique_ptr<Target> make_decoder_target(const Registry& registry,
                                                          std::string name,
                                                          std::string_view layout);

/// Its input goes to the target's `check`.
[[nodiscard]] std::unique_ptr<Target> make_check_target(const FuzzTarget& target);

}  // namespace fabscope
