// Each place where a transport's processor-side code copies from or to a buffer of GPU memory.
// After the memory has been taken back, the call is refused and an error blames the buffer's owner.

#include "tests/transports/nvp2p/scenarios.h"

namespace fabscope::test {
namespace {

struct CopySite {
  std::string name;
  std::string before;  ///< Lines of `app`, which has the buffer `pixels` of 512 bytes.
  std::string copy;
  std::string result;   ///< While the memory is there.
  std::string refusal;  ///< Once it has gone.
  std::string rest;
};

std::ostream& operator<<(std::ostream& stream, const CopySite& site) { return stream << site.name; }

constexpr const char* lan = "node far\nswitch lan\nvic va on host to lan\nvic vb on far to lan\n";

std::vector<CopySite> copy_sites() {
  const auto usnic = [](std::string_view mode) {
    return fmt::format(
        "av = usnic.av_open va; ep = usnic.open av mode={}; dest = usnic.av_insert av vb 5001",
        mode);
  };
  const std::string bridge = "node far\naxon bridge on host to far";
  const std::string btl = "left = btl.init bridge near; right = btl.init bridge far";
  const std::string fabric =
      "scif fabric on host\nmic phi on fabric\nthread client on phi\n  A = scif.open fabric\n"
      "  wait until name == LISTENING\n  scif.connect A 0 2050\n  scif.send A 512";
  const std::string scif =
      "L = scif.open fabric; scif.bind L port=2050; scif.listen L; B = scif.accept L";
  return {
      {"usnic_send", usnic("plain"), "usnic.send ep dest buffer=pixels", "0", "-EFAULT", lan},
      {"usnic_sendv", usnic("plain"), "usnic.sendv ep dest buffer=pixels parts=3", "0", "-EFAULT",
       lan},
      {"usnic_sendmsg", usnic("prefix"), "usnic.sendmsg ep dest buffer=pixels", "0", "-EFAULT",
       lan},
      {"usnic_inject", usnic("prefix"), "usnic.inject ep dest buffer=pixels", "0", "-EFAULT", lan},
      {"btl_pack", btl, "btl.prepare_src left buffer=pixels data=scattered", "0", "-2", bridge},
      {"btl_reserve", btl, "btl.prepare_src left buffer=pixels reserve=8", "0", "-2", bridge},
      {"scif_send", scif, "scif.send B 512 buffer=pixels", "512", "-EFAULT", fabric},
      {"scif_recv", scif, "scif.recv B 512 buffer=pixels", "512", "-EFAULT", fabric},
  };
}

constexpr std::string_view lent_pixels =
    "region = nvp2p.pin peer memory bytes=512; pixels = nvp2p.lend region";

/// "RULE BLAME" of each error. The scenario's stated results have to hold.
std::vector<std::string> errors_of(const std::string& scenario) {
  const TracePtr trace = simulate(scenario);
  for (const Unmet& unmet : trace->verdict.unmet) ADD_FAILURE() << unmet.message;
  std::vector<std::string> errors;
  for (const Finding& finding : trace->findings)
    if (finding.severity == Severity::error) errors.push_back(finding.rule + " " + finding.blame);
  return errors;
}

class RevokedCopy : public ::testing::TestWithParam<CopySite> {
 protected:
  static std::vector<std::string> errors_after(std::string_view making, std::string_view ending,
                                               std::string_view result) {
    const CopySite& site = GetParam();
    return errors_of(on_gpu(
        "", fmt::format("{}; {}; {}; {} -> {}", making, site.before, ending, site.copy, result),
        site.rest));
  }
};

TEST_P(RevokedCopy, SucceedsWhileTheMemoryIsPinned) {
  EXPECT_THAT(errors_after(lent_pixels, "write pixels", GetParam().result), IsEmpty());
}

TEST_P(RevokedCopy, IsAnErrorAfterAFreeOrAnUnpin) {
  for (const std::string_view ending : {"nvp2p.free memory", "nvp2p.unpin region"})
    EXPECT_THAT(errors_after(lent_pixels, ending, GetParam().refusal),
                ElementsAre("memory.use-after-free app"));
}

TEST_P(RevokedCopy, IsAnErrorThroughAMappingThatOutlivesItsPin) {
  EXPECT_THAT(errors_after("table = nvp2p.get_pages memory bytes=64KiB; "
                           "pixels = nvp2p.mmap table bytes=512",
                           "nvp2p.put_pages table", GetParam().refusal),
              ElementsAre("mapping.stale-dma app"));
}

INSTANTIATE_TEST_SUITE_P(Each, RevokedCopy, ::testing::ValuesIn(copy_sites()),
                         [](const auto& it) { return it.param.name; });

TEST(RevokedPrefix, RefusesTheHeaderOfASend) {
  EXPECT_THAT(errors_of(on_gpu("",
                               fmt::format("{}; av = usnic.av_open va; ep = usnic.open av "
                                           "mode=prefix; dest = usnic.av_insert av vb 5001; "
                                           "nvp2p.free memory; "
                                           "usnic.send ep dest buffer=pixels -> -EFAULT",
                                           lent_pixels),
                               lan)),
              ElementsAre("memory.use-after-free app"));
}

TEST(RevokedPrefix, FailsAReceiveWhoseHeaderItHolds) {
  const std::string sender =
      "thread sender on far\n  far_av = usnic.av_open vb\n  far_ep = usnic.open far_av\n"
      "  dest = usnic.av_insert far_av va 5000\n  wait idle\n  usnic.send far_ep dest bytes=100";
  EXPECT_THAT(
      errors_of(on_gpu("",
                       fmt::format("{}; av = usnic.av_open va; ep = usnic.open av port=5000 "
                                   "mode=prefix; mr = usnic.mr_reg va pixels; "
                                   "usnic.recv ep buffer=pixels; join sender; wait idle; "
                                   "usnic.mr_close mr; nvp2p.free memory; "
                                   "usnic.read ep rx -> -259",
                                   lent_pixels),
                       lan + sender)),
      ElementsAre("usnic.buffer-in-use app", "memory.use-after-free app"));
}

TEST(FreedBuffer, IsAnErrorForAReceiveThatWasBlocked) {
  const std::string scenario =
      "node host\nscif fabric on host\nthread reader on host\n  L = scif.open fabric\n"
      "  scif.bind L port=2050\n  scif.listen L\n  B = scif.accept L\n"
      "  scif.recv B 8 buffer=room\nthread app on host\n  room = alloc 8\n"
      "  A = scif.open fabric\n  wait idle\n  scif.connect A 0 2050\n  wait idle\n  free room\n"
      "  scif.send A 8\n";
  EXPECT_THAT(errors_of(scenario), ElementsAre("memory.use-after-free app"));
}

}  // namespace
}  // namespace fabscope::test
