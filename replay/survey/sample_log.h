#pragma once

#include <memory>
#include <vector>

#include "core/trace/event.h"
#include "replay/io/output_file.h"

namespace fabscope {

/// What graphs need of one packet or one move of a ring, or the time of another event that has a
/// finding.
struct Sample {
  enum class Type : std::uint8_t { other_packet, request, resent, answer, nak, ring, finding };

  static constexpr std::uint32_t no_track = UINT32_MAX;
  static constexpr std::int64_t no_latency = -1;

  Seq seq = Seq::none;
  Time time{};
  /// A request's payload, an answer's latency in ns, or by how many slots a ring has filled.
  std::int64_t amount = 0;
  std::uint32_t track = no_track;  ///< In `Survey::tracks`.
  std::uint32_t number = 0;        ///< Its PSN.
  /// Of the whole frame. It is 0 where a simulated packet arrives, since it was counted as it left.
  std::uint32_t wire_size = 0;
  Type type = Type::other_packet;
  bool is_requesters_end = false;
  std::uint16_t padding = 0;  ///< So that no byte of the file is undefined.
};

/// Samples in the order of their events. All but the latest are in a temporary file, so that memory
/// does not grow with the trace. Once it is complete, any thread may read it.
class SampleLog : Immovable {
 public:
  static constexpr std::size_t chunk_size = 8192;

  struct Chunk {
    Seq first = Seq::none;
    Time earliest = max_time;
    Time latest = -max_time;
    std::optional<Time> packet_before;  ///< The time of the last packet in the chunks before it.
  };

  ~SampleLog() override;

  /// Throws InputError if the disk is full.
  void add(const Sample& sample);
  void set_latency(Seq answer, Time latency);

  [[nodiscard]] Seq last() const {
    return last_chunk_.empty() ? Seq::none : last_chunk_.back().seq;
  }
  [[nodiscard]] std::span<const Chunk> chunks() const { return chunks_; }
  /// The chunk that would hold that event's sample.
  [[nodiscard]] std::size_t chunk_of(Seq seq) const;
  /// The result lies in `buffer`, or in the log.
  [[nodiscard]] std::span<const Sample> read(std::size_t chunk, std::vector<Sample>& buffer) const;

 private:
  void write(std::size_t chunk, std::span<const Sample> samples);

  std::vector<Chunk> chunks_;
  std::vector<Sample> last_chunk_;
  std::optional<Time> last_packet_;
  int file_ = -1;
};

/// Finds samples by their events, fastest in order.
class SampleCursor {
 public:
  explicit SampleCursor(const SampleLog& log) : log_(&log) {}

  /// Null if the event has none. It lasts until the next call.
  [[nodiscard]] const Sample* find(Seq seq);
  /// The time of the packet before the sample that was found last.
  [[nodiscard]] std::optional<Time> packet_before(const Sample& found) const;

 private:
  const SampleLog* log_;
  std::optional<std::size_t> chunk_;
  std::vector<Sample> samples_;
};

}  // namespace fabscope
