#include "core/trace/layout.h"

#include <arpa/inet.h>
#include <netinet/ether.h>

#include <algorithm>
#include <charconv>

#include "core/base/bytes.h"
#include "core/base/lookup.h"

namespace fabscope {
namespace {

std::string address_text(BitField::Text kind, ByteView bytes) {
  if (kind != BitField::Text::mac) return format_ip(bytes);
  // By hand, since fmt would take longer over two addresses than all the rest of a packet takes.
  constexpr std::string_view digits = "0123456789abcdef";
  std::string text(3 * bytes.size() - 1, ':');
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    text[3 * index] = digits[bytes[index] >> 4U];
    text[3 * index + 1] = digits[bytes[index] & 0xfU];
  }
  return text;
}

}  // namespace

void BitField::set_bytes(MutableBytes header, ByteView value) const {
  copy_bytes(value.first(size), header.subspan(offset));
}

void decode_header(Header header, ByteView bytes, std::size_t base, Fields& fields) {
  for (const BitField& spec : header) {
    if (base + spec.offset + spec.size > bytes.size()) continue;
    Field& field = fields.emplace_back();
    field.name = spec.name;
    field.format = spec.format;
    field.offset = base + spec.offset;
    field.size = spec.size;
    if (spec.format == Format::text) {
      field.text = address_text(spec.text, spec.view(bytes.subspan(base)));
    } else {
      field.number = spec.get(bytes.subspan(base));
      if (spec.label != nullptr) field.text = spec.label(field.number);
      // Only the bytes that hold its bits.
      const std::size_t top_byte = std::min<std::size_t>(spec.bits.high / 8, spec.size - 1);
      field.offset += spec.order == std::endian::big ? spec.size - 1 - top_byte : spec.bits.low / 8;
      field.size = top_byte - spec.bits.low / 8 + 1;
    }
  }
}

const Layout* find_layout(Layouts layouts, std::string_view name) {
  return element_or_null(layouts, name, &Layout::name);
}

std::optional<std::string> normal_address(BitField::Text kind, const std::string& text) {
  if (kind == BitField::Text::mac) {
    ether_addr mac{};
    if (ether_aton_r(text.c_str(), &mac) == nullptr) return std::nullopt;
    return address_text(kind, mac.ether_addr_octet);
  }
  std::array<std::uint8_t, 16> bytes{};
  const bool is_ipv6 = text.contains(':');
  if (inet_pton(is_ipv6 ? AF_INET6 : AF_INET, text.c_str(), bytes.data()) != 1) return std::nullopt;
  return address_text(kind, ByteView(bytes).first(is_ipv6 ? 16 : 4));
}

std::string format_ip(ByteView address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (address.size() != 4) return inet_ntop(AF_INET6, address.data(), text.data(), text.size());
  char* end = text.data();
  for (const std::uint8_t byte : address) {
    end = std::to_chars(end, end + 3, byte).ptr;
    *end++ = '.';
  }
  return {text.data(), end - 1};
}

}  // namespace fabscope
