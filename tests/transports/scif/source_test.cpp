// When the source of a transfer is its caller's again.

#include "tests/transports/scif/support.h"

namespace fabscope::test {
namespace {

/// The DMA stands still, so the lines run while their transfers are queued.
bool overwrites(std::string_view lines) {
  const TracePtr trace = simulate(connected(fmt::format(
      "scif.register B 16KiB; data = alloc 32KiB; scif.hold_dma fabric 1ms; {}", lines)));
  EXPECT_THAT(trace->verdict.unmet, IsEmpty()) << lines;
  return std::ranges::count(trace->rules(), "scif.source-overwritten") != 0;
}

TEST(Source, OnlyTheBytesThatAreBeingSentAreOffLimits) {
  // Each sends bytes 8192 to 12287 of the buffer.
  for (const std::string sending : {"scif.vwriteto A 4KiB buffer=data at=8KiB -> 0; ",
                                    "scif.register A 16KiB buffer=data at=4KiB; "
                                    "scif.writeto A 4KiB loffset=0x4000000000001000 -> 0; "}) {
    EXPECT_FALSE(overwrites(sending + "write data bytes=8192"));
    EXPECT_TRUE(overwrites(sending + "write data bytes=8193"));
    EXPECT_TRUE(overwrites(sending + "write data offset=12287"));
    EXPECT_FALSE(overwrites(sending + "write data offset=12288"));
    EXPECT_FALSE(
        overwrites(sending + "scif.fence_mark A init_self; scif.fence_wait A -> 0; write data"));
  }
}

TEST(Source, IsFreeAfterACallThatWaits) {
  EXPECT_FALSE(overwrites("scif.vwriteto A 4KiB buffer=data flags=sync -> 0; write data"));
  EXPECT_FALSE(overwrites("scif.vwriteto A 4KiB buffer=data flags=use_cpu -> 0; write data"));
}

TEST(Source, IsNotAnEarlierWindowAtTheSameOffset) {
  EXPECT_FALSE(
      overwrites("scif.register A 4KiB buffer=data; scif.unregister A 4KiB -> 0; "
                 "scif.register A 4KiB; scif.writeto A 4KiB -> 0; write data"));
}

TEST(Source, AWaitWithNoMarkIsNoFence) {
  EXPECT_TRUE(overwrites(
      "scif.vwriteto A 4KiB buffer=data -> 0; scif.fence_wait A -> -EINVAL; write data"));
}

}  // namespace
}  // namespace fabscope::test
