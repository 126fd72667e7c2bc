#include "replay/trace_file.h"

#include <fmt/core.h>

#include "replay/import/import.h"
#include "replay/store/capture_reader.h"

namespace fabscope {

TraceFile read_trace_file(const std::filesystem::path& path, EventSink& sink) {
  const FileKind kind = file_kind(path);
  if (kind == FileKind::text)
    throw InputError(
        fmt::format("{}: this is text, not a Fabscope capture or a pcap or pcapng file; "
                    "if it is a scenario, record it with 'fabscope run'",
                    path.string()));
  TraceFile file;
  if (kind == FileKind::packets) {
    file.warnings = import_packets({&path, 1}, sink, file.metadata).warnings;
    file.complete = file.warnings.empty();
    return file;
  }
  CaptureReader reader(path);
  reader.read(sink);
  reader.require_events();
  file = {reader.metadata(), true, reader.condition() == CaptureReader::Condition::whole};
  if (!file.complete) file.warnings.push_back(reader.warning());
  return file;
}

}  // namespace fabscope
