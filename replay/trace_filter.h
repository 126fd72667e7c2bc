#pragma once

#include "core/scenario/registry.h"
#include "replay/trace_file.h"

namespace fabscope {

/// Also knows the fields and transports that only this trace has, as a user's own events do. It is
/// read for them only if the text needs it. Throws InputError, as Filter::parse_option does.
[[nodiscard]] Filter parse_filter_for(StoredTrace& trace, std::string_view text,
                                      const Registry& registry);

}  // namespace fabscope
