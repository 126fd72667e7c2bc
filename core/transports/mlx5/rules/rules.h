#pragma once

#include "core/rules/judge.h"

namespace fabscope::mlx5 {

/// The send and receive queues, the backlog and their buffers.
RuleSet work_queue_rules();
/// The completion queue and what the device writes into it.
RuleSet completion_rules();
/// The states of a connection and its queue pair, and the calls on it.
RuleSet connection_rules();

}  // namespace fabscope::mlx5
