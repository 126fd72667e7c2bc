#include "core/transports/roce/wire/units.h"

#include <fmt/core.h>

#include "core/trace/layout.h"

namespace fabscope::roce {

std::uint32_t AtomicOperands::checksum() const {
  std::array<std::uint8_t, std::size_t{2} * atomic_size> bytes{};
  write_big_endian(MutableBytes(bytes).first(atomic_size), swap_or_add);
  write_big_endian(MutableBytes(bytes).last(atomic_size), compare);
  return crc32(bytes);
}

Address Address::link_local(const MacAddress& mac) {
  return {{0xfe, 0x80, 0, 0, 0, 0, 0, 0, static_cast<std::uint8_t>(mac[0] ^ 0x02U), mac[1], mac[2],
           0xff, 0xfe, mac[3], mac[4], mac[5]}};
}

bool Address::is_ipv4() const {
  return std::equal(ipv4_prefix.begin(), ipv4_prefix.end(), bytes.begin());
}

std::string Address::text() const {
  if (std::equal(lid_prefix.begin(), lid_prefix.end(), bytes.begin()))
    return fmt::format("lid-{}", read_big_endian(ByteView(bytes).last(2)));
  return format_ip(is_ipv4() ? ByteView(bytes).last(4) : ByteView(bytes));
}

}  // namespace fabscope::roce
