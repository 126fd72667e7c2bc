#include "replay/survey/sample_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <ranges>

#include "core/base/input_error.h"

namespace fabscope {
namespace {

constexpr std::size_t chunk_bytes = SampleLog::chunk_size * sizeof(Sample);

[[noreturn]] void refuse_sample_file() {
  throw InputError("cannot keep the survey of the trace in {}: {}",
                   std::filesystem::temp_directory_path().string(),
                   std::generic_category().message(errno));
}

template <class Samples>
auto* sample_at(Samples& samples, Seq seq) {
  const auto found = std::ranges::lower_bound(samples, seq, {}, &Sample::seq);
  return found == samples.end() || found->seq != seq ? nullptr : &*found;
}

}  // namespace

SampleLog::~SampleLog() {
  if (file_ >= 0) close(file_);
}

void SampleLog::write(std::size_t chunk, std::span<const Sample> samples) {
  if (file_ < 0) {
    // The file outlives its folder, so nothing is left behind however the process ends.
    const TemporaryFolder folder;
    file_ = open((folder.path() / "samples").c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  }
  if (file_ < 0 || lseek(file_, static_cast<off_t>(chunk * chunk_bytes), SEEK_SET) < 0 ||
      !write_all(file_, {reinterpret_cast<const std::uint8_t*>(samples.data()), chunk_bytes}))
    refuse_sample_file();
}

void SampleLog::add(const Sample& sample) {
  if (last_chunk_.size() == chunk_size) {
    write(chunks_.size() - 1, last_chunk_);
    last_chunk_.clear();
  }
  if (last_chunk_.empty()) chunks_.push_back({.first = sample.seq, .packet_before = last_packet_});
  last_chunk_.push_back(sample);
  Chunk& chunk = chunks_.back();
  chunk.earliest = std::min(chunk.earliest, sample.time);
  chunk.latest = std::max(chunk.latest, sample.time);
  if (sample.wire_size != 0) last_packet_ = sample.time;
}

void SampleLog::set_latency(Seq answer, Time latency) {
  const std::size_t chunk = chunk_of(answer);
  const bool is_stored = chunk + 1 < chunks_.size();
  std::vector<Sample> stored;
  if (is_stored) static_cast<void>(read(chunk, stored));
  if (Sample* sample = sample_at(is_stored ? stored : last_chunk_, answer))
    sample->amount = latency.count();
  if (is_stored) write(chunk, stored);
}

std::size_t SampleLog::chunk_of(Seq seq) const {
  const auto after = std::ranges::upper_bound(chunks_, seq, {}, &Chunk::first);
  return static_cast<std::size_t>(std::max<std::ptrdiff_t>(after - chunks_.begin() - 1, 0));
}

std::span<const Sample> SampleLog::read(std::size_t chunk, std::vector<Sample>& buffer) const {
  if (chunk + 1 >= chunks_.size()) return last_chunk_;
  buffer.resize(chunk_size);
  if (std::cmp_not_equal(
          pread(file_, buffer.data(), chunk_bytes, static_cast<off_t>(chunk * chunk_bytes)),
          chunk_bytes))
    refuse_sample_file();
  return buffer;
}

const Sample* SampleCursor::find(Seq seq) {
  if (log_->chunks().empty()) return nullptr;
  if (const std::size_t chunk = log_->chunk_of(seq); chunk_ != chunk) {
    const std::span<const Sample> read = log_->read(chunk, samples_);
    if (read.data() != samples_.data()) samples_.assign(read.begin(), read.end());
    chunk_ = chunk;
  }
  return sample_at(samples_, seq);
}

std::optional<Time> SampleCursor::packet_before(const Sample& found) const {
  for (const Sample& sample : std::views::reverse(std::span(samples_.data(), &found)))
    if (sample.wire_size != 0) return sample.time;
  return log_->chunks()[log_->chunk_of(found.seq)].packet_before;
}

}  // namespace fabscope
