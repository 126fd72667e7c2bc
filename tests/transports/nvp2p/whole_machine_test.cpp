// All transports on one machine, with a GPU's page as what they share.

#include <set>

#include "tests/support/fuzzing.h"
#include "tests/transports/nvp2p/scenarios.h"

namespace fabscope::test {
namespace {

constexpr std::string_view reads_of_the_gpu = "action == dma_read && via";

/// How much the devices of each transport moved in those accesses.
std::map<std::string, std::uint64_t> bytes_by_transport(const Trace& trace,
                                                        const std::vector<std::size_t>& positions) {
  const State state = trace.state_after(trace.events.size() - 1);
  std::map<std::string, std::uint64_t> bytes;
  for (const std::size_t position : positions) {
    const Event& event = trace.events[position].plain;
    const Object& actor = *state.find(event.actor);
    if (actor.type == ObjectType::device) bytes[actor.transport] += event.as<DmaAccess>().size;
  }
  return bytes;
}

TEST(WholeMachine, FiveTransportsReadThePageBeforeItsCallbackReturns) {
  using ::testing::Pair;
  for (const std::uint64_t seed : seeds) {
    const TracePtr trace = passing("whole-machine", seed);
    const std::vector<std::size_t> reads = trace->where(reads_of_the_gpu);
    EXPECT_THAT(bytes_by_transport(*trace, reads),
                ElementsAre(Pair("btl", 4096), Pair("mlx5", 4096), Pair("roce", 4096),
                            Pair("scif", 4096), Pair("usnic", 4096)));
    EXPECT_LT(reads.back(), trace->find("name == free_callback && action == left"));
  }
}

TEST(WholeMachine, OneRuleCatchesAStaleDmaOnEachTransport) {
  std::set<std::string> caught;
  for (std::uint64_t seed = 1; seed <= 400 && caught.size() < 5; ++seed) {
    const TracePtr trace = simulate("whole-machine", seed, {.settings = {{"waits", "no"}}});
    std::vector<std::size_t> stale;
    for (const Finding& finding : trace->findings)
      if (finding.rule == "mapping.stale-dma" && finding.blame == "peer.driver")
        stale.push_back(raw(finding.seq) - 1);
    for (const auto& [transport, bytes] : bytes_by_transport(*trace, stale))
      caught.insert(transport);
  }
  EXPECT_THAT(caught, ElementsAre("btl", "mlx5", "roce", "scif", "usnic"));
}

TEST(WholeMachine, NoRuleFailsARandomRun) {
  EXPECT_THAT(random_failures(core_transport, 150), IsEmpty());
}

}  // namespace
}  // namespace fabscope::test
