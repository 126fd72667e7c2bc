#pragma once

#include "core/logs/log_format.h"

namespace fabscope::scif {

std::unique_ptr<LogFormat> message_trace_format();

}  // namespace fabscope::scif
