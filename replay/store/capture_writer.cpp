#include "replay/store/capture_writer.h"

#include "replay/store/snapshot.h"

namespace fabscope {
namespace {

constexpr std::size_t max_batch_payload = std::size_t{4} << 20U;
constexpr std::uint64_t snapshot_interval = 65'536;
/// A large state is saved less often, so that it adds no more than this to the work on an event.
constexpr std::uint64_t snapshot_bytes_an_event = 8;

}  // namespace

CaptureWriter::CaptureWriter(const std::filesystem::path& path, Overwrite overwrite,
                             Metadata initial, Layouts layouts)
    : metadata(std::move(initial)), file_(path, overwrite, metadata, layouts) {}

void CaptureWriter::on_event(const Event& event, const State& state) {
  BatchBuilder& batch = open_.batch;
  if (batch.event_count() == 0) open_.start = event.time;
  open_.end = event.time;
  open_.kinds |= 1U << raw(event.kind());
  batch.add(event);
  digest_.add(event);
  if (batch.event_count() < batch_limit_ && batch.payload().size() < max_batch_payload) return;
  if (batch_limit_ < full_batch_events) {
    batch_limit_ *= 2;
    flush(&state);
    return;
  }
  close_instalment(&state);
  storer_.start([this] { file_.store(closed_); });
}

void CaptureWriter::finish(std::string verdict) {
  metadata.complete = true;
  metadata.event_count = digest_.event_count();
  metadata.digest = digest_.text();
  metadata.verdict = std::move(verdict);
  flush();
}

void CaptureWriter::flush(const State* state) {
  close_instalment(state);
  file_.store(closed_);
}

void CaptureWriter::close_instalment(const State* state) {
  open_.rows = metadata.to_rows();
  open_.is_last = metadata.complete;
  open_.last_seq = Seq{digest_.event_count()};
  if (state != nullptr && digest_.event_count() >= std::max(next_snapshot_, snapshot_interval)) {
    open_.snapshot = encode_snapshot(*state);
    next_snapshot_ = digest_.event_count() +
                     std::max(snapshot_interval, open_.snapshot.size() / snapshot_bytes_an_event);
  }
  storer_.wait();
  std::swap(open_, closed_);
  // Choices are stored only with events, so they wait for the next.
  if (closed_.batch.event_count() == 0)
    open_.batch = closed_.batch;
  else
    open_.batch.clear();
  open_.kinds = 0;
  open_.findings.clear();
  open_.snapshot.clear();
}

}  // namespace fabscope
