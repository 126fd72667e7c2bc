#include "tests/transports/btl/support.h"

#include <fmt/core.h>

#include "core/base/text.h"

namespace fabscope::test {

std::string on_bare_bridge(std::string_view lines, std::string_view mca, std::string_view rest) {
  std::string text = fmt::format(
      "node a\nnode b\nmca tuning {}\naxon bridge on a to b params=tuning\nthread app on a\n", mca);
  for (const std::string_view line : split(lines, ';'))
    text += fmt::format("  {}\n", line.substr(line.starts_with(' ') ? 1 : 0));
  return fmt::format("{}{}\n", text, rest);
}

std::string on_bridge(std::string_view lines, std::string_view mca, std::string_view rest) {
  return on_bare_bridge(
      fmt::format("left = btl.init bridge near -> 0; right = btl.init bridge far -> 0; {}", lines),
      mca, rest);
}

std::vector<std::int64_t> results_of(const Trace& trace, std::string_view operation) {
  const auto results = trace.values(fmt::format("name == {}", operation), "result");
  return {results.begin(), results.end()};
}

}  // namespace fabscope::test
