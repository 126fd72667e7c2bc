// The sequences are SCIF's conformance scenarios, as the host logs them.

#include <fmt/format.h>

#include "core/base/text.h"
#include "tests/logs/logs.h"

namespace fabscope::test {
namespace {

/// From such as "Rcvd CNCT_REQ a0:b0:0:0".
std::string scif_log(const std::vector<std::string_view>& messages,
                     std::string_view state = "SCIFDEV_RUNNING ") {
  std::string log;
  for (const std::string_view message : messages) {
    const std::vector<std::string_view> words = split(message, ' ');
    log += fmt::format("{}{}: {}msg type {}, src 1:1088, dest 0:2050 payload 0x{}\n",
                       state.empty() ? "scif scif0: " : "", words[0], state, words[1],
                       fmt::join(split(words[2], ':'), ":0x"));
  }
  return log;
}

std::vector<std::string_view> connected_then(const std::vector<std::string_view>& more) {
  std::vector<std::string_view> all{"Rcvd CNCT_REQ ffff88a0:1000:0:0",
                                    "Sent CNCT_GNT ffff88a0:2000:ffff88b0:0",
                                    "Rcvd CNCT_GNTACK ffff88b0:1000:0:0"};
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

TEST(ScifLog, BothFlavoursAreNumberedAsTheirDrivers) {
  const auto messages = connected_then(
      {"Sent ALLOC_REQ ffff88a0:2:c0:e", "Rcvd ALLOC_GNT d0:9000:c0:e",
       "Sent REGISTER ffff88a0:d0:e0:0", "Rcvd REGISTER_ACK ffff88a0:d0:e0:0",
       "Sent SIGNAL_REMOTE ffff88a0:0:1:f0", "Rcvd SIG_ACK ffff88b0:0:1:f0",
       "Sent UNREGISTER d0:e0:0:0", "Rcvd UNREGISTER_NACK ffff88b0:e0:0:0",
       "Rcvd DISCNCT ffff88a0:ffff88b0:0:0", "Sent DISCNT_ACK ffff88a0:ffff88b0:0:0"});
  for (const std::string_view state : {"SCIFDEV_RUNNING ", ""}) {
    const Read read = read_log(scif_log(messages, state));
    EXPECT_THAT(read.findings, IsEmpty());
    EXPECT_THAT(read.unexamined, IsEmpty());
    EXPECT_THAT(
        read.events,
        Contains(HasSubstr("SIG_REMOTE receiver_ep=0xffff88a0 offset=0x0 value=0x1 request=0xf0")));
    EXPECT_EQ(read.events.back(), "changed host/scif/1:1088 to 0:2050 closed");
  }
  EXPECT_THAT(read_log(scif_log({"Sent SCIF_EXIT_ACK 0:0:0:0"}, "")).events,
              Contains(HasSubstr("EXIT_ACK")));
  EXPECT_THAT(read_log(scif_log({"Sent SCIF_EXIT_ACK 0:0:0:0"})).errors,
              ElementsAre(HasSubstr("garbled")));
}

TEST(ScifLog, RulesFire) {
  const std::string late = "[ 99.0] " + scif_log({"Sent CLIENT_SENT ffff88a0:0:0:0"});
  const std::vector<std::pair<std::string, std::string>> cases{
      {"scif.reply-unasked", scif_log(connected_then({"Rcvd MARK_ACK ffff88b0:f0:7:0"}))},
      {"scif.reply-unasked",
       scif_log({"Sent MARK 1:f0:0:0", "Rcvd MARK_ACK 2:f0:7:0", "Rcvd MARK_ACK 2:f0:7:0"}, "")},
      {"scif.reply-unasked",
       scif_log({"Rcvd INIT 1:b180:0:0", "Rcvd ALLOC_GNT 2:f0:7:0", "Sent FREE_VIRT 0:2:0:e"})},
      {"scif.unanswered", "[ 1.0] " + scif_log({"Sent MARK 1:f0:0:0"}) + late},
      {"scif.log-ends-early", scif_log({"Sent MARK 1:f0:0:0"})},
      {"scif.bad-start", scif_log({"Sent CLIENT_SENT 1:0:0:0"}, "SCIFDEV_STOPPED ")},
      {"scif.bad-payload",
       scif_log({"Rcvd WAIT 1:f0:40000007:0", "Sent WAIT_ACK 2:f0:40000007:0"}, "")},
      {"scif.no-handler", scif_log({"Rcvd MAP_GTT 0:0:0:0"})},
      {"scif.no-handler", "Unknown message 0x63n scifdev->sd_state 0x2 scifdev->sd_node 0x1\n"},
      {"scif.logged-failure", scif_log({"Rcvd CNCT_REQ a0:1000:0:0", "Sent CNCT_REJ a0:1000:0:0"})},
      {"scif.node-lost",
       scif_log({"Sent REMOVE_NODE 2:1:0:2", "Rcvd REMOVE_NODE 2:1:0:2",
                 "Sent REMOVE_NODE_ACK 0:1:0:2", "Rcvd REMOVE_NODE_ACK 0:1:0:2"})}};
  for (const auto& [rule, log] : cases) EXPECT_THAT(read_log(log).rules, ElementsAre(rule)) << log;
  expect_same_as_pasted(cases[0].second);
  expect_same_when_wrapped(cases[0].second, true);
}

TEST(ScifLog, ACardThatExitsIsNotLost) {
  EXPECT_THAT(read_log(scif_log({"Rcvd EXIT 0:0:0:0", "Sent REMOVE_NODE 1:1:0:1",
                                 "Rcvd REMOVE_NODE_ACK 0:1:0:1"}))
                  .findings,
              IsEmpty());
}

TEST(ScifLog, AReplyMayAnswerWhatCameBeforeTheLog) {
  EXPECT_THAT(
      read_log(scif_log({"Rcvd MARK_ACK ffff88b0:f0:7:0", "Sent DISCNT_ACK a:b:0:0"})).findings,
      IsEmpty());
}

}  // namespace
}  // namespace fabscope::test
