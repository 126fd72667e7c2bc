#include "app/cli/packet_options.h"

#include "core/base/text.h"
#include "core/logs/dates.h"

namespace fabscope::cli {
namespace {

std::optional<Time> parse_utc(std::string_view option, const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (const std::optional<Time> time = parse_date(text)) return time;
  throw InputError(
      "{}: '{}' is neither a UTC time such as 2024-05-17T09:30:00.25 nor seconds since 1970",
      option, text);
}

}  // namespace

void PacketFlags::declare(Command& command) {
  command.takes(
      "--filter EXPR", filter,
      "Take only the connections with a packet that matches, such as 'ip.src == 10.0.0.1'");
  command.takes("--from TIME", from,
                "Take only packets from this UTC time on, such as 2024-05-17T09:30:00");
  command.takes("--to TIME", to, "Take only packets up to this UTC time");
  declare_knowledge(command);
}

void PacketFlags::declare_knowledge(Command& command) {
  constexpr std::uint32_t fastest_gbps = 100'000;
  command.takes("--usnic-port PORT[-PORT],...", usnic_ports,
                "Read UDP datagrams from or to these ports as usNIC's");
  command.takes("--lossless", lossless,
                "The capture missed no packet, so judge what is absent too");
  command.number("--link-speed", link_gbps, "In Gbit/s, for the length of pauses (default 100)", 1,
                 fastest_gbps);
}

PacketOptions PacketFlags::parse(const Registry& registry) const {
  PacketOptions options{.from = parse_utc("--from", from),
                        .to = parse_utc("--to", to),
                        .lossless = lossless,
                        .link_gbps = link_gbps};
  if (!filter.empty()) options.filter = Filter::parse_option(filter, registry.filter_scope());
  if (options.filter.needs_timing())
    throw InputError(
        "--filter: connections are chosen before their packets are timed; give this filter to "
        "'events', 'export' or 'open'");
  if (options.to && options.from > options.to) throw InputError("--from is later than --to");
  for (const std::string& list : usnic_ports)
    for (const std::string_view range : split(list, ',')) {
      const std::size_t dash = range.find('-');
      const std::uint64_t first = parse_number(range.substr(0, dash)).value_or(0);
      const std::uint64_t last = parse_number(range.substr(dash + 1)).value_or(0);
      if (first == 0 || last < first || last > UINT16_MAX)
        throw InputError("--usnic-port: '{}' is not a port from 1 to 65535, or a range of them",
                         range);
      for (std::uint64_t port = first; port <= last; ++port)
        options.usnic_ports.push_back(static_cast<std::uint16_t>(port));
    }
  return options;
}

std::string format_utc(Time since_1970) {
  const auto days = std::chrono::floor<std::chrono::days>(since_1970);
  const std::chrono::year_month_day date{std::chrono::sys_days(days)};
  const std::chrono::hh_mm_ss time(
      std::chrono::floor<std::chrono::microseconds>(since_1970 - days));
  return fmt::format("{}-{:02}-{:02} {:02}:{:02}:{:02}.{:06} UTC", static_cast<int>(date.year()),
                     static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()),
                     time.hours().count(), time.minutes().count(), time.seconds().count(),
                     time.subseconds().count());
}

}  // namespace fabscope::cli
