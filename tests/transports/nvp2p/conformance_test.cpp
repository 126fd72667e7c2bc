// The built-in scenarios against figures that were worked out from the providers' sources.

#include "tests/transports/nvp2p/scenarios.h"

namespace fabscope::test {
namespace {

class Conformance : public ::testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Seeds, Conformance, ::testing::ValuesIn(seeds));

/// The count of mapped BAR1 at each event that matches.
std::vector<std::uint64_t> mapped_at(const Trace& trace, std::string_view filter) {
  const std::vector<std::size_t> changes = trace.where("object == bar1 && kind == state");
  const std::vector<std::uint64_t> counts = mapped_counts(trace);
  std::vector<std::uint64_t> found;
  for (const std::size_t position : trace.where(filter)) {
    const auto earlier =
        static_cast<std::size_t>(std::ranges::lower_bound(changes, position) - changes.begin());
    found.push_back(earlier == 0 ? 0 : counts[earlier - 1]);
  }
  return found;
}

constexpr std::string_view gets_and_puts =
    "kind == return && name in {nvidia_p2p_get_pages, nvidia_p2p_put_pages}";

TEST_P(Conformance, GetMapUnmapPut) {
  const TracePtr trace = passing("nvp2p-map", GetParam());
  EXPECT_THAT(trace->values("name == nvidia_p2p_get_pages", "address"),
              ElementsAre(0x7f00'0000'0000));
  EXPECT_THAT(trace->values("table.version", "table.version"), ElementsAre(0x0002'0000));
  EXPECT_THAT(trace->values("table.version", "table.page_size"), ElementsAre(1));
  EXPECT_THAT(trace->values("table.version", "table.entries"), ElementsAre(2));
  EXPECT_THAT(trace->values("table.version", "table.flags"), ElementsAre(0));
  EXPECT_THAT(page_addresses(*trace), ElementsAre(bar1_base, bar1_base + gpu_page));
  for (const char* name : {"page.wreqmb_h", "page.rreqmb_h", "page.rreqmb_0"})
    EXPECT_THAT(trace->values("name == pages", name), ElementsAre(0, 0));
  EXPECT_THAT(trace->values("dma.version", "dma.version"), ElementsAre(0x0002'0003));
  EXPECT_EQ(trace->values("dma.version", "dma.address"), page_addresses(*trace));
  EXPECT_THAT(mapped_counts(*trace), ElementsAre(131'072, 0));
}

TEST_P(Conformance, Refusals) {
  EXPECT_THAT(mapped_counts(*passing("nvp2p-refusals", GetParam())), IsEmpty());
  for (const char* profile : {"profile=legacy", "profile=r515"})
    passing(on_gpu(profile,
                   "pin = nvp2p.get_pages memory bytes=65544 -> 0; nvp2p.read_table pin -> 2;"
                   "nvp2p.put_pages pin -> 0",
                   "expect finding nvp2p.unaligned"),
            GetParam());
}

TEST_P(Conformance, SharedExtents) {
  const TracePtr trace = passing("nvp2p-extents", GetParam());
  EXPECT_THAT(page_addresses(*trace),
              ElementsAre(bar1_base, bar1_base + gpu_page, bar1_base + gpu_page,
                          bar1_base + 2 * gpu_page, bar1_base + 3 * gpu_page));
  EXPECT_THAT(trace->values("object == \"memory+0x0\"", "references"), ElementsAre(1, 2, 1, 0));
  EXPECT_THAT(trace->values("object == \"memory+0x20000\"", "references"), ElementsAre(1, 0));
  EXPECT_THAT(mapped_at(*trace, gets_and_puts), ElementsAre(131'072, 262'144, 262'144, 0));
}

TEST(Bar1, WhenFullAdmitsOnlyWhatIsMapped) {
  const TracePtr trace = passing("nvp2p-bar1-full");
  EXPECT_THAT(trace->values("table.entries", "table.entries"), ElementsAre(3520, 1));
  EXPECT_EQ(page_addresses(*trace).back(), bar1_base);
  EXPECT_THAT(mapped_at(*trace, gets_and_puts),
              ElementsAre(230'686'720, 230'686'720, 230'686'720, 230'686'720, 0));
}

TEST_P(Conformance, PutInTheCallback) {
  const TracePtr trace = passing("nvp2p-put-in-callback", GetParam());
  EXPECT_THAT(mapped_at(*trace, "action in {entered, left}"), ElementsAre(65'536, 65'536));
  EXPECT_THAT(mapped_at(*trace, "name == cuMemFree && kind == return"), ElementsAre(0));
  EXPECT_THAT(trace->rules(), ElementsAre("nvp2p.call-in-callback"));
}

TEST_P(Conformance, DeadlockIsReportedAsItsCycle) {
  const TracePtr trace = passing("nvp2p-deadlock", GetParam());
  const auto finding = std::ranges::find(trace->findings, "lock.deadlock", &Finding::rule);
  ASSERT_NE(finding, trace->findings.end());
  EXPECT_EQ(finding->message,
            "client waits for lock api.lock, held by app; app (in free_callback) waits for lock "
            "table, held by client");
  EXPECT_EQ(finding->blame, "client");
}

TEST_P(Conformance, PutWaitsForTheRevocation) {
  for (const auto& [profile, result] :
       {std::pair("current", "0"), {"r515", "0"}, {"legacy", "-22"}}) {
    const TracePtr trace = passing("nvp2p-late-put", GetParam(),
                                   {.settings = {{"profile", profile}, {"put_result", result}}});
    EXPECT_LT(trace->find("action == left"),
              trace->find("name == nvidia_p2p_put_pages && kind == return"));
    EXPECT_EQ(trace->rules(), profile == std::string("r515")
                                  ? std::vector<std::string>{"nvp2p.late-put"}
                                  : std::vector<std::string>{});
  }
}

TEST_P(Conformance, PersistentPinOutlivesItsProcess) {
  const TracePtr trace = passing("nvp2p-persistent", GetParam());
  EXPECT_THAT(trace->names("object == pin && kind == state"),
              ElementsAre("pinning", "persistent", "orphaned", "released"));
  EXPECT_THAT(trace->values("action == dma_read", "address"), ElementsAre(bar1_base));
  EXPECT_THAT(mapped_at(*trace, "name == nvidia_p2p_put_pages_persistent && kind == return"),
              ElementsAre(65'536, 0));
  EXPECT_GT(trace->find("object == memory && action == freed"), trace->find("name == released"));
}

TEST_P(Conformance, Mailboxes) {
  const TracePtr trace = passing("nvp2p-mailbox", GetParam());
  EXPECT_THAT(trace->names("action == entered"), ElementsAre("free_callback", "destroy_callback"));
  EXPECT_THAT(trace->values("table.version", "table.version"), ElementsAre(0x0001'0001));
  EXPECT_THAT(trace->values("name == pages", "page.wreqmb_h"), ElementsAre(Not(0)));
  EXPECT_THAT(trace->values("name == pages", "page.rreqmb_h"), ElementsAre(Not(0)));
  EXPECT_THAT(trace->values("name == pages", "page.rreqmb_0"), ElementsAre(0));
  // The GPU's mailbox is filled in, and the device's is left as it was.
  const auto before = trace->values("name == params && action == delivered", "mailbox.wmb_data");
  EXPECT_THAT(trace->values("name == params && action == sent", "mailbox.wmb_data"),
              ElementsAre(Not(before.at(0)), before.at(1)));
}

}  // namespace
}  // namespace fabscope::test
