// The provider beyond the conformance scenarios: settings, lookups, failures and races.

#include <fmt/format.h>

#include <set>

#include "tests/transports/nvp2p/scenarios.h"

namespace fabscope::test {
namespace {

constexpr std::string_view frees_its_table = "callback revoke\n  nvp2p.free_page_table this -> 0\n";

TEST(Pins, FollowThePageSize) {
  for (const auto& [size, code, bytes] :
       {std::tuple("4KiB", 0U, 4096U), {"64KiB", 1U, 65'536U}, {"128KiB", 2U, 131'072U}}) {
    const TracePtr trace = passing(on_gpu(
        fmt::format("page_size={}", size),
        fmt::format(
            "pin = nvp2p.get_pages memory offset={0} bytes={1} -> 0;"
            "nvp2p.read_table pin -> 2; nvp2p.get_pages memory offset={2} bytes={0} -> -EINVAL",
            bytes, 2 * bytes, bytes / 2),
        "expect finding nvp2p.unaligned times=1"));
    EXPECT_THAT(trace->values("table.version", "table.page_size"), ElementsAre(code));
    EXPECT_THAT(page_addresses(*trace), ElementsAre(bar1_base, bar1_base + bytes));
  }
}

TEST(Pins, TakeTheLowestFreePagesWhichNeedNotBeAdjacent) {
  const TracePtr trace = passing(on_gpu(
      "",
      "a = nvp2p.get_pages memory bytes=64KiB; nvp2p.get_pages memory offset=1MiB bytes=64KiB;"
      "nvp2p.put_pages a; c = nvp2p.get_pages memory offset=2MiB bytes=128KiB;"
      "nvp2p.dma c offset=65530 bytes=12 -> 0"));
  EXPECT_THAT(page_addresses(*trace),
              ElementsAre(bar1_base, bar1_base + gpu_page, bar1_base, bar1_base + 2 * gpu_page));
  EXPECT_THAT(trace->values("action == dma_read", "address"),
              ElementsAre(bar1_base + 65'530, bar1_base + 2 * gpu_page));
}

TEST(Pins, AreRolledBackWholeWhenBar1IsFull) {
  // Room for three pages: the second get maps one, shares one, and cannot map two more.
  const TracePtr trace = passing(on_gpu("bar1=37056KiB",
                                        "nvp2p.get_pages memory offset=64KiB bytes=64KiB -> 0;"
                                        "nvp2p.get_pages memory bytes=256KiB -> -ENOMEM"));
  EXPECT_THAT(mapped_counts(*trace), ElementsAre(gpu_page, 2 * gpu_page, gpu_page, 0));
}

TEST(Pins, PersistentOnesShareExtentsOnlyWithEachOther) {
  for (const auto& [profile, get, put] :
       {std::tuple("profile=current", "get_pages_persistent memory", "put_pages_persistent"),
        {"profile=r515", "get_pages memory on_free=none", "put_pages"}}) {
    const TracePtr trace = passing(on_gpu(
        profile, fmt::format("nvp2p.get_pages memory bytes=64KiB; a = nvp2p.{0} bytes=64KiB -> 0;"
                             "b = nvp2p.{0} bytes=64KiB -> 0; nvp2p.free memory; nvp2p.dma a -> 0;"
                             "nvp2p.{1} a -> 0; nvp2p.{1} b -> 0",
                             get, put)));
    EXPECT_THAT(page_addresses(*trace),
                ElementsAre(bar1_base, bar1_base + gpu_page, bar1_base + gpu_page));
    EXPECT_EQ(trace->count("action == entered"), 1);
    EXPECT_THAT(trace->rules(), IsEmpty());
  }
}

TEST(Pins, AreFoundByTokenSpaceAndProcess) {
  passing(on_gpu(
      "",
      "nvp2p.get_pages memory bytes=64KiB token=1 va_space=0xfe00 -> 0;"
      "nvp2p.get_pages memory bytes=64KiB token=9 va_space=0xfe00 -> -EINVAL;"
      "nvp2p.get_pages memory bytes=64KiB va_space=0xfe01 -> -EINVAL;"
      "nvp2p.add_va_space context -> 0xfe01;"
      "nvp2p.get_pages memory bytes=64KiB token=1 va_space=0xfe01 -> -EINVAL;"
      "nvp2p.alloc context 64KiB address=0x7f0000000000 -> -EINVAL;"
      "nvp2p.alloc context 64KiB address=0x7f0000000000 va_space=0xfe01 -> 0;"
      "nvp2p.get_pages memory bytes=64KiB token=1 va_space=0xfe01 -> 0;"
      "second = nvp2p.open card -> 2; nvp2p.alloc second 64KiB address=0x7f0000000000;"
      "nvp2p.get_pages memory bytes=64KiB -> -EIO; nvp2p.close second;"
      "next = nvp2p.alloc context 64KiB; nvp2p.get_pages memory offset=256MiB bytes=64KiB -> 0;"
      "nvp2p.get_pages memory offset=262080KiB bytes=128KiB -> -EINVAL; join stranger",
      "process other on host\nthread stranger in other\n"
      "  nvp2p.get_pages next -> -EINVAL\n  nvp2p.get_pages next token=1 va_space=0xfe00 -> 0"));
}

TEST(Pins, StayWhenAnotherProcessPutsThem) {
  const TracePtr trace =
      passing(on_gpu("", "pin = nvp2p.get_pages memory bytes=64KiB; join worker; nvp2p.free memory",
                     "process kernel on host\nthread worker in kernel\n  nvp2p.put_pages pin -> 0\n"
                     "expect finding nvp2p.put-mismatch times=1"));
  EXPECT_EQ(trace->count("action == entered"), 1);
}

TEST(Pins, OnACoherentLinkBypassBar1UnlessForced) {
  const TracePtr trace =
      passing(on_gpu("coherent=yes",
                     "linked = nvp2p.open card link=nvlink; near = nvp2p.alloc linked 64KiB;"
                     "a = nvp2p.get_pages_persistent near flags=2 -> 0; nvp2p.dma a -> 0;"
                     "b = nvp2p.get_pages_persistent near flags=force_bar1 -> 0; "
                     "nvp2p.dma_map_pages b -> -ENOTSUPP"));
  EXPECT_THAT(trace->values("table.version", "table.flags"), ElementsAre(1, 0));
  EXPECT_THAT(page_addresses(*trace),
              ElementsAre(::testing::Ge(bar1_base + (256U << 20U)), bar1_base));
}

TEST(Profiles, RefuseWhatTheyLack) {
  passing(on_gpu(
      "",
      "nvp2p.open card link=proprietary -> -ENOTSUPP; nvp2p.open card link=nvlink -> -ENOTSUPP;"
      "nvp2p.init_mapping card token=1 -> -ENOTSUPP;"
      "nvp2p.destroy_mapping card token=1 -> -ENOTSUPP;"
      "nvp2p.get_pages memory bytes=64KiB null_data=yes -> 0;"
      "nvp2p.get_pages_persistent memory flags=force_bar1 -> -ENOTSUPP;"
      "nvp2p.lose card; nvp2p.get_pages_persistent memory -> -ENODEV"));
  passing(on_gpu("profile=r515",
                 "nvp2p.get_pages_persistent memory -> -ENOTSUPP;"
                 "nvp2p.init_mapping card token=1 -> -ENOTSUPP"));
  passing(on_gpu("profile=legacy",
                 "nvp2p.get_pages memory bytes=64KiB on_free=none -> -EINVAL;"
                 "nvp2p.get_pages memory bytes=64KiB null_data=yes -> -EINVAL"));
}

TEST(Mailboxes, AreCheckedInOrderAndUndoneWithoutTheDestroyCallback) {
  const TracePtr trace = passing(on_gpu(
      "profile=legacy",
      "box = nvp2p.open card link=proprietary -> 2; mail = nvp2p.alloc box 64KiB;"
      "nvp2p.get_pages mail -> -EINVAL; nvp2p.init_mapping card token=0 architecture=0 -> -EINVAL;"
      "nvp2p.init_mapping card token=9 version=0x10002 -> -ENOTSUPP;"
      "nvp2p.init_mapping card token=9 -> -ENOMEM; nvp2p.init_mapping card token=9 -> -EINVAL;"
      "nvp2p.init_mapping card token=1 -> -ENOTSUPP; nvp2p.destroy_mapping card token=2 -> -EINVAL;"
      "nvp2p.init_mapping card token=2 version=0x10000 -> 0; nvp2p.get_pages mail on_free=revoke "
      "-> 0;"
      "nvp2p.destroy_mapping card token=2 -> 0; nvp2p.get_pages mail -> -EINVAL; nvp2p.close box",
      fmt::format("{}fault fail_alloc once where name == stack\nexpect no findings",
                  frees_its_table)));
  EXPECT_THAT(trace->names("action == entered"), ElementsAre("free_callback"));
}

TEST(DmaMappings, AreCheckedAndGoWithTheirTable) {
  const TracePtr trace = passing(on_gpu(
      "",
      "pin = nvp2p.get_pages memory bytes=64KiB; nvp2p.dma_map_pages pin peer=null -> -EINVAL;"
      "nvp2p.dma_map_pages pin peer=remote -> -ENOTSUPP; a = nvp2p.dma_map_pages pin -> 0;"
      "b = nvp2p.dma_map_pages pin peer=second -> 0; nvp2p.dma_unmap_pages a peer=null -> -EINVAL;"
      "nvp2p.dma_unmap_pages a -> 0; nvp2p.dma_unmap_pages a -> 0; nvp2p.put_pages pin -> 0",
      "expect no findings"));
  EXPECT_EQ(trace->count("object == dma_mapping && action == freed"), 2);
}

TEST(Revocation, GoesCallbackThenTableThenExtentsThenMemory) {
  for (const auto& [order, first] : {std::pair("revokes=oldest", "a"), {"revokes=newest", "b"}}) {
    const TracePtr trace = passing(on_gpu(order,
                                          "a = nvp2p.get_pages memory bytes=64KiB on_free=revoke;"
                                          "b = nvp2p.get_pages memory offset=64KiB bytes=64KiB "
                                          "on_free=revoke; nvp2p.free memory -> 0;"
                                          "nvp2p.free memory -> -EINVAL",
                                          "callback revoke\n  nvp2p.read_table this -> 1\n  "
                                          "nvp2p.dma this -> 0\nexpect no findings"));
    std::vector<Action> actions;
    for (const std::size_t position : trace->where(
             "action in {left, unmapped} || action == freed && object in {page_table, memory}"))
      actions.push_back(trace->events[position].plain.action);
    EXPECT_THAT(actions, ElementsAre(Action::left, Action::freed, Action::unmapped, Action::left,
                                     Action::freed, Action::unmapped, Action::freed));
    EXPECT_EQ(trace->find("name == revoking"),
              trace->find(fmt::format("name == revoking && object == {}", first)));
  }
}

TEST(Revocation, LeavesALegacyTableAndMappingToTheClient) {
  passing(on_gpu("profile=legacy",
                 "pin = nvp2p.get_pages memory bytes=64KiB; mapping = nvp2p.dma_map_pages pin;"
                 "nvp2p.free memory; nvp2p.read_table pin -> 1; nvp2p.free_page_table pin -> 0;"
                 "nvp2p.free_dma_mapping mapping -> 0",
                 "expect no findings"));
}

TEST(Revocation, APutInALegacyCallbackDeadlocks) {
  passing(on_gpu("profile=legacy",
                 "nvp2p.get_pages memory bytes=64KiB on_free=revoke; nvp2p.free memory",
                 "callback revoke\n  nvp2p.put_pages this\nexpect finding lock.deadlock times=1\n"
                 "expect finding nvp2p.call-in-callback times=1"));
}

TEST(Races, AFreeDuringGetHasEachOutcomeOfItsProfile) {
  const auto outcomes = [](std::string_view profile) {
    const std::string scenario =
        on_gpu(profile, "nvp2p.free memory; join client",
               fmt::format("{}thread client on host\n  nvp2p.get_pages memory bytes=64KiB "
                           "on_free=revoke\nexpect no findings",
                           frees_its_table));
    std::set<std::string> found;
    for (std::uint64_t seed = 1; seed <= 250; ++seed) {
      const std::vector<std::string> names =
          passing(scenario, seed)
              ->names(
                  "name == cancelled || action == entered || name == nvidia_p2p_get_pages && "
                  "kind == return");
      found.insert(fmt::to_string(fmt::join(names, " ")));
    }
    return found;
  };
  const std::string get = "nvidia_p2p_get_pages";
  EXPECT_THAT(outcomes("profile=current"),
              UnorderedElementsAre(get, "cancelled " + get, "free_callback " + get,
                                   get + " free_callback"));
  EXPECT_THAT(outcomes("profile=legacy"),
              UnorderedElementsAre(get, "free_callback " + get, get + " free_callback"));
}

TEST(Failures, OfEachAllocationAndMappingLeaveNothingBehind) {
  for (const char* profile : {"profile=legacy", "profile=r515", "profile=current"}) {
    for (const char* fault : {"fail_alloc", "fail_map"}) {
      std::uint64_t nth = 0;
      for (bool struck = true; struck;) {
        const TracePtr trace =
            passing(on_gpu(profile,
                           "a = nvp2p.pin peer memory offset=64KiB bytes=1; b = nvp2p.pin peer "
                           "memory bytes=192KiB;"
                           "c = nvp2p.pin peer memory bytes=1 persistent=yes; nvp2p.unpin a; "
                           "nvp2p.unpin b; nvp2p.unpin c",
                           fmt::format("fault {} nth={}\nexpect no findings", fault, ++nth)));
        struck = trace->count("kind == fault") != 0;
        EXPECT_EQ(trace->count("action in {allocated, mapped}"),
                  trace->count("action in {freed, unmapped}"));
      }
      EXPECT_GT(nth, 3);
    }
  }
}

}  // namespace
}  // namespace fabscope::test
