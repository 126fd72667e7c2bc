#pragma once

#include "replay/import/input_stream.h"
#include "replay/import/text/log_tracer.h"

namespace fabscope {

struct TextReport {
  std::uint64_t record_count = 0;  ///< Dumps, messages, probes and events.
  bool complete = true;            ///< No file was cut short or damaged.
  std::vector<std::string> warnings;
  std::vector<std::string> errors;  ///< For each file in which nothing is recognised.
};

/// Emits what logs and JSON Lines hold, as one trace. Throws InputError for a mistake in an event
/// given as JSON, or beyond a limit.
TextReport import_text(std::span<InputStream> inputs, LogTracer& tracer, Metadata& metadata);

/// The same for one file's bytes.
TextReport import_text(ByteView bytes, EventSink& sink);

}  // namespace fabscope
