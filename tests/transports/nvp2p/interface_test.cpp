// The constants and layouts of the header, and the provider as a C++ caller sees it.

#include <cerrno>

#include "core/transports/nvp2p/model/pinned_pages.h"
#include "core/transports/nvp2p/wire/descriptors.h"
#include "tests/transports/nvp2p/scenarios.h"

namespace fabscope::test {
namespace {

using ::testing::IsSupersetOf;
using ::testing::Key;
using ::testing::Pair;
using namespace nvp2p;

TEST(Header, Constants) {
  EXPECT_THAT((std::array{architecture_tesla, architecture_fermi, architecture_current}),
              ElementsAre(0, 1, 1));
  EXPECT_THAT((std::array{params_address_index_gpu, params_address_index_third_party_device,
                          params_address_index_max, page_size_count, gpu_uuid_len}),
              ElementsAre(0, 1, 1, 3, 16));
  EXPECT_THAT((std::array{raw(PageSize::kib4), raw(PageSize::kib64), raw(PageSize::kib128)}),
              ElementsAre(0, 1, 2));
  EXPECT_THAT((std::array{params_version, page_table_version(Profile::legacy),
                          page_table_version(Profile::r515), page_table_version(Profile::current),
                          dma_mapping_version}),
              ElementsAre(0x10001, 0x10001, 0x10002, 0x20000, 0x20003));
  EXPECT_THAT((std::array{flags_default, flags_force_bar1_mapping, page_table_flags_cpu_cacheable}),
              ElementsAre(0, 1, 1));
  EXPECT_THAT((std::array{params::size, mailbox::size, page::size, dma_mapping::size,
                          page_table::size_in(Profile::legacy), page_table::size_in(Profile::r515),
                          page_table::size_in(Profile::current)}),
              ElementsAre(104, 48, 32, 40, 24, 32, 40));
  EXPECT_EQ(enotsupp, 524);
}

TEST(Header, VersionsAreCompatibleUpwardWithinAMajor) {
  EXPECT_EQ(major_version(0x0002'0003), 2);
  EXPECT_EQ(minor_version(0x0002'0003), 3);
  EXPECT_TRUE(page_table_version_compatible(0x0001'0002, Profile::legacy));
  EXPECT_FALSE(page_table_version_compatible(0x0001'0001, Profile::r515));
  EXPECT_FALSE(page_table_version_compatible(0x0002'0000, Profile::r515));
  EXPECT_TRUE(dma_mapping_version_compatible(0x0002'0004));
  EXPECT_FALSE(dma_mapping_version_compatible(0x0002'0002));
}

/// Bytes that each hold their own offset, after the given start.
std::string counting_hex(std::size_t size, std::string_view start) {
  Bytes bytes = start.empty() ? Bytes() : from_hex(start);
  while (bytes.size() < size) bytes.push_back(static_cast<std::uint8_t>(bytes.size()));
  return to_hex(bytes);
}

TEST(Header, MembersLieAtTheirOffsets) {
  EXPECT_THAT(decoded("nvp2p-params", counting_hex(104, "01000100 01000000")),
              UnorderedElementsAre(Pair("params.version", "0x10001"),
                                   Pair("params.architecture", "1 (fermi)"),
                                   Pair("mailbox.wmb_addr", "0xf0e0d0c0b0a0908"),
                                   Pair("mailbox.wmb_data", "0x1716151413121110"),
                                   Pair("mailbox.rreq_addr", "0x1f1e1d1c1b1a1918"),
                                   Pair("mailbox.rcomp_addr", "0x2726252423222120")));
  EXPECT_EQ(params::addresses_offset(params_address_index_third_party_device), 56);
  EXPECT_THAT(
      decoded("nvp2p-pages", counting_hex(32, "")),
      UnorderedElementsAre(Pair("page.physical_address", "0x706050403020100"),
                           Pair("page.wreqmb_h", "0xb0a0908"), Pair("page.rreqmb_h", "0xf0e0d0c"),
                           Pair("page.rreqmb_0", "0x13121110")));
  EXPECT_THAT(decoded("nvp2p-page-table", counting_hex(40, "00000200 01000000")),
              UnorderedElementsAre(
                  Pair("table.version", "0x20000"), Pair("table.page_size", "1 (64KiB)"),
                  Pair("table.pages", "0xf0e0d0c0b0a0908"),
                  Pair("table.entries", std::to_string(0x1312'1110)),
                  Pair("table.gpu_uuid", "0x1f1e1d1c1b1a1918"), Pair("table.flags", "0x23222120")));
  EXPECT_THAT(
      decoded("nvp2p-dma-mapping", counting_hex(48, "03000200 02000000 01000000")),
      UnorderedElementsAre(
          Pair("dma.version", "0x20003"), Pair("dma.page_size_type", "2 (128KiB)"),
          Pair("dma.entries", "1"), Pair("dma.dma_addresses", "0x1716151413121110"),
          Pair("dma.private", "0x1f1e1d1c1b1a1918"), Pair("dma.pci_dev", "0x2726252423222120"),
          Pair("dma.address", "0x2f2e2d2c2b2a2928")));
}

TEST(Header, ATablesVersionSettlesItsMembers) {
  EXPECT_THAT(decoded("nvp2p-page-table", counting_hex(24, "01000100")).size(), 4);
  EXPECT_THAT(decoded("nvp2p-page-table", counting_hex(32, "02000100")).size(), 5);
  EXPECT_THAT(decoded("nvp2p-page-table", counting_hex(40, "00000300")),
              UnorderedElementsAre(Key("table.version"), Key("problem")));
  for (const auto& [layout, hex] : {std::pair("nvp2p-page-table", counting_hex(40, "01000100")),
                                    {"nvp2p-page-table", "01"},
                                    {"nvp2p-params", counting_hex(103, "")},
                                    {"nvp2p-pages", counting_hex(33, "")},
                                    {"nvp2p-dma-mapping", counting_hex(39, "03000200")},
                                    {"nvp2p-dma-mapping", counting_hex(40, "03000100")},
                                    {"nvp2p-dma-mapping", counting_hex(44, "03000200")}})
    EXPECT_THAT(decoded(layout, hex), IsSupersetOf({Key("problem")})) << layout << ' ' << hex;
}

Task<> store_result(std::function<Task<int>()> function, int& result) {
  result = co_await function();
}

/// A provider on a machine of its own, with no scenario.
struct DirectCaller {
  explicit DirectCaller(Profile profile) : provider(machine, node, "card", {.profile = profile}) {}

  int call(const std::function<Task<int>()>& function) {
    int result = INT32_MIN;
    thread.start(store_result(function, result));
    while (!machine.scheduler.idle()) machine.scheduler.step();
    return result;
  }

  Trace trace;
  SeededChoices choices{1};
  Checker checker{registry().rule_sets(), trace};
  Machine machine{{&checker, &choices, &checker.state(), registry().layouts(), {}}};
  Node& node = machine.add_node("host");
  Provider provider;
  Thread thread{machine.scheduler, node.power, node.subject, "caller"};
};

Task<> count_run(int& count) {
  ++count;
  co_return;
}

TEST(DirectCalls, TakesNullAsEachProfileDoes) {
  const PciDevice device{0x1000};
  DmaMappingPtr mapping;
  for (const Profile profile : {Profile::legacy, Profile::r515, Profile::current}) {
    DirectCaller caller(profile);
    Provider& gpu = caller.provider;
    const bool legacy = profile == Profile::legacy;
    const bool current = profile == Profile::current;
    EXPECT_EQ(caller.call([&] { return gpu.put_pages({}, {}, {}, {}, nullptr); }),
              current ? 0 : -EINVAL);
    EXPECT_EQ(caller.call([&] { return gpu.put_pages_persistent({}, nullptr, 0); }),
              current ? 0 : -enotsupp);
    EXPECT_EQ(caller.call([&] { return gpu.init_mapping(nvp2p::Token{1}, {}, {}); }),
              legacy ? -EINVAL : -enotsupp);
    EXPECT_EQ(caller.call([&] { return gpu.dma_map_pages(device, nullptr, mapping); }), -EINVAL);
    EXPECT_EQ(caller.call([&] { return gpu.dma_unmap_pages(device, nullptr, nullptr); }), -EINVAL);
    EXPECT_EQ(gpu.free_page_table(nullptr), legacy ? -EINVAL : 0);
    EXPECT_EQ(gpu.free_dma_mapping(nullptr), legacy ? -EINVAL : 0);
    EXPECT_THAT(caller.trace.rules(), IsEmpty());
  }
}

TEST(DirectCalls, ServesAndJudgesACallerThatIsNoScenario) {
  DirectCaller caller(Profile::current);
  Provider& gpu = caller.provider;
  const Requester me{gpu.node.subject.id, gpu.node.subject};
  ContextPtr context;
  AllocationPtr memory;
  PinPtr table;
  int run_count = 0;
  const auto get = [&](std::uint64_t length) {
    return caller.call([&] {
      return gpu.get_pages(me, {}, {}, memory->address(), length, table,
                           {[&] { return count_run(run_count); }, 1});
    });
  };
  ASSERT_EQ(caller.call([&] { return gpu.create_context(me.process, Link::bar1, "c", context); }),
            0);
  ASSERT_EQ(caller.call([&] { return gpu.allocate(context, {"m", 2 * gpu_page}, memory); }), 0);
  EXPECT_EQ(get(0), -EINVAL);
  EXPECT_EQ(get(0 - gpu_page), -ENOMEM);
  EXPECT_EQ(table, nullptr);
  ASSERT_EQ(get(2 * gpu_page), 0);
  EXPECT_EQ(gpu.bar1().mapped(), 2 * gpu_page);

  // A write across a page boundary lands in the GPU's own bytes.
  const Bytes written = pattern_bytes(100, 1);
  const PinnedPages pages = PinnedPages::read_unchecked(gpu, table);
  ASSERT_TRUE(pages.store(gpu_page - 50, written, me.process));
  Bytes found(100);
  memory->block->load(gpu_page - 50, found);
  EXPECT_EQ(found, written);

  EXPECT_EQ(caller.call([&] { return gpu.free(memory); }), 0);
  EXPECT_EQ(run_count, 1);
  EXPECT_FALSE(pages.load(0, found, me.process));
  EXPECT_THAT(caller.trace.rules(), ElementsAre("nvp2p.version-unchecked", "mapping.stale-dma"));
}

}  // namespace
}  // namespace fabscope::test
