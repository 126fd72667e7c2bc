#include "core/sim/packet_strike.h"

#include "core/base/text.h"
#include "core/sim/links.h"

namespace fabscope {

std::optional<PacketStrike> PacketStrike::parse(std::string_view statement) {
  constexpr std::string_view at = " at ";
  const std::size_t place = statement.find(at);
  if (!statement.starts_with('!') || place == std::string_view::npos) return std::nullopt;
  const std::vector<std::string_view> words = split(statement.substr(0, place), ' ');
  if (words.size() < 3) return std::nullopt;
  PacketStrike strike{std::string(statement.substr(place + at.size())),
                      parse_number(words[2]).value_or(0)};
  if (words.size() > 3) strike.bit = parse_number(words.back());
  return strike.text() == statement ? std::optional(strike) : std::nullopt;
}

std::optional<PacketStrike> PacketStrike::aim(const Faults& faults, Seq sent) {
  for (const PacketLink* link : faults.links)
    for (const PacketLink::Flight& flight : link->flights())
      if (flight.sent == sent) return PacketStrike{link->name(), flight.number};
  return std::nullopt;
}

std::string PacketStrike::text() const {
  return bit ? fmt::format("!corrupt packet {} bit {} at {}", number, *bit, link)
             : fmt::format("!drop packet {} at {}", number, link);
}

void PacketStrike::carry_out(const Faults& faults) const {
  for (PacketLink* candidate : faults.links)
    if (candidate->name() == link) candidate->strike(number, bit);
}

}  // namespace fabscope
