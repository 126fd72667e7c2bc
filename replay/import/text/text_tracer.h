#pragma once

#include "core/logs/log_tracer.h"
#include "replay/import/line_table.h"
#include "replay/store/metadata.h"

namespace fabscope {

/// Remembers the file and line of each event that it makes.
class TextTracer : public LogTracer {
 public:
  using LogTracer::LogTracer;

  [[nodiscard]] Seq next_seq() const;

  /// Where the next events come from.
  void locate(const std::string& file, std::uint64_t line);
  /// The next events are not from text.
  void leave_text();
  /// For the events from `first` to the latest.
  void note_unordered(Seq first, LineTable::Doubt doubt);
  void note_places(Metadata& metadata) const;

 private:
  std::map<Seq, std::string> files_;
  bool has_left_text_ = false;
  LineTable lines_;
};

}  // namespace fabscope
