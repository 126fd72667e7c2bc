#include "replay/store/capture_writer.h"

#include <fmt/format.h>

#include "replay/store/snapshot.h"

namespace fabscope {
namespace {

constexpr std::size_t max_batch_payload = std::size_t{4} << 20U;
/// A large state is saved less often, so that it adds no more than this to the work on an event.
constexpr std::uint64_t snapshot_bytes_an_event = 8;

}  // namespace

CaptureWriter::CaptureWriter(const std::filesystem::path& path, Overwrite overwrite,
                             Metadata initial, Layouts layouts)
    : metadata(std::move(initial)), file_(path, overwrite, metadata, layouts) {}

void CaptureWriter::on_event(const Event& event, const State& state) {
  CaptureChunk& chunk = *open_;
  BatchBuilder& batch = chunk.batch;
  if (batch.event_count() == 0) chunk.start = event.time;
  chunk.end = event.time;
  chunk.kinds |= 1U << raw(event.kind());
  const std::uint32_t type = batch.add(event);
  if (type == forms_.size()) forms_.push_back(digest_.form_of(event));
  digest_.add(event, forms_[type]);
  if (batch.event_count() < batch_limit_ && batch.payload().size() < max_batch_payload) return;
  if (batch_limit_ < full_batch_events) {
    batch_limit_ *= 2;
    flush(&state);
    return;
  }
  close_chunk(&state);
  auto next = storing_.is_full() ? storing_.take_oldest() : std::make_unique<CaptureChunk>();
  storing_.start(std::exchange(open_, std::move(next)),
                 [this](const CaptureChunk& closed) { file_.store(closed); });
  reopen();
}

void CaptureWriter::on_finding(const Finding& finding) {
  open_->findings.push_back(finding);
  fired_rules_.insert(finding.rule);
}

std::string CaptureWriter::verdict_text(const Verdict& verdict) const {
  return fmt::format("{}{}{}", name_of(verdict.answer()), fired_rules_.empty() ? "" : " with ",
                     fmt::join(fired_rules_, ", "));
}

void CaptureWriter::finish(const Verdict& verdict) {
  metadata.complete = true;
  metadata.event_count = digest_.event_count();
  metadata.digest = digest_.text();
  metadata.verdict = verdict_text(verdict);
  metadata.reasons = {{}, verdict.unmet, verdict.examined, verdict.unexamined};
  flush();
}

void CaptureWriter::flush(const State* state) {
  storing_.finish();
  close_chunk(state);
  file_.store(*open_);
  reopen();
}

void CaptureWriter::close_chunk(const State* state) {
  CaptureChunk& chunk = *open_;
  chunk.rows = metadata.to_rows();
  chunk.is_last = metadata.complete;
  chunk.last_seq = Seq{digest_.event_count()};
  if (state != nullptr && digest_.event_count() >= next_snapshot_) {
    chunk.snapshot = encode_snapshot(*state);
    next_snapshot_ = digest_.event_count() +
                     std::max(snapshot_interval, chunk.snapshot.size() / snapshot_bytes_an_event);
  }
}

void CaptureWriter::reopen() {
  CaptureChunk& chunk = *open_;
  // Choices are stored only with events, so they wait for the next.
  if (chunk.batch.event_count() != 0) chunk.batch.clear();
  chunk.kinds = 0;
  chunk.findings.clear();
  chunk.snapshot.clear();
  forms_.clear();
}

}  // namespace fabscope
