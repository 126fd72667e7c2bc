#include "app/cli/packet_options.h"

#include <fmt/core.h>

#include <charconv>

#include "core/base/text.h"

namespace fabscope::cli {
namespace {

/// Reads the parts of an ISO 8601 time from the front of a text.
class TimeScanner {
 public:
  explicit TimeScanner(std::string_view text) : rest_(text) {}

  std::optional<Time> scan() {
    const bool is_date = rest_.size() > 4 && rest_[4] == '-';
    if (!is_date) accept("@");
    Time time = is_date ? date() : seconds(UINT32_MAX);
    if (is_date && (accept("T") || accept("t") || accept(" "))) time += time_of_day() - zone();
    return valid_ && rest_.empty() ? std::optional(time) : std::nullopt;
  }

 private:
  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }
  void expect(std::string_view text) { valid_ = accept(text) && valid_; }

  unsigned number(unsigned max, std::size_t max_digits = 10) {
    const std::string_view digits = rest_.substr(0, max_digits);
    unsigned value = 0;
    const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
    rest_.remove_prefix(static_cast<std::size_t>(end - digits.begin()));
    valid_ = valid_ && error == std::errc() && value <= max;
    return std::min(value, max);
  }

  Time seconds(unsigned max) {
    Time time = std::chrono::seconds(number(max));
    if (!accept(".") && !accept(",")) return time;
    for (Time unit = std::chrono::milliseconds(100);
         !rest_.empty() && rest_[0] >= '0' && rest_[0] <= '9'; unit /= 10)
      time += number(9, 1) * unit;
    return time;
  }

  Time date() {
    constexpr unsigned last_year = 2105;
    const std::chrono::year year(static_cast<int>(number(last_year)));
    expect("-");
    const std::chrono::month month(number(12));
    expect("-");
    const std::chrono::year_month_day day{year, month, std::chrono::day(number(31))};
    valid_ = valid_ && day.ok() && year >= std::chrono::year(1970);
    return valid_ ? std::chrono::sys_days(day).time_since_epoch() : Time();
  }

  Time time_of_day() {
    Time time = std::chrono::hours(number(23));
    expect(":");
    time += std::chrono::minutes(number(59));
    return accept(":") ? time + seconds(60) : time;
  }

  Time zone() {
    accept(" ");
    if (accept("Z") || accept("z") || accept("UTC") || rest_.empty()) return {};
    const bool west = accept("-");
    if (!west) expect("+");
    Time offset = std::chrono::hours(number(23, 2));
    if (accept(":") || !rest_.empty()) offset += std::chrono::minutes(number(59));
    return west ? -offset : offset;
  }

  std::string_view rest_;
  bool valid_ = true;
};

std::optional<Time> parse_utc(std::string_view option, const std::string& text) {
  if (text.empty()) return std::nullopt;
  if (const std::optional<Time> time = TimeScanner(text).scan()) return time;
  throw InputError(fmt::format(
      "{}: '{}' is neither a UTC time such as 2024-05-17T09:30:00.25 nor seconds since 1970",
      option, text));
}

}  // namespace

void PacketFlags::declare(Command& command) {
  command
      .text("--filter", filter,
            "Take only the connections with a packet that matches, such as 'ip.src == 10.0.0.1'")
      .shown_as("EXPR");
  command
      .text("--from", from, "Take only packets from this UTC time on, such as 2024-05-17T09:30:00")
      .shown_as("TIME");
  command.text("--to", to, "Take only packets up to this UTC time").shown_as("TIME");
  declare_knowledge(command);
}

void PacketFlags::declare_knowledge(Command& command) {
  constexpr std::uint32_t fastest_gbps = 100'000;
  command.texts("--usnic-port", usnic_ports, "Read UDP datagrams from or to these ports as usNIC's")
      .shown_as("PORT[-PORT],...");
  command.flag("--lossless", lossless, "The capture missed no packet, so judge what is absent too");
  command.number("--link-speed", link_gbps, "In Gbit/s, for the length of pauses (default 100)", 1,
                 fastest_gbps);
}

PacketOptions PacketFlags::parse(const Registry& registry) const {
  PacketOptions options{.from = parse_utc("--from", from),
                        .to = parse_utc("--to", to),
                        .lossless = lossless,
                        .link_gbps = link_gbps};
  if (!filter.empty()) options.filter = Filter::parse_option(filter, registry.filter_scope());
  if (options.to && options.from > options.to) throw InputError("--from is later than --to");
  for (const std::string& list : usnic_ports)
    for (const std::string_view range : split(list, ',')) {
      const std::size_t dash = range.find('-');
      const std::uint64_t first = parse_number(range.substr(0, dash)).value_or(0);
      const std::uint64_t last = parse_number(range.substr(dash + 1)).value_or(0);
      if (first == 0 || last < first || last > UINT16_MAX)
        throw InputError(fmt::format(
            "--usnic-port: '{}' is not a port from 1 to 65535, or a range of them", range));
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
