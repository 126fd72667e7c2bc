#include "core/transports/nvp2p/logs/probe.h"

#include <algorithm>

namespace fabscope::nvp2p {
namespace {

struct ProbePoint {
  Probe::Call call;
  std::string_view event;
  std::string_view symbol;
  std::string_view needed;  ///< The last argument that cannot be done without.
};

constexpr auto probe_points = std::to_array<ProbePoint>({
    {Probe::Call::get, "get", "nvidia_p2p_get_pages", "len"},
    {Probe::Call::put, "put", "nvidia_p2p_put_pages", "pt"},
    {Probe::Call::get_persistent, "getp", "nvidia_p2p_get_pages_persistent", "len"},
    {Probe::Call::put_persistent, "putp", "nvidia_p2p_put_pages_persistent", "pt"},
    {Probe::Call::map, "map", "nvidia_p2p_dma_map_pages", "pt"},
    {Probe::Call::unmap, "unmap", "nvidia_p2p_dma_unmap_pages", "pt"},
    {Probe::Call::free_table, "freept", "nvidia_p2p_free_page_table", "pt"},
    {Probe::Call::free_mapping, "freemap", "nvidia_p2p_free_dma_mapping", "map"},
    {Probe::Call::callback, "cb", "nv_p2p_mem_info_free_callback", "data"},
});

constexpr auto probe_arguments =
    std::to_array<std::pair<std::string_view, std::uint64_t Probe::*>>({{"token", &Probe::token},
                                                                        {"vas", &Probe::va_space},
                                                                        {"va", &Probe::address},
                                                                        {"flags", &Probe::flags},
                                                                        {"pt", &Probe::table},
                                                                        {"data", &Probe::data},
                                                                        {"peer", &Probe::peer},
                                                                        {"map", &Probe::mapping}});

/// "NAME-TID (TGID)", where the name may hold anything.
bool read_task(std::string_view text, Probe& probe) {
  constexpr std::size_t max_name_size = 15;
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  if (text.ends_with(')') && text.contains('(')) {
    probe.tgid = Scanner(text.substr(text.rfind('(') + 1)).decimal().value_or(0);
    text = text.substr(0, text.rfind('('));
  }
  const std::size_t dash = text.rfind('-');
  if (dash == std::string_view::npos) return false;
  Scanner number(text.substr(dash + 1));
  const auto tid = number.decimal();
  if (!tid || !number.at_line_end()) return false;
  probe.tid = *tid;
  Scanner name(text.substr(dash - std::min(dash, max_name_size), std::min(dash, max_name_size)));
  name.skip_blanks();
  probe.task = name.rest();
  return true;
}

/// "[003] d.h1. 8123.000101:". A counter for a clock is taken as nanoseconds.
bool take_cpu_and_time(Scanner& scanner, Probe& probe) {
  if (!scanner.decimal_after("[") || !scanner.take("]")) return false;
  scanner.skip_blanks();
  if (!scanner.rest().empty() && !is_digit(scanner.rest()[0])) {
    const std::string flags = scanner.token([](char it) { return !is_blank(it); });
    probe.in_interrupt = flags.size() > 2 && std::string_view("hHszZ").contains(flags[2]);
  }
  Scanner counter = scanner;
  if (const auto ticks = counter.decimal(); ticks && counter.take(":")) {
    probe.time = Time(*ticks % static_cast<std::uint64_t>(max_time.count()));
    scanner = counter;
    return true;
  }
  const auto time = take_seconds(scanner);
  probe.time = time.value_or(Time());
  return time && scanner.take(":");
}

bool take_probe_header(Scanner& scanner, Probe& probe) {
  const std::string_view line = scanner.rest_of_line();
  for (std::size_t at = line.find(" ["); at != std::string_view::npos;
       at = line.find(" [", at + 1)) {
    Scanner trial(scanner.rest().substr(at));
    if (!take_cpu_and_time(trial, probe) || !read_task(line.substr(0, at), probe)) continue;
    scanner = trial;
    return true;
  }
  return false;
}

/// "put_ret: (caller+0x6c/0x140 [gdrdrv] <- nvidia_p2p_put_pages)". The symbol decides, so that a
/// probe may have any name, unless it is an address or a client's own callback.
const ProbePoint* take_probe_point(Scanner& scanner, Probe& probe, bool& damaged) {
  constexpr std::size_t max_size = 256;
  const std::string event = scanner.token(is_word_part);
  if (!scanner.take(": (")) return nullptr;
  const std::string_view place =
      scanner.rest().substr(0, std::min(scanner.rest().find(')'), max_size));
  const std::size_t arrow = place.find("<-");
  probe.is_return = arrow != std::string_view::npos;
  const std::string symbol =
      Scanner(place.substr(probe.is_return ? arrow + 2 : 0)).token(is_word_part);
  scanner.skip(place.size());
  const bool is_address = symbol.starts_with("0x") || symbol.starts_with("ffff");
  const auto* point = std::ranges::find_if(probe_points, [&](const ProbePoint& it) {
    const bool named = event == it.event || event == std::string(it.event) + "_ret";
    return symbol == it.symbol || (named && (is_address || it.call == Probe::Call::callback));
  });
  if (point == probe_points.end()) return nullptr;
  damaged = !scanner.take(")");
  return damaged ? nullptr : point;
}

void take_probe_value(Scanner& scanner, const std::string& name, Probe& probe) {
  // Where the provider keeps a table, behind the callback and its data.
  constexpr std::uint64_t table_in_info = 16;
  const bool negative = scanner.take("-");
  // Very old kernels write hex without "0x", whatever the type. An errno then fills its word.
  const std::string text = Scanner(scanner).token(is_word_part);
  const bool is_decimal = (name == "len" || name == "ret") && std::ranges::all_of(text, is_digit);
  const auto value = is_decimal ? scanner.decimal() : scanner.hex();
  if (!value) return;
  if (name == "ret") probe.result = static_cast<std::int32_t>(negative ? 0 - *value : *value);
  if (name == "len") probe.length = *value;
  if (name == "cb") probe.has_callback = *value != 0;
  if (name == "info" && *value != 0) probe.table = *value + table_in_info;
  for (const auto& [known, member] : probe_arguments)
    if (name == known) probe.*member = *value;
}

}  // namespace

std::optional<Probe> take_probe(Scanner& scanner, bool& damaged) {
  Probe probe;
  Scanner trial = scanner;
  if (trial.seek("CPU:", trial.rest_of_line().size()) && trial.decimal() && trial.take("[LOST")) {
    probe.length = trial.decimal().value_or(0);
    if (!trial.take("EVENTS]")) return std::nullopt;
    scanner = trial;
    return probe;
  }
  trial = scanner;
  if (trial.take("#") || !take_probe_header(trial, probe)) return std::nullopt;
  const ProbePoint* point = take_probe_point(trial, probe, damaged);
  if (point == nullptr) return std::nullopt;
  probe.call = point->call;
  damaged = !probe.is_return;
  for (Scanner next = trial;; trial = next) {
    const std::string name = next.token(is_word_part);
    if (name.empty() || !next.rest().starts_with('=') || !next.take("=") || next.at_line_end())
      break;
    if (!next.take("(fault)")) take_probe_value(next, name, probe);
    if (name == point->needed || name == "info") damaged = false;
  }
  scanner = trial;
  return damaged ? std::nullopt : std::optional(probe);
}

}  // namespace fabscope::nvp2p
