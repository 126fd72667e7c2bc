// Makes each usNIC rule fire.

#include "tests/support/fuzzing.h"
#include "tests/support/rule_cases.h"
#include "tests/transports/usnic/lab.h"

namespace fabscope::test {
namespace {

constexpr const char* one_datagram =
    "usnic.recv far bytes=4; wait idle; usnic.sendv ep peer bytes=4; wait idle; ";
constexpr const char* bare_endpoint =
    "info = usnic.getinfo vic_a; bare = usnic.endpoint vic_a info; ";

std::vector<RuleCase> caller_cases() {
  const auto misuse = [](const std::string& rule, const std::string& lines,
                         std::string_view options = "") {
    return by_running(rule, "app", on_switch(lines, options));
  };
  const std::string registered = "data = alloc 1000; mr = usnic.mr_reg vic_a data; ";
  const std::string hints = "hints = usnic.allocinfo mode=local_mr; ";
  return {
      misuse("usnic.not-enabled", std::string(bare_endpoint) + "usnic.recv bare"),
      misuse("usnic.bad-length", "data = alloc 63; usnic.inject ep peer buffer=data",
             "mode=prefix"),
      misuse("usnic.bad-length", "usnic.recv ep bytes=16384"),
      misuse("usnic.too-many-buffers", "usnic.recvv ep parts=8"),
      by_editing("usnic.bad-address", "sender", "usnic-small-send", "name == fi_send",
                 set_value("fi_addr", UINT64_MAX)),
      misuse("usnic.over-limit", "usnic.inject ep peer bytes=951"),
      misuse("usnic.no-credits", "repeat 16; >usnic.recv ep"),
      misuse("usnic.no-credits", "repeat 32; >usnic.send ep peer; >wait idle"),
      misuse("usnic.silent-credits", "repeat 32; >usnic.inject ep peer; >wait idle"),
      misuse("usnic.unregistered", "data = alloc 951; usnic.send ep peer buffer=data"),
      misuse("usnic.unregistered", "data = alloc 8; usnic.recv ep buffer=data"),
      misuse("usnic.buffer-in-use", registered + "usnic.send ep peer buffer=data; write data"),
      misuse("usnic.buffer-in-use", registered + "usnic.recv ep buffer=data; usnic.mr_close mr"),
      misuse("usnic.buffer-in-use", registered + "repeat 2; >usnic.send ep peer buffer=data",
             "mode=prefix"),
      misuse("usnic.too-long", "usnic.send ep peer bytes=1473"),
      misuse("usnic.receive-error",
             "usnic.recv far bytes=4; wait idle; usnic.send ep peer; wait idle; usnic.read far rx"),
      misuse("usnic.cq-overflow",
             std::string(bare_endpoint) +
                 "cq = usnic.cq_open vic_a; usnic.bind_cq bare cq flags=send+recv; usnic.enable "
                 "bare; repeat 64; >usnic.send bare peer"),
      misuse("usnic.no-av", std::string(bare_endpoint) +
                                "cq = usnic.cq_open vic_a; usnic.bind_cq bare cq flags=send+recv; "
                                "usnic.enable bare; usnic.recv bare; wait idle; usnic.forge_frame "
                                "vic_b vic_a 32768; wait idle; usnic.readfrom bare rx"),
      misuse("usnic.sources-misaligned",
             "usnic.recv ep; usnic.send ep peer; wait idle; usnic.forge_frame vic_b vic_a 5000; "
             "wait idle; usnic.readfrom ep rx count=2",
             "cqs=shared"),
      misuse("usnic.hint-refused",
             hints + "usnic.set hints ep_attr.type 1; usnic.getinfo vic_a hints=hints"),
      misuse("usnic.attribute-trap",
             hints + "usnic.set hints tx_attr.size 16; usnic.getinfo vic_a hints=hints"),
      misuse("usnic.attribute-trap", "usnic.getinfo vic_a"),
      by_running("usnic.dropped", "vic_b.nic", on_switch("usnic.send ep peer")),
      by_running("usnic.dropped", "network", on_switch("usnic.send ep peer", "", "fault drop")),
      by_running("usnic.dropped", "vic_a.nic",
                 on_switch("self = usnic.av_insert av vic_a 5000; usnic.send ep self")),
      by_running("usnic.bad-entry", "vic_a.nic",
                 on_switch("usnic.forge_cqe ep tx; wait idle; usnic.read ep tx")),
      by_running("usnic.bad-entry", "vic_a.nic",
                 on_switch("usnic.recv ep; usnic.forge_cqe ep rx index=1 bytes=100; wait idle; "
                           "usnic.read ep rx")),
  };
}

std::vector<RuleCase> provider_cases() {
  const std::string sender = "vic_a.provider";
  const std::string receiver = "vic_b.provider";
  const std::string small = "usnic-small-send";
  const std::string send_descriptor = "object == wq && action == sent";
  const std::string sent = "name == completion && object == ep_a";
  const std::string received = "name == completion && object == ep_b";
  const std::string packet = "name == packet && action == sent";
  const std::string exchange = one_datagram;
  return {
      by_running("usnic.credits", sender, on_switch("repeat 32; >usnic.send ep peer"),
                 "usnic.no-credit-check"),
      by_editing("usnic.credits", sender, small, "object == wq && action == consumed",
                 set_value("credits", 30)),
      by_running("usnic.overwrite", sender, on_switch("repeat 17; >usnic.recv ep"),
                 "usnic.no-credit-check"),
      by_editing("usnic.overwrite", sender, small, "object == copy-slots && action == written",
                 move_after("object == wq && action == produced")),
      by_editing("usnic.needless-error", sender, "usnic-small-send",
                 "name == usnic.open && kind == return",
                 set_value("result", -std::uint64_t{ENOMEM})),
      by_running("usnic.size-left", sender, on_switch("usnic.tx_size_left ep"),
                 "usnic.iov-limit-ignored"),
      by_running("usnic.post-result", sender, on_switch("usnic.sendv ep peer bytes=1000 parts=4"),
                 "usnic.iov-limit-ignored"),
      by_editing("usnic.descriptors", sender, small, send_descriptor, repeat),
      by_editing("usnic.descriptors", sender, small, send_descriptor,
                 set_field(usnic::wq::length, 45)),
      by_running("usnic.dma-range", sender, on_switch("usnic.recv ep", "mode=prefix"),
                 "usnic.prefix-recv-overrun"),
      by_editing("usnic.descriptor-flags", sender, small, send_descriptor,
                 set_field(usnic::wq::cq_entry, 0)),
      by_editing("usnic.descriptor-flags", receiver, small, "object == rq && action == sent",
                 set_field(usnic::rq::type, 0), 1),
      by_editing("usnic.doorbell", sender, small, "object == wq && name == posted_index", drop),
      by_editing("usnic.doorbell", sender, small, "object == wq && name == posted_index",
                 set_value("to", 2)),
      by_editing("usnic.doorbell", "vic_a.nic", small, "object == wq && action == delivered",
                 repeat),
      by_editing("usnic.prefix-touched", sender, "usnic-prefix",
                 "object == message && action == written", set_value("offset", 21)),
      by_editing("usnic.frame", sender, small, packet,
                 set_field(usnic::frame::at(14, ipv4::ttl), 64)),
      by_editing("usnic.frame", sender, small, packet, set_field(usnic::frame::udp_length, 13)),
      by_running("usnic.payload", sender, on_switch("usnic.sendv ep peer", "mode=prefix"),
                 "usnic.prefix-sent-as-payload"),
      by_editing("usnic.completion", sender, small, sent, repeat),
      by_editing("usnic.completion", receiver, small, received, set_value("context", 1)),
      by_editing("usnic.completion-missing", sender, small, sent, drop),
      by_editing("usnic.completion-missing", sender, "usnic-selective", send_descriptor,
                 set_field(usnic::wq::cq_entry, 1)),
      by_editing("usnic.length", sender, small, sent, set_value("len", 46)),
      by_editing("usnic.length", receiver, small, received, set_value("len", 101)),
      by_editing("usnic.received", receiver, small, received, set_value("len", 18)),
      by_editing("usnic.received", receiver, small, received, set_value("checksum", 0)),
      by_editing("usnic.received", receiver, "usnic-errors", "err == 264", set_value("err", 0)),
      by_running("usnic.truncation", receiver, on_switch(exchange + "usnic.read far rx"),
                 "usnic.padding-truncates"),
      by_editing("usnic.truncation", receiver, "usnic-errors", "err == 265", set_value("err", 0)),
      by_editing("usnic.color", "vic_b.nic", "usnic-source", "action == sent && cq.color == 0",
                 set_field(usnic::cq::color, 1)),
      by_editing("usnic.latch", receiver, "usnic-errors", "name == fi_cq_read && result == -259",
                 set_value("result", 0)),
      by_editing("usnic.latch", receiver, "usnic-errors", "name == fi_cq_readerr && kind == return",
                 drop),
      by_editing("usnic.lifecycle", sender, small, "object == ep_a && name == enabled",
                 set_field(usnic::settings::rx_cq, 0)),
      by_editing("usnic.lifecycle", sender, small, "object == ep_a.tx && action == destroyed",
                 [](Trace& trace, std::size_t position) {
                   const KeptEvent closing = trace.events[position];
                   trace.events.insert(at(trace, trace.find("object == ep_a && name == closed")),
                                       closing);
                 }),
      by_editing("usnic.source", receiver, "usnic-source", received,
                 set_value("fi_addr", UINT64_MAX)),
      by_running("usnic.av-changed", receiver, on_switch(exchange + "usnic.readfrom far rx"),
                 "usnic.readfrom-inserts"),
      by_editing("usnic.av-changed", receiver, "usnic-source",
                 "name == fi_av_remove && object == av_b", set_value("fi_addr", 1)),
      by_editing(
          "usnic.attributes", "card.provider", "usnic-negotiation",
          "name == info && action == delivered",
          [](Trace& trace, std::size_t position) {
            usnic::Info info =
                usnic::decode_info(trace.events[position].bytes).value_or(usnic::Info());
            info.mode = usnic::fi::local_mr;
            trace.events[position].bytes = usnic::encode_info(info);
          },
          1),
  };
}

std::vector<RuleCase> usnic_cases() {
  std::vector<RuleCase> cases = caller_cases();
  std::ranges::move(provider_cases(), std::back_inserter(cases));
  return cases;
}

INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(usnic_cases()));

TEST(RuleCases, CoverEveryRule) {
  // Only a hosted program gives the first two, and only a packet file the others. They are tested
  // with those.
  EXPECT_THAT(rules_without_case("usnic", usnic_cases()),
              ElementsAre("usnic.hang-after-loss", "usnic.server-missed", "usnic.unreachable",
                          "usnic.damaged"));
}

TEST(Fuzzing, NoRuleFailsARandomRun) { EXPECT_THAT(random_failures("usnic", 500), IsEmpty()); }

TEST(Fuzzing, RandomRunsReachEachDefect) { EXPECT_THAT(defects_missed("usnic", 3000), IsEmpty()); }

}  // namespace
}  // namespace fabscope::test
