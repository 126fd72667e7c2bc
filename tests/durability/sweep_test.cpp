// No damage makes a failing capture pass.

#include <fstream>

#include "fuzz/verify/verify.h"
#include "replay/import/trace_file.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

class Sweep : public Shell {
 protected:
  /// As `check` and `replay --verify` would exit.
  [[nodiscard]] std::array<Answer, 2> answers_for(std::string_view bytes) const {
    const std::filesystem::path file = path("damaged.fabcap");
    std::ofstream(file, std::ios::binary) << bytes;
    std::array answers{Answer::inconclusive, Answer::inconclusive};
    static_cast<void>(error_of([&] {
      FindingCollector collector;
      Checker checker(registry().rule_sets(), collector);
      const TraceFile trace = read_trace(open_trace(file), registry(), checker);
      checker.finish();
      answers[0] = trace.verdict(collector.findings, registry()).answer();
    }));
    static_cast<void>(error_of([&] { answers[1] = verify(file, registry()).verdict.answer(); }));
    return answers;
  }

  /// Flips every `stride`th bit in turn, and cuts the file at as many places.
  void expect_no_pass(const std::string& name) const {
    const char* asked = std::getenv("FABSCOPE_SWEEP_STRIDE");
    const std::size_t stride = asked == nullptr ? 401 : std::stoul(asked);
    const std::string whole = read(name);
    ASSERT_THAT(answers_for(whole), Each(Answer::fail));
    std::map<Answer, std::size_t> counts;
    for (std::size_t bit = 0; bit < 8 * whole.size(); bit += stride) {
      std::string flipped = whole;
      flipped[bit / 8] =
          static_cast<char>(static_cast<unsigned char>(flipped[bit / 8]) ^ 1U << bit % 8);
      const std::array answers = answers_for(flipped);
      EXPECT_THAT(answers, Not(Contains(Answer::pass))) << "bit " << bit;
      ++counts[answers[0]];
    }
    for (std::size_t size = 0; size < whole.size(); size += stride)
      EXPECT_THAT(answers_for(whole.substr(0, size)), Not(Contains(Answer::pass)))
          << "size " << size;
    EXPECT_GT(counts[Answer::fail], 0U);
    EXPECT_GT(counts[Answer::inconclusive], 0U);
  }
};

TEST_F(Sweep, OfACaptureWithErrors) {
  must("fabscope run gpudirect-revoke --set waits=no --explore 1000 -o a.fabcap; [ $? = 1 ]");
  expect_no_pass("a.fabcap");
}

TEST_F(Sweep, OfOneWhoseFailureIsOnlyInItsMetadata) {
  write("a.fab", on_cable("conn = roce.connect wire;roce.send conn -> -EINVAL;roce.close conn"));
  must("fabscope run a.fab -o a.fabcap; [ $? = 1 ]");
  expect_no_pass("a.fabcap");
}

TEST_F(Sweep, OfOneWithoutTableChecksums) {
  must("fabscope run gpudirect-revoke --set waits=no --explore 1000 -o a.fabcap; [ $? = 1 ]");
  remove_table_checksums("a.fabcap");
  expect_no_pass("a.fabcap");
  // Without its setting, the scenario has no race.
  alter("a.fabcap", "UPDATE meta SET key = 'ret.waits' WHERE key = 'set.waits'");
  const Ran ran = sh("fabscope replay a.fabcap --verify");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.out, HasSubstr("the capture is damaged"));
}

}  // namespace
}  // namespace fabscope::test
