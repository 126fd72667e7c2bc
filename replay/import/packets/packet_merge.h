#pragma once

#include <deque>
#include <queue>

#include "replay/import/packets/packet_file.h"
#include "replay/import/packets/points/tracks.h"

namespace fabscope {

/// Gives the packets of several files in time order, and those of each interface in its own order.
/// A file is open only while its time lasts.
///
/// dumpcap writes the packets of its interfaces in bursts, which can be any distance apart. Such a
/// file is read once for each interface, so that no packet has to wait in memory.
class PacketMerge {
 public:
  /// A file, or one interface of it.
  struct Lane {
    InputStream* input = nullptr;
    std::size_t index = 0;  ///< Among the inputs.
    std::optional<std::uint64_t> interface;
    Time start{};
    std::size_t rank = 0;  ///< Of its file, by when they start.
    std::optional<PacketFile> reader;
    std::optional<PacketFile::Record> record;
  };

  /// With `count_drops`, each `dropped_count` is known at once, though a file tells it at its end.
  /// The `tracks`, if there are any, give the packets their times.
  PacketMerge(std::span<InputStream> inputs, bool count_drops, const points::Tracks* tracks);

  /// The lane whose `record` comes next, or null.
  const Lane* next();
  /// The time of the first packet.
  [[nodiscard]] Time start() const { return lanes_.empty() ? Time() : lanes_[0].start; }
  /// Whether another lane has begun and not ended.
  [[nodiscard]] bool overlapping() const { return !open_.empty(); }
  /// Of each input that has ended. Its `unordered_frame` is 0 if its interfaces were merged.
  [[nodiscard]] std::span<const PacketFile::Summary> summaries() const { return summaries_; }

 private:
  /// Reads a file through, and gives its interfaces if they have to be merged.
  std::vector<std::uint64_t> survey(InputStream& input, std::size_t index);
  void add(Lane lane, bool waits);
  /// Reads a lane's next record. Returns false, and closes it, if there is none.
  bool advance(Lane& lane);
  void queue(Lane& lane);

  const points::Tracks* tracks_;
  std::deque<InputStream> reopened_;
  std::vector<Lane> lanes_;  ///< By their start.
  std::vector<PacketFile::Summary> summaries_;
  std::size_t begun_count_ = 0;
  /// Which of two lanes goes first: by time, then the file that began first, then by frame.
  using Turn = std::tuple<Time, std::size_t, std::uint64_t, Lane*>;
  std::priority_queue<Turn, std::vector<Turn>, std::greater<>> open_;  ///< Without `current_`.
  Lane* current_ = nullptr;
};

}  // namespace fabscope
