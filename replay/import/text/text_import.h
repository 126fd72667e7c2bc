#pragma once

#include "replay/import/text/log_coverage.h"
#include "replay/import/text/log_timeline.h"

namespace fabscope {

/// Emits what logs and JSON Lines hold, as one trace. Its steps throw InputError for a mistake in
/// an event given as JSON, or beyond a limit.
class TextImport {
 public:
  /// When to emit the events that are given as JSON. They have no date, and are too many to keep.
  enum class Events : bool { at_once, deferred };

  TextImport(std::span<InputStream> inputs, LogTracer& tracer, ImportReport& report)
      : inputs_(inputs), tracer_(tracer), report_(report) {}

  void read(Events events);
  /// `packet_date` is that of the packets that are given beside the texts.
  LogTimeline& put_in_order(std::optional<Time> packet_date);
  /// Emits what is left, and fills in the report.
  void finish(Metadata& metadata);

 private:
  /// Gives the number of its events.
  std::uint64_t read_file(std::uint32_t file, LogTracer& tracer);
  void emit_events(InputStream& input);
  void drop_echoes();
  void note_unjudged();
  void warn_of_zones(bool has_packets);

  std::span<InputStream> inputs_;
  LogTracer& tracer_;
  ImportReport& report_;
  std::array<std::unique_ptr<LogFormat>, 4> formats_{nvp2p_probe_format(), nccl_error_format(),
                                                     scif_trace_format(), mlx5_dump_format()};
  LogIndex index_;
  std::vector<LogSummary> files_;
  std::vector<std::uint32_t> deferred_files_;
  std::optional<LogTimeline> timeline_;
  bool has_year_ = false;
};

/// All of that at once.
ImportReport import_text(std::span<InputStream> inputs, LogTracer& tracer, Metadata& metadata);

}  // namespace fabscope
