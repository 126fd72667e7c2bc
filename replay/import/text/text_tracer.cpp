#include "replay/import/text/text_tracer.h"

namespace fabscope {

Seq TextTracer::next_seq() const {
  Event next;
  stamp({}, next);
  return next.seq;
}

void TextTracer::locate(const std::string& file, std::uint64_t line) {
  if (std::exchange(has_left_text_, false) || files_.empty() || files_.rbegin()->second != file)
    files_[next_seq()] = file;
  lines_.add(next_seq(), line);
}

void TextTracer::leave_text() {
  if (!std::exchange(has_left_text_, true)) lines_.add(next_seq(), 0);
}

void TextTracer::note_unordered(Seq first, LineTable::Doubt doubt) {
  if (first < next_seq()) lines_.add_unordered(first, next_seq(), doubt);
}

void TextTracer::note_places(Metadata& metadata) const {
  for (const auto& [seq, file] : files_) metadata.sources[seq] = file;
  metadata.source_lines = lines_.text();
}

}  // namespace fabscope
