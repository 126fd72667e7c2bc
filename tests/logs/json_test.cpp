#include "tests/logs/logs.h"

namespace fabscope::test {
namespace {

TEST(JsonEvents, AFewPrintsGetTheGeneralRules) {
  constexpr std::string_view ring = "'action':'created','object':'nic/tx','slots':4";
  constexpr std::string_view mapped =
      "'action':'mapped','object':'nic/buf','address':'0x1000','size':64,'direction':'to_device'";
  const std::vector<std::pair<std::string, std::vector<std::string_view>>> cases{
      {"ring.overrun",
       {ring, "'action':'produced','object':'nic/tx','to':4",
        "'action':'produced','object':'nic/tx','to':5"}},
      {"ring.underrun",
       {"'kind':'ring','action':'consumed','object':'rx','fields':{'from':0,'to':1}"}},
      {"ring.jump", {ring, "'action':'produced','object':'nic/tx','from':1,'to':2"}},
      {"mapping.stale-dma",
       {mapped, "'action':'unmapped','object':'nic/buf'",
        "'action':'dma_read','object':'nic/buf','tag':1,'lane':2"}},
      {"mapping.direction", {mapped, "'action':'dma_write','object':'nic/buf'"}},
      {"memory.double-free",
       {"'action':'allocated','object':'a','size':8", "'action':'freed','object':'a'",
        "'action':'freed','object':'a'"}},
      {"callback.twice",
       {"'action':'registered','object':'a/done','once':true",
        "'action':'entered','object':'a/done'", "'action':'left','object':'a/done'",
        "'action':'entered','object':'a/done'"}},
      {"lock.deadlock",
       {"'action':'taken','object':'a','thread':'x'", "'action':'taken','object':'b','thread':'y'",
        "'action':'requested','object':'b','thread':'x'",
        "'action':'requested','object':'a','thread':'y'"}},
      {"stall.blocked",
       {"'action':'waiting','object':'nic','name':'credit'",
        "'kind':'state','object':'machine','name':'finished'"}}};
  for (const auto& [rule, lines] : cases) {
    const Read read = read_log(json_lines(lines));
    EXPECT_THAT(read.rules, ElementsAre(rule));
    EXPECT_THAT(read.lines, ElementsAre(rule == "stall.blocked" ? 1 : lines.size())) << rule;
  }
  expect_same_as_pasted(json_lines(cases[0].second));
}

TEST(JsonEvents, ARingMayStartAnywhereAndWrap) {
  const Read read = read_log(
      json_lines({"'action':'produced','object':'tx','from':6,'to':7,'slots':4,'modulus':8",
                  "'action':'consumed','object':'tx','from':4,'to':6",
                  "'action':'produced','object':'tx','to':2,'tag':'last'"}));
  EXPECT_THAT(read.findings, IsEmpty());
  EXPECT_EQ(read.events.back(), "produced tx producer from=7 to=2 tag=last");
}

TEST(JsonEvents, ALineMayHoldSeveral) {
  EXPECT_THAT(
      read_log(R"([{"action":"freed","object":"a}"},{"action":"consumed","object":"rx","to":1}])")
          .rules,
      ElementsAre("ring.underrun"));
}

TEST(JsonEvents, MistakesNameTheirLine) {
  const std::map<std::string_view, std::string_view> mistakes{
      {"'action':'produce','object':'tx','to':1", "did you mean 'produced'?"},
      {"'action':'produced','object':'tx'", "needs \"to\""},
      {"'action':'produced','object':'tx','to':1,", "not valid JSON"},
      {"'object':'tx','to':1", "\"action\" has to be"},
      {"'action':'produced','to':1", "needs an \"object\""},
      {"'action':'produced','object':'tx','to':1.5", "whole number"},
      {"'kind':'ring','object':'tx','to':1", "produced, consumed, published"},
      {"'action':'created','object':'tx','type':'rings'", "did you mean 'ring'?"},
      {"'action':'sent','object':'tx','time_ns':9000000000000000000", "out of range"}};
  for (const auto& [line, message] : mistakes)
    EXPECT_THAT(
        error_of([&] { read_log("\n" + json_lines({line, "'action':'sent','object':'a'"})); }),
        AllOf(HasSubstr("log0:2: "), HasSubstr(message)));
  const Read cut =
      read_log(json_lines({"'action':'sent','object':'a'"}) + R"({"action":"sent","obj)");
  EXPECT_THAT(cut.events, Contains("sent a a"));
  EXPECT_THAT(cut.unexamined, ElementsAre(HasSubstr("line 2: an event is cut short")));
}

}  // namespace
}  // namespace fabscope::test
