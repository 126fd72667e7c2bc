#pragma once

#include <filesystem>

#include "replay/store/metadata.h"

namespace fabscope {

/// What was learnt about a file by reading it to its end.
struct TraceFile {
  Metadata metadata;
  bool is_capture = false;
  bool complete = true;
  std::vector<std::string> warnings;
};

/// Emits the events of a capture, or of anything that can be imported. Throws InputError if not
/// one event can be read.
TraceFile read_trace_file(const std::filesystem::path& path, EventSink& sink);

}  // namespace fabscope
