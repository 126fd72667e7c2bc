#pragma once

#include "tests/support/trace.h"

namespace fabscope::test {

// The setup of the conformance scenarios.
inline constexpr std::uint64_t bar1_base = 0xe000'0000;
inline constexpr std::uint64_t gpu_page = 65'536;

/// A GPU `card` with the settings, a client `peer`, and a thread `app` that makes `context` and
/// 256 MiB of `memory`, runs the lines and closes the context; `rest` follows at the top level.
inline std::string on_gpu(std::string_view settings, std::string_view lines,
                          std::string_view rest = "") {
  return fmt::format(
      "node host\ngpu card on host {}\np2p_client peer on card\nthread app on host\n"
      "  context = nvp2p.open card\n  memory = nvp2p.alloc context 256MiB\n{}"
      "  nvp2p.close context\n{}\n",
      settings, indented(lines), rest);
}

/// Runs a scenario that has to pass.
inline TracePtr passing(std::string_view scenario, std::uint64_t seed = 1,
                        const RunConfig& variation = {}) {
  TracePtr trace = simulate(scenario, seed, variation);
  for (const Unmet& unmet : trace->verdict.unmet)
    ADD_FAILURE() << "seed " << seed << ", line " << unmet.line << ": " << unmet.message;
  for (const Finding& finding : trace->verdict.unexpected)
    ADD_FAILURE() << "seed " << seed << ", " << finding.rule << ": " << finding.message;
  return trace;
}

inline std::vector<std::uint64_t> page_addresses(const Trace& trace) {
  return trace.values("name == pages", "page.physical_address");
}

/// Each value that the count of mapped BAR1 takes.
inline std::vector<std::uint64_t> mapped_counts(const Trace& trace) {
  return trace.values("object == bar1 && kind == state", "mapped");
}

}  // namespace fabscope::test
