// Makes each nvp2p rule fire, and the general ones that stand for its other invariants.

#include "core/transports/nvp2p/wire/descriptors.h"
#include "tests/support/fuzzing.h"
#include "tests/support/rule_cases.h"
#include "tests/transports/nvp2p/scenarios.h"

namespace fabscope::test {
namespace {

std::vector<RuleCase> provider_cases() {
  const std::string driver = "card.driver";
  const std::string map = "nvp2p-map";
  const std::string revoke = "nvp2p-put-in-callback";
  const std::string table = "name == page_table && action == sent";
  const std::string pages = "name == pages && action == sent";
  const auto contents = [&](const std::string& filter, const Edit& edit) {
    return by_editing("nvp2p.table-contents", driver, map, filter, edit);
  };
  const BitField& address = nvp2p::page::physical_address;
  return {
      contents(table, set_field(nvp2p::page_table::version, 0x10002)),
      contents(table, set_field(nvp2p::page_table::page_size, 0)),
      contents(table, set_field(nvp2p::page_table::entries, 3)),
      contents(pages, set_field(address, bar1_base + 4096)),
      contents(pages, set_field(address, bar1_base - gpu_page)),
      contents(pages, set_field(address, bar1_base + gpu_page)),
      contents("dma.version", set_field(nvp2p::dma_mapping::entries, 1)),
      by_editing("nvp2p.needless-error", driver, map,
                 "name == nvidia_p2p_get_pages && kind == return",
                 set_value("result", -std::uint64_t{ENOMEM})),
      by_editing("nvp2p.extent-overlap", driver, "nvp2p-extents",
                 "action == created && name == \"memory+0x20000\"",
                 set_value("address", 0x7f00'0001'0000)),
      by_editing("nvp2p.extent-count", driver, "nvp2p-extents", "references == 2", drop),
      by_editing("nvp2p.extent-count", driver, "nvp2p-extents",
                 "action == destroyed && object == \"memory+0x0\"", drop),
      by_editing("nvp2p.bar1-accounting", driver, map, "mapped == 0", drop),
      by_editing("nvp2p.bar1-accounting", driver, "nvp2p-bar1-full",
                 "action == created && name == bar1", set_value("size", 255U << 20U)),
      by_editing("nvp2p.early-unmap", driver, revoke, "name == revoked",
                 move_after("action == unmapped")),
      by_editing("nvp2p.failure-residue", driver, "nvp2p-refusals",
                 "action == freed && object == page_table", drop),
      by_editing("nvp2p.failure-residue", driver, map,
                 "name == nvidia_p2p_get_pages && kind == return", set_value("result", UINT64_MAX)),
      by_editing("nvp2p.pin-transition", driver, revoke, "name == revoked", rename_to("released")),
      by_editing("nvp2p.pin-transition", driver, revoke, "action == entered", repeat),
      by_editing("nvp2p.pin-transition", driver, revoke, "action == left",
                 move_after("name == revoked")),
      by_editing("nvp2p.pin-transition", driver, map, "name == released", repeat),
      by_editing("nvp2p.pin-transition", driver, "nvp2p-persistent", "name == orphaned",
                 rename_to("released")),
      by_editing("nvp2p.destroy-order", driver, "nvp2p-mailbox",
                 "name == destroy_callback && action == entered", repeat),
      by_editing("nvp2p.destroy-order", driver, "nvp2p-mailbox", "name == revoked",
                 move_after("name == destroy_callback && action == entered")),
  };
}

std::vector<RuleCase> client_cases() {
  const auto with_pin = [](const std::string& rule, const std::string& lines,
                           std::string_view settings = "", std::string_view rest = "") {
    return by_running(rule, "app",
                      on_gpu(settings, "pin = nvp2p.get_pages memory bytes=64KiB; " + lines, rest));
  };
  const std::string revoked = "nvp2p.free memory; ";
  const std::string mapped = "mapping = nvp2p.dma_map_pages pin; ";
  const std::string persistent = "kept = nvp2p.get_pages_persistent memory bytes=64KiB; ";
  const std::string legacy = "profile=legacy";
  return {
      by_running("nvp2p.call-in-callback", "app", "nvp2p-put-in-callback"),
      with_pin("nvp2p.atomic-call", "lock spin; nvp2p.put_pages pin; unlock spin", "",
               "spinlock spin"),
      with_pin("nvp2p.atomic-call",
               "conn = mlx5.create nic; mlx5.send conn on_complete=sent; wait idle", "",
               "fpga nic on host\ncallback sent\n  nvp2p.put_pages pin"),
      by_running("nvp2p.unaligned", "app", "nvp2p-refusals"),
      with_pin("nvp2p.data-freed",
               "data = alloc 8; nvp2p.get_pages memory bytes=64KiB data=data; free data"),
      with_pin("nvp2p.map-outside-pin", "nvp2p.mmap pin offset=4096 bytes=64KiB"),
      by_editing("nvp2p.client-assertion", "card.driver", "nvp2p-map", "name == closed",
                 rename_to("BUG_ON")),
      with_pin("nvp2p.stale-table", "nvp2p.put_pages pin; nvp2p.put_pages pin"),
      with_pin("nvp2p.stale-table", revoked + "nvp2p.put_pages pin; nvp2p.put_pages pin"),
      with_pin("nvp2p.stale-table", revoked + "nvp2p.put_pages pin token=1"),
      with_pin("nvp2p.stale-table", revoked + "nvp2p.dma_map_pages pin"),
      with_pin("nvp2p.stale-table", mapped + revoked + "nvp2p.dma_unmap_pages mapping"),
      with_pin("nvp2p.stale-table",
               persistent + "nvp2p.put_pages_persistent kept; nvp2p.put_pages_persistent kept"),
      with_pin("nvp2p.late-put", revoked + "nvp2p.put_pages pin", "profile=r515"),
      with_pin("nvp2p.put-mismatch", "nvp2p.put_pages pin token=1"),
      with_pin("nvp2p.put-mismatch", "nvp2p.put_pages_persistent pin"),
      with_pin("nvp2p.put-mismatch", persistent + "nvp2p.put_pages kept"),
      with_pin("nvp2p.bad-free", "nvp2p.free_page_table pin", legacy),
      with_pin("nvp2p.bad-free", revoked + "nvp2p.free_page_table pin; nvp2p.free_page_table pin",
               legacy),
      with_pin("nvp2p.bad-free", mapped + "nvp2p.free_dma_mapping mapping", legacy),
      with_pin("nvp2p.needless-free", "nvp2p.free_page_table pin"),
      with_pin("nvp2p.never-freed", revoked + "heal", legacy),
      with_pin("nvp2p.never-freed", mapped + revoked + "nvp2p.free_page_table pin", legacy),
      with_pin("nvp2p.wrong-peer", mapped + "nvp2p.dma_unmap_pages mapping peer=second"),
      with_pin("nvp2p.version-unchecked", "nvp2p.read_table pin check_version=no"),

      with_pin("memory.use-after-free", revoked + "nvp2p.read_table pin"),
      with_pin("mapping.stale-dma", revoked + "nvp2p.dma pin"),
      with_pin("mapping.stale-dma", "view = nvp2p.mmap pin; " + revoked + "write view"),
      // The page is still mapped: for a pin that shares its extent, and then for other memory.
      with_pin("mapping.stale-dma",
               "nvp2p.get_pages memory bytes=64KiB; nvp2p.put_pages pin; nvp2p.dma pin"),
      with_pin("mapping.stale-dma", revoked + "next = nvp2p.alloc context 1; nvp2p.get_pages next; "
                                              "nvp2p.dma pin access=write -> 0"),
      with_pin("memory.out-of-bounds",
               "view = nvp2p.mmap pin bytes=4096; read view offset=4096 bytes=1"),
      with_pin("object.left-open", persistent + "heal"),
  };
}

std::vector<RuleCase> nvp2p_cases() {
  std::vector<RuleCase> cases = provider_cases();
  std::ranges::move(client_cases(), std::back_inserter(cases));
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(nvp2p_cases()));

TEST(RuleCases, CoverEveryRule) {
  // Only a log gives these, and they are tested with the logs.
  EXPECT_THAT(rules_without_case("nvp2p", nvp2p_cases()),
              ::testing::IsSubsetOf<std::string_view>(
                  {"nvp2p.still-pinned", "nvp2p.never-returns", "nvp2p.trace-gap"}));
}

TEST(Fuzzing, NoRuleFailsARandomRun) { EXPECT_THAT(random_failures("nvp2p", 1000), IsEmpty()); }

TEST(Fuzzing, RandomRunsReachEachDefect) { EXPECT_THAT(defects_missed("nvp2p", 5000), IsEmpty()); }

}  // namespace
}  // namespace fabscope::test
