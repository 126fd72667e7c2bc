#include "replay/import/pcap_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/trace/input_error.h"

namespace fabscope {
namespace {

constexpr std::uint64_t microsecond_magic = 0xa1b2c3d4;
constexpr std::uint64_t nanosecond_magic = 0xa1b23c4d;
constexpr std::uint64_t section_block = 0x0a0d0d0a;
constexpr std::uint64_t byte_order_magic = 0x1a2b3c4d;
constexpr std::uint64_t interface_block = 1;
constexpr std::uint64_t old_packet_block = 2;
constexpr std::uint64_t simple_packet_block = 3;
constexpr std::uint64_t packet_block = 6;
constexpr std::size_t max_packet_size = std::size_t{1} << 20U;
constexpr std::size_t max_block_size = std::size_t{16} << 20U;
constexpr std::uint64_t ns_per_second = 1'000'000'000;

bool is_classic_magic(std::uint64_t magic) {
  return magic == microsecond_magic || magic == nanosecond_magic;
}

}  // namespace

bool PcapReader::recognises(ByteView head) {
  if (head.size() < 4) return false;
  const std::uint64_t magic = read_big_endian(head.first(4));
  return magic == section_block || is_classic_magic(magic) ||
         is_classic_magic(read_little_endian(head.first(4)));
}

PcapReader::PcapReader(const std::filesystem::path& path) : file_(path, std::ios::binary) {
  constexpr std::size_t classic_header_size = 24;
  const bool known = fill(4) && recognises(buffer_);
  blocks_ = known && read_big_endian(buffer_) == section_block;
  big_endian_ = known && is_classic_magic(read_big_endian(buffer_));
  if (!known || !(blocks_ ? read_block() : fill(classic_header_size)))
    throw InputError(
        fmt::format("{}: the file's pcap header is cut short or damaged", path.string()));
  if (!blocks_)
    interfaces_.push_back({static_cast<std::uint32_t>(number(20, 4) & 0xffffU),
                           number(0, 4) == nanosecond_magic ? ns_per_second : 1'000'000});
}

/// Reads on until the buffer has `size` bytes.
bool PcapReader::fill(std::size_t size, bool may_end) {
  const std::size_t had = buffer_.size();
  if (size <= had) return true;
  buffer_.resize(size);
  if (file_.read(reinterpret_cast<char*>(&buffer_[had]), static_cast<std::streamsize>(size - had)))
    return true;
  return may_end && file_.gcount() == 0 && !file_.bad() ? false : give_up("is cut short");
}

bool PcapReader::give_up(std::string_view cause) {
  problem_ = fmt::format("the file {} after packet {}", cause, frame_count_);
  return false;
}

std::uint64_t PcapReader::number(std::size_t offset, std::size_t size) const {
  const ByteView bytes = ByteView(buffer_).subspan(offset, size);
  return big_endian_ ? read_big_endian(bytes) : read_little_endian(bytes);
}

std::optional<PcapReader::Record> PcapReader::next() {
  if (!problem_.empty()) return std::nullopt;
  return blocks_ ? next_block() : next_classic();
}

PcapReader::Record PcapReader::record(const Interface& interface, std::uint64_t ticks,
                                      std::uint64_t wire_length, ByteView bytes) {
  const std::uint64_t rate = interface.ticks_per_second;
  const auto fraction =
      static_cast<std::uint64_t>(static_cast<long double>(ticks % rate) * ns_per_second / rate);
  const std::uint64_t seconds = std::min<std::uint64_t>(ticks / rate + interface.offset_seconds,
                                                        max_time.count() / ns_per_second - 1);
  return {++frame_count_, Time(seconds * ns_per_second + fraction), interface.link_type,
          std::max<std::uint64_t>(wire_length, bytes.size()), bytes};
}

std::optional<PcapReader::Record> PcapReader::next_classic() {
  constexpr std::size_t header_size = 16;
  buffer_.clear();
  if (!fill(header_size, true)) return std::nullopt;
  const std::size_t size = number(8, 4);
  if (!(size <= max_packet_size ? fill(header_size + size) : give_up("is damaged")))
    return std::nullopt;
  const Interface& interface = interfaces_[0];
  return record(interface, number(0, 4) * interface.ticks_per_second + number(4, 4), number(12, 4),
                ByteView(buffer_).subspan(header_size));
}

/// Reads the rest of the block whose type is in the buffer.
bool PcapReader::read_block() {
  constexpr std::size_t smallest_block = 12;
  if (!fill(smallest_block)) return false;
  if (number(0, 4) == section_block) {
    big_endian_ = read_big_endian(ByteView(buffer_).subspan(8, 4)) == byte_order_magic;
    if (number(8, 4) != byte_order_magic) return give_up("is damaged");
    interfaces_.clear();
  }
  const std::size_t size = number(4, 4);
  if (size < smallest_block || size % 4 != 0 || size > max_block_size) return give_up("is damaged");
  return fill(size) && (number(size - 4, 4) == size || give_up("is damaged"));
}

std::optional<PcapReader::Record> PcapReader::next_block() {
  while (true) {
    buffer_.clear();
    if (!fill(4, true) || !read_block()) return std::nullopt;
    const std::uint64_t type = number(0, 4);
    if (type == interface_block) add_interface();
    if (type == packet_block || type == old_packet_block || type == simple_packet_block)
      return packet_in_block(type);
  }
}

void PcapReader::add_interface() {
  constexpr std::uint64_t resolution_option = 9;
  constexpr std::uint64_t offset_option = 14;
  Interface& interface =
      interfaces_.emplace_back(Interface{static_cast<std::uint32_t>(number(8, 2))});
  const std::size_t end = buffer_.size() - 4;
  for (std::size_t at = 16; at + 4 <= end; at += 4 + (number(at + 2, 2) + 3) / 4 * 4) {
    const std::uint64_t code = number(at, 2);
    const std::size_t size = number(at + 2, 2);
    if (at + 4 + size > end) break;
    if (code == offset_option && size == 8) interface.offset_seconds = number(at + 4, 8);
    if (code != resolution_option || size != 1) continue;
    // A negative power of 10 or, with the top bit set, of 2.
    const unsigned resolution = buffer_[at + 4];
    const std::uint64_t base = (resolution & 0x80U) != 0 ? 2 : 10;
    interface.ticks_per_second = 1;
    for (unsigned power = resolution & 0x7fU;
         power > 0 && interface.ticks_per_second <= UINT64_MAX / base; --power)
      interface.ticks_per_second *= base;
  }
}

std::optional<PcapReader::Record> PcapReader::packet_in_block(std::uint64_t type) {
  const bool simple = type == simple_packet_block;
  const std::size_t header_size = simple ? 12 : 28;
  if (buffer_.size() >= header_size + 4) {
    const std::size_t room = buffer_.size() - header_size - 4;
    const std::uint64_t wire_length = number(header_size - 4, 4);
    const std::size_t size = simple ? std::min<std::size_t>(room, wire_length) : number(20, 4);
    const std::size_t interface = simple ? 0 : number(8, type == packet_block ? 4 : 2);
    if (size <= std::min(room, max_packet_size) && interface < interfaces_.size())
      return record(interfaces_[interface], simple ? 0 : number(12, 4) << 32U | number(16, 4),
                    wire_length, ByteView(buffer_).subspan(header_size, size));
  }
  give_up("is damaged");
  return std::nullopt;
}

}  // namespace fabscope
