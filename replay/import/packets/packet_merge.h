#pragma once

#include "replay/import/packets/packet_file.h"

namespace fabscope {

/// Gives the packets of several files in time order, and those of each file in its own order. A
/// file is open only while its time lasts.
class PacketMerge {
 public:
  struct File {
    InputStream* input = nullptr;
    std::size_t index = 0;  ///< Among the inputs.
    Time start{};
    Time next_time{};  ///< That of `record`.
    std::optional<PacketFile> reader;
    std::optional<PacketFile::Record> record;
  };

  explicit PacketMerge(std::span<InputStream> inputs);

  /// The file whose `record` comes next, or null.
  const File* next();
  /// The time of the first packet.
  [[nodiscard]] Time start() const { return files_.empty() ? Time() : files_[0].start; }
  /// Whether another file has begun and not ended.
  [[nodiscard]] bool overlapping() const { return !open_.empty(); }
  /// The latest time at which a file that has ended says that it was stopped.
  [[nodiscard]] Time stop_time() const { return stop_time_; }
  /// Why that input was not read to its end, or nothing.
  [[nodiscard]] const std::string& problem(std::size_t index) const { return problems_[index]; }

 private:
  /// Reads a file's next record. Returns false, and closes it, if there is none.
  bool advance(File& file);
  void queue(File& file);

  std::vector<File> files_;  ///< By their start.
  std::vector<std::string> problems_;
  std::size_t begun_count_ = 0;
  std::vector<File*> open_;  ///< A heap, without `current_`.
  File* current_ = nullptr;
  Time stop_time_{};
};

}  // namespace fabscope
