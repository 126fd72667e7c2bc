#pragma once

#include <filesystem>
#include <fstream>
#include <optional>

#include "core/trace/event.h"

namespace fabscope {

/// Reads pcap and pcapng in either byte order. libpcap cannot serve here: it refuses a pcapng whose
/// interfaces differ, which is what mergecap writes.
class PcapReader {
 public:
  struct Record {
    std::uint64_t frame = 0;  ///< From 1, as Wireshark counts.
    Time time{};              ///< Since 1970.
    std::uint32_t link_type = 0;
    std::uint64_t wire_length = 0;
    ByteView bytes;  ///< Valid until the next call.
  };

  [[nodiscard]] static bool recognises(ByteView head);

  /// Throws InputError if not even the file's header can be read.
  explicit PcapReader(const std::filesystem::path& path);

  /// Nothing at the end of the file, or where the rest cannot be read.
  std::optional<Record> next();
  /// Why reading stopped early, or nothing.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  struct Interface {
    std::uint32_t link_type = 0;
    std::uint64_t ticks_per_second = 1'000'000;
    std::uint64_t offset_seconds = 0;
  };

  bool fill(std::size_t size, bool may_end = false);
  bool give_up(std::string_view cause);
  [[nodiscard]] std::uint64_t number(std::size_t offset, std::size_t size) const;
  std::optional<Record> next_classic();
  std::optional<Record> next_block();
  bool read_block();
  void add_interface();
  std::optional<Record> packet_in_block(std::uint64_t type);
  Record record(const Interface& interface, std::uint64_t ticks, std::uint64_t wire_length,
                ByteView bytes);

  std::ifstream file_;
  Bytes buffer_;
  bool blocks_ = false;
  bool big_endian_ = false;
  std::vector<Interface> interfaces_;
  std::uint64_t frame_count_ = 0;
  std::string problem_;
};

}  // namespace fabscope
