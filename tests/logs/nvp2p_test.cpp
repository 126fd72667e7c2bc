#include <fmt/format.h>

#include "core/base/text.h"
#include "tests/logs/logs.h"

namespace fabscope::test {
namespace {

/// From such as "1 put pt=0x10" and "1 put_ret ret=0". Threads 1 to 9 are of one process.
std::string ftrace(const std::vector<std::string>& probes) {
  const std::map<std::string_view, std::string_view> symbols{
      {"get", "nvidia_p2p_get_pages"},
      {"put", "nvidia_p2p_put_pages"},
      {"getp", "nvidia_p2p_get_pages_persistent"},
      {"putp", "nvidia_p2p_put_pages_persistent"},
      {"map", "nvidia_p2p_dma_map_pages"},
      {"unmap", "nvidia_p2p_dma_unmap_pages"},
      {"freept", "nvidia_p2p_free_page_table"},
      {"cb", "nv_p2p_mem_info_free_callback"}};
  std::string log = "# tracer: nop\n";
  for (int time = 0; const std::string& probe : probes) {
    const std::vector<std::string_view> words = split(probe, ' ');
    if (probe.starts_with("CPU")) {
      log += probe + '\n';
      continue;
    }
    const std::string_view symbol = symbols.at(words[1].substr(0, words[1].find('_')));
    log += fmt::format(
        "{:>16}-{:<7} ({:>7}) [003] {} 8123.{:06}: {}: ({}) {}\n", "my app-x", words[0],
        words[0].size() == 1 ? "1" : words[0], words[0] == "9" ? "d.h1." : "d..1.", ++time,
        words[1],
        fmt::format(fmt::runtime(words[1].ends_with("_ret") ? "f+0x6c/0x140 [gdrdrv] <- {}"
                                                            : "{}+0x0/0x90 [nvidia]"),
                    symbol),
        fmt::join(words.begin() + 2, words.end(), " "));
  }
  return log;
}

using Probes = std::vector<std::string>;

Probes operator+(Probes first, const Probes& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// The table is at 0x8010, but only its first use shows that.
Probes gets(std::string_view length = "131072") {
  return {fmt::format("1 get token=0x0 vas=0x0 va=0x7f0000000000 len={} out=0x50 cb=0xc0 data=0xd0",
                      length),
          "1 get_ret ret=0"};
}
Probes puts(int thread = 1, int result = 0) {
  return {fmt::format("{} put token=0x0 vas=0x0 va=0x7f0000000000 pt=0x8010", thread),
          fmt::format("{} put_ret ret={}", thread, result)};
}
Probes calls_back(const Probes& inside = {}) {
  return Probes{"2 cb info=0x8000 cb=0xc0 data=0xd0"} + inside + Probes{"2 cb_ret ret=0"};
}
Probes maps(std::string_view peer = "0xe0") {
  return {"1 map peer=0xe0 pt=0x8010 out=0x58", "1 map_ret ret=0",
          fmt::format("1 unmap peer={} pt=0x8010 map=0x9000", peer), "1 unmap_ret ret=0"};
}

TEST(ProbeLog, CorrectClientsRaiseNothing) {
  const Probes free_table{"2 freept pt=0x8010", "2 freept_ret ret=0"};
  for (const Probes& probes :
       {gets() + maps() + puts() + gets() + maps() + puts(3),
        gets() + calls_back(free_table) + puts(), gets() + calls_back(free_table) + gets() + puts(),
        Probes{gets()[0]} + calls_back() + Probes{gets()[1]},
        gets() + Probes{puts()[0]} + calls_back() + Probes{puts()[1]},
        gets() + Probes{puts(3)[0]} + gets() + Probes{puts(3)[1]} + puts(),
        Probes{"1 get_ret ret=0"} + puts() + calls_back(), Probes{gets()[0], "1 get_ret ret=-22"},
        Probes{gets()[0], puts()[0], gets()[0], calls_back()[0], free_table[0]},
        Probes{"1 getp va=0x7f0000000000 len=65536 out=0x50 flags=0x0",
               "1 getp_ret ret=0 pt=0x8010", "20 putp va=0x7f0000000000 pt=0x8010 flags=0x0",
               "20 putp_ret ret=0"}}) {
    const Read read = read_log(ftrace(probes));
    EXPECT_THAT(read.findings, IsEmpty()) << ftrace(probes);
    EXPECT_THAT(read.events, Contains(HasSubstr("called host/nvidia.ko nvidia_p2p_")));
  }
}

TEST(ProbeLog, RulesFire) {
  Probes long_run;
  for (std::size_t count = 0; count <= State::dead_history; ++count)
    long_run = std::move(long_run) + gets() + puts();
  const std::vector<std::pair<std::string, Probes>> cases{
      {"nvp2p.call-in-callback", gets() + calls_back(puts(2, -5))},
      {"nvp2p.stale-table", long_run + puts()},
      {"nvp2p.stale-table", gets() + calls_back() + Probes{maps()[0], maps()[1]}},
      {"nvp2p.put-mismatch", gets() + puts(20) + calls_back()},
      {"nvp2p.unaligned", {gets("65544")[0], "1 get_ret ret=-22"}},
      {"nvp2p.atomic-call", gets() + puts(9)},
      {"nvp2p.wrong-peer", gets() + maps("0xe8") + puts()},
      {"nvp2p.needless-free", gets() + maps() + Probes{"1 freept pt=0x8010"} + puts()},
      {"nvp2p.still-pinned", gets()},
      {"nvp2p.never-returns", gets() + Probes{calls_back()[0], puts()[0]}},
      {"nvp2p.trace-gap", gets() + puts() + gets() + Probes{"CPU:3 [LOST 12 EVENTS]"} + puts() +
                              Probes{"CPU:3 [LOST EVENTS]"} + puts() + gets()}};
  for (const auto& [rule, probes] : cases)
    EXPECT_THAT(read_log(ftrace(probes)).rules, AllOf(Not(IsEmpty()), Each(rule)))
        << ftrace(probes).substr(0, 2000);
  EXPECT_THAT(read_log(ftrace(cases[0].second)).lines, ElementsAre(5));
  expect_same_as_pasted(ftrace(cases[0].second));
  expect_same_when_wrapped(ftrace(cases[0].second), false);
}

TEST(ProbeLog, OldKernelsWriteLess) {
  const Read read = read_log(
      "<...>-4711  [003]  8123000101: get: (0xffffffffa0001000) token=0 vas=0 va=7f0000000100 "
      "len=65536 out=50 cb=c0 data=d0\n"
      "<...>-4711  [003]  8123000164: get_ret: (0xffffffffa0002000 <- 0xffffffffa0001000) "
      "ret=ffffffea\n");
  EXPECT_THAT(read.findings, ElementsAre(HasSubstr("65536 bytes at 0x7f0000000100")));
  EXPECT_THAT(read.events.back(), HasSubstr("result=-22"));
}

}  // namespace
}  // namespace fabscope::test
