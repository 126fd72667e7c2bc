#pragma once

#include <optional>

#include "core/trace/event.h"
#include "replay/import/input_stream.h"

namespace fabscope {

/// Reads pcap and pcapng in either byte order. libpcap cannot serve here: it refuses a pcapng whose
/// interfaces differ, which is what mergecap writes.
class PacketFile {
 public:
  struct Record {
    std::uint64_t frame = 0;  ///< From 1, as Wireshark counts.
    Time time{};              ///< Since 1970.
    std::uint32_t link_type = 0;
    std::uint64_t wire_length = 0;
    ByteView bytes;  ///< Valid until the next call.
  };

  [[nodiscard]] static bool recognises(ByteView head);

  explicit PacketFile(InputStream& input);

  /// Nothing at the end of the file, or where the rest cannot be read.
  std::optional<Record> next();
  /// Why reading stopped early, or nothing.
  [[nodiscard]] const std::string& problem() const { return problem_; }
  /// When the capture was stopped, if a pcapng has said so.
  [[nodiscard]] std::optional<Time> stop_time() const { return stop_time_; }

 private:
  struct Interface {
    std::uint32_t link_type = 0;
    std::uint64_t ticks_per_second = 1'000'000;
    std::uint64_t offset_seconds = 0;
    std::uint64_t snap_length = 0;

    [[nodiscard]] Time time_of(std::uint64_t ticks) const;
  };

  bool fill(std::size_t size, bool may_end = false);
  bool give_up(std::string_view cause);
  [[nodiscard]] std::uint64_t number(std::size_t offset, std::size_t size) const;
  [[nodiscard]] std::uint32_t word(std::size_t offset) const;
  [[nodiscard]] std::uint64_t ticks_at(std::size_t offset) const;
  /// The offset of the value of the block's option with that code and size.
  [[nodiscard]] std::optional<std::size_t> option(std::size_t first, std::uint64_t code,
                                                  std::size_t size) const;
  std::optional<Record> next_classic();
  std::optional<Record> next_block();
  bool read_block();
  bool add_interface();
  void note_statistics();
  std::optional<Record> packet_in_block(std::uint64_t type);

  InputStream* input_;
  ByteView unit_;  ///< The header, record or block in hand.
  bool blocks_ = false;
  bool big_endian_ = false;
  std::vector<Interface> interfaces_;
  std::uint64_t frame_count_ = 0;
  Time latest_{};
  std::optional<Time> stop_time_;
  std::string problem_;
};

}  // namespace fabscope
