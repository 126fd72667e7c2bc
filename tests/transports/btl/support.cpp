#include "tests/transports/btl/support.h"

namespace fabscope::test {

std::string on_bare_bridge(std::string_view lines, std::string_view mca, std::string_view rest) {
  return fmt::format(
      "node a\nnode b\nmca tuning {}\naxon bridge on a to b params=tuning\nthread app on a\n{}{}\n",
      mca, indented(lines), rest);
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
