#include "core/transports/btl/wire/descriptors.h"

#include <algorithm>

#include "core/base/text.h"

namespace fabscope::btl {
namespace {

template <std::size_t Count>
constexpr std::array<BitField, Count> all_in_order(std::array<BitField, Count> fields,
                                                   std::endian order) {
  for (BitField& field : fields) field.order = order;
  return fields;
}

template <std::endian Order>
constexpr auto entry_fields = all_in_order(std::array{entry::type, entry::data}, Order);

template <std::endian Order>
constexpr std::array header_fields{header::tag, header::length, in_order(header::send_frag, Order)};

template <std::endian Order>
constexpr auto request_fields = all_in_order(
    std::array{dma::type, dma::flags, dma::local_status_offset, dma::remote_status_offset,
               dma::transfer_size, dma::local_count, dma::remote_count, dma::local.handle,
               dma::local.address, dma::local.size, dma::remote.handle, dma::remote.address,
               dma::remote.size},
    Order);

constexpr std::array modex_fields{modex::hostname, modex::devicename};

template <std::endian Order>
std::string_view decode_entry(ByteView bytes, Fields& fields) {
  if (bytes.size() != sma::word_size) return "a FIFO entry has 8 bytes";
  if (value_of(bytes, Order) == 0) return "the slot is empty";
  decode_header(entry_fields<Order>, bytes, 0, fields);
  return {};
}

// 40 000000 00000005 0000000000000001 68656c6c6f: tag, pad, length, cookie and payload.
template <std::endian Order>
std::string_view decode_fragment(ByteView bytes, Fields& fields) {
  decode_header(header_fields<Order>, bytes, 0, fields);
  if (bytes.size() < header::size) return "the header is cut short";
  if (header::tag.get(bytes) >= tag_count) return "tags end at 254";
  if (header::length.get(bytes) > bytes.size() - header::size)
    return "the payload is shorter than the header says";
  return {};
}

template <std::endian Order>
std::string_view decode_request(ByteView bytes, Fields& fields) {
  decode_header(request_fields<Order>, bytes, 0, fields);
  if (bytes.size() != dma::request_size) return "a DMA request has 520 bytes";
  if (label_from<dma::type_names>(in_order(dma::type, Order).get(bytes)).empty())
    return "the type is neither put nor get; is the byte order right?";
  for (const BitField& count : {dma::local_count, dma::remote_count})
    if (in_order(count, Order).get(bytes) > dma::max_descriptors)
      return "a request has at most 10 descriptors a side";
  return {};
}

std::string_view decode_modex(ByteView bytes, Fields& fields) {
  if (bytes.empty()) return "there is no record";
  for (std::size_t base = 0; base < bytes.size(); base += modex::record_size) {
    for (const BitField& field : modex_fields) {
      const auto text = modex::text_of(field, bytes.subspan(base));
      if (!text) return "a name does not end in NUL";
      fields.push_back(
          {field.name, Format::text, 0, printable(*text), base + field.offset, text->size() + 1});
    }
  }
  return bytes.size() % modex::record_size == 0 ? "" : "the length is not a multiple of 4608";
}

}  // namespace

std::optional<std::string_view> modex::text_of(const BitField& field, ByteView record) {
  const std::string_view text =
      as_text(record).substr(std::min(field.offset, record.size()), field.size);
  const std::size_t end = text.find('\0');
  if (end == std::string_view::npos) return std::nullopt;
  return text.substr(0, end);
}

std::vector<Layout> descriptor_layouts() {
  constexpr std::endian big = std::endian::big;
  constexpr std::endian little = std::endian::little;
  constexpr std::string_view entry_headline = "fifo.type fifo.data";
  constexpr std::string_view header_headline = "frag.tag frag.length frag.send_frag";
  constexpr std::string_view request_headline = "dma.type dma.transfer_size dma.remote.address";
  // A fuzz target runs every layout whose name starts with its own, so it covers both orders.
  return {
      {entry_layout.big, "A PCIe BTL FIFO entry for a big-endian reader", decode_entry<big>,
       single_header<entry_fields<big>>, entry_headline, true, "big"},
      {entry_layout.little, "A PCIe BTL FIFO entry for a little-endian reader",
       decode_entry<little>, single_header<entry_fields<little>>, entry_headline, false, "little"},
      {fragment_layout.big, "A PCIe BTL header and payload from a big-endian sender",
       decode_fragment<big>, single_header<header_fields<big>>, header_headline, true, "big"},
      {fragment_layout.little, "A PCIe BTL header and payload from a little-endian sender",
       decode_fragment<little>, single_header<header_fields<little>>, header_headline, false,
       "little"},
      {request_layout.big, "An Axon DMA request of a big-endian host", decode_request<big>,
       single_header<request_fields<big>>, request_headline, true, "big"},
      {request_layout.little, "An Axon DMA request of a little-endian host", decode_request<little>,
       single_header<request_fields<little>>, request_headline, false, "little"},
      {modex::layout, "The host and device names that a PCIe BTL process publishes", decode_modex,
       single_header<modex_fields>, "modex.hostname modex.devicename", true},
  };
}

}  // namespace fabscope::btl
