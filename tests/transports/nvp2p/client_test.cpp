// The reference client, alone and as the source of another transport's DMA.

#include <set>

#include "tests/transports/nvp2p/scenarios.h"

namespace fabscope::test {
namespace {

/// The names of the events that led to this one, nearest first.
std::vector<std::string> causes_of(const Trace& trace, Seq seq) {
  std::vector<std::string> names;
  while ((seq = trace.events.at(raw(seq) - 1).plain.cause) != Seq::none)
    names.push_back(trace.events.at(raw(seq) - 1).name);
  return names;
}

/// The first run with an unexpected error.
TracePtr first_failure(std::string_view scenario, const RunConfig& variation) {
  for (std::uint64_t seed = 1; seed <= 1000; ++seed)
    if (TracePtr trace = simulate(scenario, seed, variation); !trace->verdict.unexpected.empty())
      return trace;
  return nullptr;
}

TEST(ReferenceClient, RoundsToPagesAndReachesTheBytesThatWereAskedFor) {
  const TracePtr trace = passing(
      on_gpu("",
             "region = nvp2p.pin peer memory offset=65000 bytes=1000 -> 0;"
             "nvp2p.transfer region offset=500 bytes=100 access=write -> 0;"
             "nvp2p.transfer region offset=1 bytes=1000 -> -EINVAL; nvp2p.unpin region -> 0",
             "expect no findings"));
  EXPECT_THAT(trace->values("name == nvidia_p2p_get_pages", "length"), ElementsAre(2 * gpu_page));
  EXPECT_THAT(trace->values("action == landed", "offset"), ElementsAre(65'500, 65'536));
  EXPECT_THAT(trace->values("action == landed", "size"), ElementsAre(36, 64));
}

TEST(ReferenceClient, WaitsForItsDmaAndThenRefusesMore) {
  const TracePtr trace = passing(on_gpu(
      "",
      "region = nvp2p.pin peer memory bytes=64; view = nvp2p.lend region; read view -> 0;"
      "nvp2p.transfer region takes=1ms -> 0; nvp2p.free memory; nvp2p.transfer region -> -EFAULT;"
      "read view -> -EFAULT; nvp2p.lend region -> -EFAULT; nvp2p.unpin region -> 0; free view",
      "expect no findings"));
  EXPECT_THAT(trace->names("kind == callback && action != registered || action == dma_read"),
              ElementsAre("", "free_callback", "", "free_callback", "free_callback"));
}

TEST(ReferenceClient, KeepsARegionThatItCannotPut) {
  passing(
      on_gpu("", "region = nvp2p.pin peer memory bytes=64; join worker; nvp2p.unpin region -> 0",
             "process kernel on host\nthread worker in kernel\n  nvp2p.unpin region -> -EACCES\n"
             "expect no findings"));
  const TracePtr trace = simulate(on_gpu(
      "",
      "nvp2p.get_pages memory bytes=64KiB on_free=revoke; region = nvp2p.pin peer memory bytes=64",
      "callback revoke\n  nvp2p.unpin region -> -EIO"));
  EXPECT_THAT(trace->verdict.unmet, IsEmpty());
  ASSERT_THAT(trace->rules(), UnorderedElementsAre("nvp2p.call-in-callback", "object.left-open"));
  EXPECT_EQ(trace->findings[0].blame, "app");
}

TEST(ReferenceClient, IsCleanWhicheverWinsInEachProfile) {
  for (const char* profile : {"legacy", "r515", "current"}) {
    std::set<std::string> endings;
    for (std::uint64_t seed = 1; seed <= 60; ++seed)
      for (const std::string& name :
           passing("nvp2p-client-race", seed, {.settings = {{"profile", profile}}})
               ->names("name in {revoked, released}"))
        endings.insert(name);
    EXPECT_THAT(endings, ElementsAre("released", "revoked")) << profile;
  }
}

TEST(ReferenceClient, AtExitIsReleasedBeforeOrAfterTheProvider) {
  std::set<std::string> endings;
  for (std::uint64_t seed = 1; seed <= 20; ++seed)
    endings.insert(
        passing("node host\ngpu card on host\np2p_client peer on card\nprocess cuda on host\n"
                "thread app in cuda\n  context = nvp2p.open card\n"
                "  memory = nvp2p.alloc context 1\n  nvp2p.pin peer memory\nexpect no findings\n",
                seed)
            ->names("name in {revoked, released}")
            .at(0));
  EXPECT_THAT(endings, ElementsAre("released", "revoked"));
}

TEST(Defects, EachIsCaughtByAGeneralRuleThatBlamesItsMaker) {
  const std::map<std::string, std::pair<std::string, std::string>> catches{
      {"nvp2p.arm-failure-double-free", {"memory.double-free", "card.driver"}},
      {"nvp2p.late-put-reads-table", {"memory.use-after-free", "card.driver"}},
      {"nvp2p.client-reads-revoked", {"memory.use-after-free", "peer.driver"}},
      {"nvp2p.client-frees-context", {"object.leak", "peer.driver"}},
      {"nvp2p.client-skips-put", {"object.leak", "peer.driver"}},
      {"nvp2p.client-lock-inversion", {"lock.deadlock", "peer.driver"}}};
  for (const auto& [defect, expected] : catches) {
    const TracePtr trace = first_failure("nvp2p-client-race", {.defects = {defect}});
    ASSERT_NE(trace, nullptr) << defect;
    const auto finding = std::ranges::find(trace->findings, expected.first, &Finding::rule);
    ASSERT_NE(finding, trace->findings.end()) << defect << ::testing::PrintToString(trace->rules());
    EXPECT_EQ(finding->blame, expected.second) << defect;
  }
}

TEST(GpudirectRevoke, IsCleanWithAClientThatWaits) {
  std::size_t waited_count = 0;
  for (std::uint64_t seed = 1; seed <= 200; ++seed) {
    const TracePtr trace = passing("gpudirect-revoke", seed);
    EXPECT_THAT(trace->rules(), IsEmpty());
    waited_count += trace->count("name == dma && action == waiting") != 0 ? 1U : 0U;
  }
  EXPECT_GT(waited_count, 0);
}

TEST(GpudirectRevoke, SendsTheGpusBytes) {
  const TracePtr trace = passing(on_gpu(
      "",
      "region = nvp2p.pin peer memory offset=65500 bytes=100; view = nvp2p.lend region; write view;"
      "conn = mlx5.create nic rx_size=1 peer=sink; mlx5.send conn buffer=view -> 0; wait idle",
      "fpga nic on host"));
  const Bytes& packet = trace->events[trace->find("bth.opcode == send_only")].bytes;
  // The first test data of a run after those that the card has taken for its addresses.
  bool found = false;
  for (std::uint64_t serial = 1; serial < 8; ++serial)
    found |= !std::ranges::search(packet, pattern_bytes(100, serial)).empty();
  EXPECT_TRUE(found);
}

TEST(GpudirectRevoke, WithoutWaitingTheStaleDmaLeadsBackToTheFree) {
  const TracePtr trace = first_failure("gpudirect-revoke", {.settings = {{"waits", "no"}}});
  ASSERT_NE(trace, nullptr);
  const Finding& finding = trace->verdict.unexpected[0];
  EXPECT_EQ(finding.rule, "mapping.stale-dma");
  EXPECT_EQ(finding.blame, "peer.driver");
  EXPECT_THAT(finding.message, HasSubstr("card.nic reads 2048 bytes at 0xe0000000"));
  std::vector<std::string> causes = causes_of(*trace, finding.seq);
  causes.resize(5);
  EXPECT_THAT(causes, ElementsAre("", "revoked", "revoking", "cuMemFree", "nvp2p.free"));
  // The NIC's own side of the access is the event before, which leads to the send.
  EXPECT_THAT(causes_of(*trace, Seq{raw(finding.seq) - 1}), Contains("mlx5.send"));
}

}  // namespace
}  // namespace fabscope::test
