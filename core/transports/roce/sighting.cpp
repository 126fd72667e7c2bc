#include "core/transports/roce/sighting.h"

#include <fmt/core.h>

namespace fabscope::roce {

std::string Party::text() const {
  const auto end = [](const Address& address, Qpn qpn) {
    return address.text() + (raw(qpn) == 0 ? "" : fmt::format(" QP {:#x}", raw(qpn)));
  };
  return fmt::format("{} -> {}", end(path.local, path.qpn), end(path.remote, path.remote_qpn));
}

void Party::report(const Judge& judge, const Rule& rule, const Evidence& evidence, ObjectId blame,
                   std::string_view message) const {
  judge.report(rule, evidence, blame, fmt::format("{} ({})", message, text()),
               paired ? std::vector{queue_pair} : std::vector<ObjectId>{});
}

std::optional<std::uint64_t> read_response_size(std::uint64_t length, std::int32_t index,
                                                std::uint32_t mtu) {
  const std::uint64_t before = static_cast<std::uint64_t>(index) * mtu;
  if (index < 0 || (index > 0 && before >= length)) return std::nullopt;
  return std::min<std::uint64_t>(mtu, length - before);
}

std::string psn_range_text(Psn first, Psn end) {
  if (end - first == 1) return fmt::format("PSN {}", first.value());
  return fmt::format("PSNs {} to {}", first.value(), (end + -1).value());
}

}  // namespace fabscope::roce
