#pragma once

// With no fault, a stream of messages of any sizes finishes on every transport, with its bytes
// intact. Each test writes random scenarios, and compares what the two ends of a trace have seen.

#include <random>

#include "tests/support/trace.h"

namespace fabscope::test {

/// The random decisions of one scenario.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : random_(seed) {}

  std::uint64_t between(std::uint64_t least, std::uint64_t most) {
    return least + random_() % (most - least + 1);
  }
  bool flip() { return between(0, 1) == 1; }
  template <class T>
  T one_of(std::initializer_list<T> choices) {
    return choices.begin()[between(0, choices.size() - 1)];
  }
  /// Up to `most`, and mostly within 2 of one of the edges.
  std::uint64_t size_near(std::initializer_list<std::uint64_t> edges, std::uint64_t most) {
    if (between(0, 3) == 0) return between(0, most);
    const std::uint64_t edge = one_of(edges);
    return std::min(most, std::max<std::uint64_t>(edge + between(0, 4), 2) - 2);
  }

 private:
  std::mt19937_64 random_;
};

/// Runs the scenarios that `write` makes of seeds 1 to `rounds`, or to FABSCOPE_FUZZ_ROUNDS. Each
/// has to pass, and then to satisfy `check`.
inline void for_random_streams(std::uint64_t rounds, const std::function<std::string(Dice&)>& write,
                               const std::function<void(const Trace&)>& check) {
  if (const char* asked = std::getenv("FABSCOPE_FUZZ_ROUNDS")) rounds = std::stoull(asked);
  for (std::uint64_t seed = 1; seed <= rounds && !::testing::Test::HasFailure(); ++seed) {
    Dice dice(seed);
    const std::string scenario = write(dice);
    SCOPED_TRACE(fmt::format("with --seed {}:\n{}", seed, scenario));
    const TracePtr trace = simulate(scenario, seed);
    for (const Unmet& unmet : trace->verdict.unmet) ADD_FAILURE() << unmet.message;
    for (const Finding& finding : trace->verdict.unexpected)
      ADD_FAILURE() << finding.rule << ": " << finding.message;
    check(*trace);
  }
}

/// The events that match the two filters have the same values of each field, in the same order.
inline void expect_same_values(const Trace& trace, const std::string& sent,
                               const std::string& received,
                               std::initializer_list<std::string_view> fields) {
  for (const std::string_view field : fields) {
    const std::vector<std::uint64_t> values = trace.values(sent, field);
    EXPECT_THAT(values, Not(IsEmpty())) << sent;
    EXPECT_EQ(trace.values(received, field), values) << field << " of " << sent;
  }
}

}  // namespace fabscope::test
