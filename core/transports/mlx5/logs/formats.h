#pragma once

#include "core/logs/log_format.h"
#include "core/transports/mlx5/wire/descriptors.h"
#include "core/transports/mlx5/wire/logged.h"

namespace fabscope::mlx5 {

/// A format whose records are errors, of which the first is likely to have caused the rest.
class ErrorFormat : public LogFormat {
 public:
  void emit_order_unknown(const LogEntry& entry, LogTracer& tracer) const override {
    tracer.emit(tracer.root().in(transport_name),
                LoggedEvent(Action::observed, logged::order_unknown)
                    .with(logged::line, entry.line)
                    .event());
  }
};

std::unique_ptr<LogFormat> nccl_error_format();
std::unique_ptr<LogFormat> kernel_dump_format();

}  // namespace fabscope::mlx5
