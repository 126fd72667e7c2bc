#pragma once

#include <optional>

#include "core/trace/event.h"
#include "replay/io/input_stream.h"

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
    ByteView bytes;               ///< Valid until the next call.
    std::uint64_t interface = 0;  ///< Counted on through the file's sections.
  };
  /// What has been learnt of the file so far.
  struct Summary {
    std::uint64_t frame_count = 0;
    /// How many packets a pcapng says that the capture missed.
    std::uint64_t dropped_count = 0;
    /// The first frame that is older than an earlier one of another interface, or 0.
    std::uint64_t unordered_frame = 0;
    Time stop_time{};     ///< When the capture was stopped, if a pcapng says so.
    std::string problem;  ///< Why reading stopped early, or nothing.
  };

  [[nodiscard]] static bool is_pcapng(InputStream& input);
  /// Whether a pcapng describes more than one interface before its first packet. It only peeks.
  [[nodiscard]] static bool begins_with_several_interfaces(InputStream& input);

  explicit PacketFile(InputStream& input);

  /// Nothing at the end of the file, or where the rest cannot be read.
  std::optional<Record> next();
  [[nodiscard]] const Summary& summary() const { return summary_; }

 private:
  struct Interface {
    std::uint32_t link_type = 0;
    std::uint64_t ticks_per_second = 1'000'000;
    std::uint64_t offset_seconds = 0;
    std::uint64_t snap_length = 0;
    std::uint64_t dropped_count = 0;  ///< As its latest statistics say.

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
  /// The value of a counter among the block's options, or 0.
  [[nodiscard]] std::uint64_t counter(std::size_t first, std::uint64_t code) const;
  [[nodiscard]] bool looks_like_packet_block() const;
  void note_order(std::uint64_t interface);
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
  std::uint64_t earlier_interface_count_ = 0;  ///< In the sections before this one.
  Time latest_{};
  Time newest_{};
  std::uint64_t newest_interface_ = 0;
  // Packets and statistics may both tell of the same drops.
  std::uint64_t dropped_by_packets_ = 0;
  std::uint64_t dropped_by_statistics_ = 0;
  Summary summary_;
};

}  // namespace fabscope
