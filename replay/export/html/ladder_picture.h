#pragma once

#include "replay/export/html/page.h"
#include "replay/survey/examination.h"

namespace fabscope::html {

/// A section with the messages around the event, or nothing if there are none. Of a connection's
/// packet it shows only that connection.
void add_ladder(Page& page, const Examination& examined, Seq seq, const Registry& registry);

}  // namespace fabscope::html
