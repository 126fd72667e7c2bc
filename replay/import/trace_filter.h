#pragma once

#include "core/scenario/registry.h"
#include "replay/import/trace_file.h"

namespace fabscope {

/// Also knows the fields and transports that only this trace has, as a user's own events do. It is
/// read for them only if the text needs it. Throws InputError, as Filter::parse_option does.
[[nodiscard]] Filter parse_filter_for(StoredTrace& trace, std::string_view text,
                                      const Registry& registry);

/// Visits the events that match, in order, each with the state after it. It reads only the batches
/// that their indexes do not rule out. `for_filter` may add fields that the capture does not store.
void read_matching(CaptureReader& capture, const Filter& filter, Layouts layouts,
                   const std::function<void(const Event&, const State&)>& visit,
                   const std::function<const Event&(const Event&)>& for_filter = std::identity());

}  // namespace fabscope
