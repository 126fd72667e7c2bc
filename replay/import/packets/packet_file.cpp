#include "replay/import/packets/packet_file.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "replay/import/packets/pcap_format.h"

namespace fabscope {
namespace {

constexpr std::size_t largest_packet = std::size_t{1} << 20U;
constexpr std::size_t largest_block = std::size_t{16} << 20U;
constexpr std::size_t smallest_block = 12;
constexpr std::size_t packet_block_header_size = 28;
constexpr std::size_t most_interfaces = 65'536;
constexpr std::uint64_t nanosecond_rate = 1'000'000'000;

bool is_packet_block(std::uint64_t type) {
  return type == pcap::block::packet || type == pcap::block::old_packet ||
         type == pcap::block::simple_packet;
}

}  // namespace

bool PacketFile::is_pcapng(InputStream& input) {
  return read_big_endian(input.peek(4)) == pcap::block::section;
}

bool PacketFile::begins_with_several_interfaces(InputStream& input) {
  if (!is_pcapng(input) || input.peek(smallest_block).size() < smallest_block) return false;
  const bool big_endian =
      read_big_endian(input.peek(smallest_block).last(4)) == pcap::byte_order_magic;
  const auto word_at = [&](std::size_t offset) -> std::uint64_t {
    const ByteView bytes = input.peek(offset + 4);
    if (bytes.size() < offset + 4) return 0;
    return big_endian ? read_big_endian(bytes.last(4)) : read_little_endian(bytes.last(4));
  };
  std::size_t count = 0;
  for (std::size_t at = 0; at < largest_block && !is_packet_block(word_at(at));
       at += word_at(at + 4)) {
    if (word_at(at) == pcap::block::interface && ++count == 2) return true;
    if (word_at(at + 4) < smallest_block) break;
  }
  return false;
}

PacketFile::PacketFile(InputStream& input) : input_(&input) {
  constexpr std::size_t classic_header_size = 24;
  const bool known = fill(4) && is_packet_file(unit_);
  blocks_ = known && read_big_endian(unit_) == pcap::block::section;
  big_endian_ = known && is_pcap_magic(read_big_endian(unit_));
  if (!known || !(blocks_ ? read_block() : fill(classic_header_size)))
    summary_.problem = "the file's pcap header is cut short or damaged";
  else if (!blocks_)
    interfaces_.push_back(
        {word(20) & 0xffffU, word(0) == pcap::nanosecond_magic ? nanosecond_rate : 1'000'000});
}

Time PacketFile::Interface::time_of(std::uint64_t ticks) const {
  constexpr std::uint64_t last_second = max_time.count() / nanosecond_rate - 1;
  const std::uint64_t part = ticks % ticks_per_second;
  const std::uint64_t fraction =
      ticks_per_second <= nanosecond_rate
          ? part * nanosecond_rate / ticks_per_second
          : static_cast<std::uint64_t>(static_cast<long double>(part) * nanosecond_rate /
                                       ticks_per_second);
  return Time(std::min(ticks / ticks_per_second + offset_seconds, last_second) * nanosecond_rate +
              fraction);
}

/// Makes the unit in hand `size` bytes long.
bool PacketFile::fill(std::size_t size, bool may_end) {
  unit_ = input_->peek(size);
  if (unit_.size() == size) return true;
  if (input_->problem().empty()) return may_end && unit_.empty() ? false : give_up("is cut short");
  summary_.problem = fmt::format("{} after packet {}", input_->problem(), summary_.frame_count);
  return false;
}

bool PacketFile::give_up(std::string_view cause) {
  summary_.problem = fmt::format("the file {} after packet {}", cause, summary_.frame_count);
  return false;
}

std::uint64_t PacketFile::number(std::size_t offset, std::size_t size) const {
  const ByteView bytes = unit_.subspan(offset, size);
  return big_endian_ ? read_big_endian(bytes) : read_little_endian(bytes);
}

std::uint32_t PacketFile::word(std::size_t offset) const {
  std::uint32_t value = 0;
  std::memcpy(&value, unit_.subspan(offset, sizeof value).data(), sizeof value);
  return big_endian_ == (std::endian::native == std::endian::big) ? value : std::byteswap(value);
}

std::uint64_t PacketFile::ticks_at(std::size_t offset) const {
  return std::uint64_t{word(offset)} << 32U | word(offset + 4);
}

std::optional<PacketFile::Record> PacketFile::next() {
  if (!summary_.problem.empty()) return std::nullopt;
  return blocks_ ? next_block() : next_classic();
}

std::optional<PacketFile::Record> PacketFile::next_classic() {
  constexpr std::size_t header_size = 16;
  input_->skip(unit_.size());
  if (!fill(header_size, true)) return std::nullopt;
  const std::size_t size = word(8);
  // Some writers count a link's header in only one of the two lengths. A size that is larger still
  // has swallowed the records that follow.
  constexpr std::size_t link_header_size = 32;
  const bool plausible =
      size <= largest_packet && (word(12) == 0 || size <= word(12) + link_header_size);
  if (!(plausible ? fill(header_size + size) : give_up("is damaged"))) return std::nullopt;
  const Interface& interface = interfaces_[0];
  const std::uint64_t tick = interface.ticks_per_second == nanosecond_rate ? 1 : 1000;
  return Record{++summary_.frame_count, Time(word(0) * nanosecond_rate + word(4) * tick),
                interface.link_type, std::max<std::uint64_t>(word(12), size),
                unit_.subspan(header_size)};
}

bool PacketFile::read_block() {
  if (!fill(smallest_block, true)) return false;
  if (word(0) == pcap::block::section) {
    big_endian_ = read_big_endian(unit_.subspan(8, 4)) == pcap::byte_order_magic;
    if (word(8) != pcap::byte_order_magic) return give_up("is damaged");
    earlier_interface_count_ += interfaces_.size();
    interfaces_.clear();
  }
  const std::size_t size = word(4);
  if (size < smallest_block || size % 4 != 0 || size > largest_block) return give_up("is damaged");
  return fill(size) && (word(size - 4) == size || give_up("is damaged"));
}

std::optional<PacketFile::Record> PacketFile::next_block() {
  while (true) {
    input_->skip(unit_.size());
    if (!read_block()) return std::nullopt;
    const std::uint32_t type = word(0);
    if (is_packet_block(type)) return packet_in_block(type);
    // No checksum covers the type, and a block of an unknown one is passed over.
    if (looks_like_packet_block()) {
      give_up("is damaged");
      return std::nullopt;
    }
    if (type == pcap::block::interface && !add_interface()) return std::nullopt;
    if (type == pcap::block::statistics) note_statistics();
  }
}

std::optional<std::size_t> PacketFile::option(std::size_t first, std::uint64_t code,
                                              std::size_t size) const {
  const std::size_t end = unit_.size() - 4;
  for (std::size_t at = first; at + 4 + size <= end; at += 4 + (number(at + 2, 2) + 3) / 4 * 4)
    if (number(at, 2) == code && number(at + 2, 2) == size) return at + 4;
  return std::nullopt;
}

std::uint64_t PacketFile::counter(std::size_t first, std::uint64_t code) const {
  const auto at = option(first, code, 8);
  // All ones stand for a count that is not known.
  return !at || number(*at, 8) == UINT64_MAX ? 0
                                             : std::min<std::uint64_t>(number(*at, 8), UINT32_MAX);
}

bool PacketFile::looks_like_packet_block() const {
  constexpr std::size_t smallest_frame = 20;
  constexpr std::size_t largest_frame = 262'144;
  if (unit_.size() < packet_block_header_size + 4 || word(8) >= interfaces_.size()) return false;
  const std::size_t size = word(20);
  return size >= smallest_frame && size <= unit_.size() - packet_block_header_size - 4 &&
         size <= word(24) && word(24) <= largest_frame;
}

void PacketFile::note_order(std::uint64_t interface) {
  if (latest_ >= newest_) {
    newest_ = latest_;
    newest_interface_ = interface;
  } else if (interface != newest_interface_ && summary_.unordered_frame == 0) {
    summary_.unordered_frame = summary_.frame_count + 1;
  }
}

bool PacketFile::add_interface() {
  constexpr std::size_t header_size = 16;
  if (unit_.size() < header_size + 4 || interfaces_.size() == most_interfaces)
    return give_up("is damaged");
  Interface interface{.link_type = static_cast<std::uint32_t>(number(8, 2)),
                      .snap_length = word(12)};
  if (const auto at = option(header_size, pcap::option::time_offset, 8))
    interface.offset_seconds = number(*at, 8);
  if (const auto at = option(header_size, pcap::option::resolution, 1)) {
    // A negative power of 10 or, with the top bit set, of 2.
    const unsigned resolution = unit_[*at];
    const std::uint64_t base = (resolution & 0x80U) != 0 ? 2 : 10;
    interface.ticks_per_second = 1;
    for (unsigned power = resolution & 0x7fU;
         power > 0 && interface.ticks_per_second <= UINT64_MAX / base; --power)
      interface.ticks_per_second *= base;
  }
  interfaces_.push_back(interface);
  return true;
}

void PacketFile::note_statistics() {
  constexpr std::size_t header_size = 20;
  if (unit_.size() < header_size + 4 || word(8) >= interfaces_.size()) return;
  Interface& interface = interfaces_[word(8)];
  // dumpcap counts this in microseconds whatever the interface does, which at worst is too early.
  if (const auto at = option(header_size, pcap::option::stop_time, 8))
    summary_.stop_time = std::max(summary_.stop_time, interface.time_of(ticks_at(*at)));
  const std::uint64_t dropped_count =
      std::max(interface.dropped_count, counter(header_size, pcap::option::dropped_by_interface) +
                                            counter(header_size, pcap::option::dropped_by_system));
  dropped_by_statistics_ += dropped_count - std::exchange(interface.dropped_count, dropped_count);
  summary_.dropped_count = std::max(dropped_by_packets_, dropped_by_statistics_);
}

std::optional<PacketFile::Record> PacketFile::packet_in_block(std::uint64_t type) {
  const bool simple = type == pcap::block::simple_packet;
  const std::size_t header_size = simple ? 12 : packet_block_header_size;
  const std::size_t index = simple ? 0 : number(8, type == pcap::block::packet ? 4 : 2);
  if (unit_.size() >= header_size + 4 && index < interfaces_.size()) {
    const Interface& interface = interfaces_[index];
    const std::uint64_t room = unit_.size() - header_size - 4;
    const std::uint64_t wire_length = word(header_size - 4);
    const std::uint64_t size =
        simple ? std::min(
                     {room, wire_length, interface.snap_length == 0 ? room : interface.snap_length})
               : word(20);
    // A simple block has no time of its own.
    if (!simple) latest_ = interface.time_of(ticks_at(12));
    if (size <= std::min<std::uint64_t>(room, largest_packet)) {
      if (type == pcap::block::packet)
        dropped_by_packets_ +=
            counter(header_size + (size + 3) / 4 * 4, pcap::option::dropped_before);
      summary_.dropped_count = std::max(dropped_by_packets_, dropped_by_statistics_);
      note_order(earlier_interface_count_ + index);
      return Record{++summary_.frame_count,
                    latest_,
                    interface.link_type,
                    std::max(wire_length, size),
                    unit_.subspan(header_size, size),
                    earlier_interface_count_ + index};
    }
  }
  give_up("is damaged");
  return std::nullopt;
}

}  // namespace fabscope
