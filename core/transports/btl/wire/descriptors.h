#pragma once

// What the two hosts and their devices exchange. Most of it is in the byte order of one host, so
// the fields are declared big-endian and turned with `in_order`.

#include "core/trace/layout.h"
#include "core/transports/btl/wire/parameters.h"

namespace fabscope::btl {

using Word = std::array<std::uint8_t, sma::word_size>;

[[nodiscard]] constexpr std::uint64_t value_of(ByteView bytes, std::endian order) {
  return order == std::endian::big ? read_big_endian(bytes) : read_little_endian(bytes);
}

[[nodiscard]] constexpr Word word_of(std::uint64_t value, std::endian order) {
  Word word{};
  if (order == std::endian::big)
    write_big_endian(word, value);
  else
    write_little_endian(word, value);
  return word;
}

[[nodiscard]] constexpr BitField in_order(BitField field, std::endian order) {
  field.order = order;
  return field;
}

/// A FIFO slot, in its reader's byte order. 0 means empty.
namespace entry {
inline constexpr std::uint64_t type_mask = std::uint64_t{1} << 63U;
inline constexpr std::uint64_t data_mask = type_mask - 1;
inline constexpr std::uint64_t type_send = type_mask;
inline constexpr std::uint64_t type_ack = 0;
inline constexpr auto type_names = std::to_array<NamedValue>({{0, "ack"}, {1, "send"}});
inline constexpr BitField type{"fifo.type",     0,        8,
                               Format::decimal, {63, 63}, label_from<type_names>};
inline constexpr BitField data{"fifo.data", 0, 8, Format::address, {62, 0}};
}  // namespace entry

/// The length is always big-endian, and the cookie is in its sender's byte order.
namespace header {
inline constexpr std::size_t size = 16;
inline constexpr BitField tag{"frag.tag", 0, 1, Format::hex};
inline constexpr BitField length{"frag.length", 4, 4};
inline constexpr BitField send_frag{"frag.send_frag", 8, 8, Format::address};
}  // namespace header

/// `AXON_dma_request`, in host order. A put uses the first of each side's ten descriptors.
namespace dma {
inline constexpr std::size_t request_size = 520;
inline constexpr std::size_t max_descriptors = 10;
inline constexpr std::uint32_t type_put = 1;
inline constexpr std::uint32_t type_get = 2;
inline constexpr std::uint32_t write_remote_status = 1;
inline constexpr std::uint32_t local_completion_signal = 2;
inline constexpr auto type_names =
    std::to_array<NamedValue>({{type_put, "put"}, {type_get, "get"}});

inline constexpr BitField type{"dma.type", 0, 4, Format::decimal, {31, 0}, label_from<type_names>};
inline constexpr BitField flags{"dma.flags", 4, 4, Format::hex};
inline constexpr BitField local_status_offset{"dma.local_status_offset", 8, 4};
inline constexpr BitField remote_status_offset{"dma.remote_status_offset", 12, 4};
inline constexpr BitField transfer_size{"dma.transfer_size", 16, 8};
inline constexpr BitField local_count{"dma.local_count", 24, 4};
inline constexpr BitField remote_count{"dma.remote_count", 28, 4};

struct DescriptorFields {
  BitField handle;
  BitField address;
  BitField size;
};
inline constexpr DescriptorFields local{{"dma.local.handle", 40, 8, Format::address},
                                        {"dma.local.address", 48, 8, Format::address},
                                        {"dma.local.size", 56, 8}};
inline constexpr DescriptorFields remote{{"dma.remote.handle", 280, 8, Format::address},
                                         {"dma.remote.address", 288, 8, Format::address},
                                         {"dma.remote.size", 296, 8}};
}  // namespace dma

using DmaRequest = std::array<std::uint8_t, dma::request_size>;

/// The page through which requests reach the driver, in host order.
namespace command_block {
inline constexpr std::size_t size = 7936;
inline constexpr std::size_t header_size = 12;
inline constexpr BitField requests_available{"dma_requests_available", 0, 4};
inline constexpr BitField requests_started{"dma_requests_started", 4, 4};
inline constexpr BitField request_offset{"dma_req_offset", 8, 4};
}  // namespace command_block

/// What a process publishes about each of its modules: two strings that end in NUL.
namespace modex {
inline constexpr BitField hostname = text_field("modex.hostname", 0, 512, BitField::Text::none);
inline constexpr BitField devicename =
    text_field("modex.devicename", 512, 4096, BitField::Text::none);
inline constexpr std::size_t record_size = 4608;
inline constexpr std::string_view layout = "btl-modex";

/// Nothing if the field, or as much of it as there is, has no NUL.
[[nodiscard]] std::optional<std::string_view> text_of(const BitField& field, ByteView record);
}  // namespace modex

/// The names of a message's layouts in the two byte orders.
struct OrderedLayout {
  std::string_view big;
  std::string_view little;

  [[nodiscard]] constexpr std::string_view in(std::endian order) const {
    return order == std::endian::big ? big : little;
  }
};

inline constexpr OrderedLayout entry_layout{"btl-entry", "btl-entry-little"};
inline constexpr OrderedLayout fragment_layout{"btl-fragment", "btl-fragment-little"};
inline constexpr OrderedLayout request_layout{"btl-dma", "btl-dma-little"};

std::vector<Layout> descriptor_layouts();

}  // namespace fabscope::btl
