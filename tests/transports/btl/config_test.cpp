// The two configuration files, and the start-up that reads them.

#include <random>

#include "core/transports/btl/model/component.h"
#include "core/transports/btl/wire/config_lexer.h"
#include "tests/transports/btl/support.h"

namespace fabscope::test {
namespace {

using btl::Lookup;
using Outcome = Lookup::Outcome;

/// A letter for each token: core, host and device, device, break.
std::string token_kinds(std::string_view text) {
  std::string kinds;
  btl::ConfigLexer lexer(text);
  for (auto token = lexer.next(); token.type != btl::ConfigToken::Type::end; token = lexer.next())
    kinds += "CHDB"[raw(token.type)];
  return kinds;
}

TEST(BtlLexer, TakesTheLongestMatchAndTheEarlierRuleOnATie) {
  EXPECT_EQ(token_kinds("a:0 a:10 a:x a:0x a_b-c.d:/dev\\x /dev/x a"), "CHHHHDD");
  EXPECT_EQ(token_kinds("a: :0"), "DD");
  EXPECT_EQ(token_kinds("/a:0"), "DD");
  EXPECT_EQ(token_kinds("a:0\t\f\v\r/dev/x\r\n"), "CDB");
}

TEST(BtlLexer, CommentsAreLineBreaks) {
  EXPECT_EQ(token_kinds("# a:0\n// a:0\n/* a:0\na:0 */a:0"), "BBBC");
  EXPECT_EQ(token_kinds("a:0 /* never closed a:1"), "CB");
  EXPECT_EQ(token_kinds("/dev/a//b\n"), "DB");
  // Without their newline these are no comments.
  EXPECT_EQ(token_kinds("# a:0"), "C");
  EXPECT_EQ(token_kinds("//dev"), "D");
}

TEST(BtlConfig, TheFirstLocalRecordWinsAndEndsTheScan) {
  const std::string_view file = "# CPUs\nhostA:0 /dev/axon0 hostA:0 /dev/axon5\nhostA:1\n/dev/x\n";
  EXPECT_EQ(btl::find_local_device(file, "hostA", 0).device, "/dev/axon0");
  const Lookup broken = btl::find_local_device(file, "hosta", 0);
  EXPECT_EQ(broken.outcome, Outcome::syntax_error);
  EXPECT_EQ(broken.line, 3);
  EXPECT_EQ(btl::find_local_device("", "hostA", 0).outcome, Outcome::not_found);
  EXPECT_EQ(btl::find_local_device("a:0", "a", 0).outcome, Outcome::syntax_error);
  EXPECT_EQ(btl::find_local_device("a:0 /* */ /dev/x", "a", 0).outcome, Outcome::syntax_error);
  EXPECT_EQ(btl::find_local_device("/dev/x\na:0 /dev/x", "a", 0).outcome, Outcome::cut_short);
}

TEST(BtlConfig, APeerMatchesEitherSideOfItsFirstRemoteRecord) {
  const std::string_view file = "a:/dev/axon0 b:/dev/axon1\nc:/dev/axon2 a:/dev/axon0\n";
  EXPECT_EQ(btl::find_matching_device(file, "b", "a", "/dev/axon0").device, "/dev/axon1");
  EXPECT_EQ(btl::find_matching_device(file, "a", "b", "/dev/axon1").device, "/dev/axon0");
  EXPECT_EQ(btl::find_matching_device(file, "c", "a", "/dev/axon0").outcome, Outcome::not_found);
  EXPECT_EQ(btl::find_matching_device("a:/dev/x b:1", "b", "a", "/dev/x").outcome,
            Outcome::syntax_error);
}

// Random bytes seldom make a record, so this draws whole pieces of one.
TEST(BtlConfig, SpacingAndCommentsNeverChangeAnAnswer) {
  constexpr auto pieces =
      std::to_array<std::string_view>({"a:0 ", "b:1", "a:10 ", "/dev/x", "a:/dev/x ", "b:/dev/y ",
                                       " ", "\n", "#", "//", "/*", "*/"});
  std::mt19937_64 random(seeds[0]);
  int found_count = 0;
  for (int round = 0; round < 3000; ++round) {
    std::string text;
    for (std::uint64_t count = random() % 8; count > 0; --count)
      text += pieces[random() % pieces.size()];
    EXPECT_EQ(btl::check_config_lookups(as_bytes(text)), std::nullopt) << text;
    found_count += btl::find_local_device(text, "a", 0).found() ? 1 : 0;
  }
  EXPECT_GT(found_count, 10);
}

TEST(BtlStartUp, EachCpuNeedsAnExistingDevice) {
  const btl::ConfigFiles files{"a:0 /dev/axon0\na:1 /dev/axon0\na:2 /dev/axon2\n"};
  const btl::Component component{&files, "a"};
  const auto module_count = [&](std::uint32_t affinity, bool powerpc) {
    return component.find_modules({affinity, powerpc, "/dev/axon0"}).size();
  };
  EXPECT_EQ(module_count(0b11, false), 2);
  EXPECT_EQ(module_count(0b10, true), 1);
  EXPECT_EQ(module_count(0b11, true), 0);
  EXPECT_EQ(module_count(0, false), 0);
  EXPECT_EQ(module_count(0b101, false), 0);
  EXPECT_EQ(module_count(0b1001, false), 0);
}

TEST(BtlStartUp, APeerIsReachedThroughOneOfItsRecords) {
  const btl::ConfigFiles files{"", "a:/dev/axon0 b:/dev/axon1\n"};
  Bytes published =
      btl::Component{&files, "b"}.publish(std::vector<std::string>{"/dev/axon7", "/dev/axon1"});
  ASSERT_EQ(published.size(), 2 * 4608);
  EXPECT_EQ(as_text(ByteView(published).subspan(4608 + 512, 11)),
            std::string_view("/dev/axon1\0", 11));
  const btl::Component component{&files, "a"};
  EXPECT_EQ(component.match_peer(published, "/dev/axon0"), "/dev/axon1");
  EXPECT_EQ(component.match_peer(published, "/dev/axon3"), std::nullopt);
  EXPECT_EQ(component.match_peer({}, "/dev/axon0"), std::nullopt);
  published.push_back(0);
  EXPECT_EQ(component.match_peer(published, "/dev/axon0"), std::nullopt);
}

TEST(BtlStartUp, APeerOnTheSameNodeIsSkippedWithoutAnError) {
  const auto trace =
      simulate("node a\naxon loop on a to a\nthread app on a\n  btl.init loop near\n");
  EXPECT_THAT(results_of(*trace, "btl.init"), ElementsAre(0));
  EXPECT_EQ(trace->count("obstacle == unreachable"), 1);
  EXPECT_EQ(trace->count("type == queue_pair"), 0);
}

}  // namespace
}  // namespace fabscope::test
