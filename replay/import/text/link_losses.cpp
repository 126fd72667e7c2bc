#include "replay/import/text/link_losses.h"

#include <algorithm>

#include "core/base/text.h"

namespace fabscope {
namespace {

/// The port, if the line says that its link is in one of those states. Its PCI address names it
/// best, since an interface is renamed during boot.
std::optional<std::string> port_in_state(const LogLine& line, std::string_view lower,
                                         std::initializer_list<std::string_view> states) {
  for (const std::string_view state : states) {
    const std::size_t at = lower.find(state);
    if (at == std::string_view::npos) continue;
    std::string_view port = lower.substr(0, at);
    for (const std::string_view word : split(lower.substr(0, at), ' '))
      if (std::ranges::count(word, ':') >= 2 && word.contains('.'))
        port = word.substr(0, word.find_last_not_of(':') + 1);
    return (line.prefix.host + ' ').append(port);
  }
  return std::nullopt;
}

}  // namespace

bool LinkLosses::see(const LogLine& line, std::string_view lower) {
  if (const auto date = line.prefix.stamp.date; date && lower.contains("firmware version"))
    driver_starts_[line.prefix.host] = *date;
  if (const auto port = port_in_state(line, lower, {"link up", "link is up", "link active"}))
    never_up_.erase(*port);
  const auto port = port_in_state(line, lower, {"link down", "link is down"});
  if (!port) return false;
  if (!is_at_boot(line.prefix)) return true;
  never_up_.try_emplace(*port, line.number, std::string(line.text));
  return false;
}

bool LinkLosses::is_at_boot(const LinePrefix& prefix) const {
  constexpr std::chrono::minutes boot_time{5};
  const Stamp& stamp = prefix.stamp;
  if (stamp.uptime) return *stamp.uptime < boot_time;
  const auto start = driver_starts_.find(prefix.host);
  return stamp.date && start != driver_starts_.end() &&
         std::chrono::abs(*stamp.date - start->second) < boot_time;
}

}  // namespace fabscope
