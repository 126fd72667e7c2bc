#pragma once

#include "tests/support/trace.h"

namespace fabscope::test {

/// A host with a card, and a thread `app` on the node that runs the lines.
inline std::string on_fabric(std::string_view node, std::string_view lines,
                             std::string_view rest = "", std::string_view options = "") {
  return fmt::format(
      "node host\nscif fabric on host {}\nmic card on fabric\nthread app on {}\n{}{}\n", options,
      node, indented(lines), rest);
}

/// The same after `A` on the card has connected to `B` on the host, whose listener is `L`.
inline std::string connected(std::string_view lines, std::string_view rest = "",
                             std::string_view client = "0", std::string_view options = "") {
  return on_fabric(
      "card",
      fmt::format("A = scif.open fabric client={}; wait until name == LISTENING; "
                  "scif.connect A 0 2050; join server; wait idle; {}",
                  client, lines),
      "thread server on host\n" +
          indented(
              "L = scif.open fabric; scif.bind L port=2050; scif.listen L; B = scif.accept L") +
          std::string(rest),
      options);
}

/// Fails the test unless each stated result holds, under several schedules, with no error found.
inline void expect_passes(const std::string& scenario) {
  for (const std::uint64_t seed : std::span(seeds).first(3)) {
    const TracePtr trace = simulate(scenario, seed);
    for (const Unmet& unmet : trace->verdict.unmet)
      ADD_FAILURE() << unmet.message << '\n' << scenario;
    for (const Finding& finding : trace->verdict.unexpected)
      ADD_FAILURE() << finding.rule << ": " << finding.message << '\n' << scenario;
  }
}

}  // namespace fabscope::test
