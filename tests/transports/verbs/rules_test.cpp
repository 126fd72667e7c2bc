// Makes each verbs rule fire, and checks that its finding names the mistake.

#include "core/transports/verbs/wire/problems.h"
#include "tests/support/rule_cases.h"
#include "tests/transports/verbs/adapters.h"

namespace fabscope::test {
namespace {

struct Mistake {
  std::string rule;
  std::string scenario;
  std::string words;  ///< That the finding has to contain.
};

std::ostream& operator<<(std::ostream& stream, const Mistake& mistake) {
  return stream << mistake.rule << ": " << mistake.words;
}

std::vector<Mistake> call_mistakes() {
  const std::string init = "verbs.modify_qp qp_a state=init; ";
  const std::string rtr = init + "verbs.modify_qp qp_a peer=qp_b state=rtr ";
  return {
      {"verbs.unsupported", unconnected.with(rtr + "flip=0x4000 -> -EOPNOTSUPP"),
       "attr_mask 0x4000"},
      {"verbs.limit", reliable.with("verbs.create_qp pd_a cq_a sges=17 -> -EINVAL"),
       "max_send_sge is 17, and can be at most 16"},
      {"verbs.limit", reliable.with("verbs.listen hca_a; verbs.listen hca_a -> -EADDRINUSE"),
       "port 7471 is taken"},
      {"verbs.refused", reliable.with("verbs.reg_mr pd_a access=remote_write -> -EINVAL"),
       "IBV_ACCESS_REMOTE_WRITE needs IBV_ACCESS_LOCAL_WRITE"},
      {"verbs.refused", reliable.with("verbs.create_qp pd_a cq_b -> -EINVAL"),
       "cq_b belongs to another context"},
      {"verbs.bad-attribute", unconnected.with("verbs.modify_qp qp_a state=rts -> -EINVAL"),
       "cannot go from RESET to RTS"},
      {"verbs.bad-attribute", unconnected.with(rtr + "flip=0x8100 -> -EINVAL"),
       "lacks IBV_QP_PATH_MTU and IBV_QP_MIN_RNR_TIMER, which the step to RTR needs"},
      {"verbs.bad-attribute", unconnected.with(rtr + "flip=0x10000 -> -EINVAL"),
       "has IBV_QP_SQ_PSN"},
      {"verbs.bad-attribute", unconnected.with("verbs.connect qp_a retry=8 -> -EINVAL"),
       "retry_cnt is 8, and can be from 0 to 7"},
      {"verbs.bad-address", reliable.with("verbs.create_ah pd_a hca_b gid=2 -> -EINVAL"),
       "sgid_index is 2"},
      {"verbs.bad-request", unconnected.with(init + "verbs.post_send qp_a mr_a -> -EINVAL"),
       "is in INIT, and has yet to reach RTS"},
      {"verbs.bad-request", unconnected.with("verbs.post_recv qp_a mr_a -> -EINVAL"),
       "is in RESET"},
      {"verbs.bad-request",
       reliable.with("verbs.post_send qp_a mr_a bytes=65 flags=inline -> -EINVAL"),
       "65 bytes inline, but max_inline_data is 64"},
      {"verbs.bad-request", reliable.with("verbs.post_recv qp_a mr_a sges=5 -> -EINVAL"),
       "num_sge of request"},
      {"verbs.bad-request", unreliable.with("verbs.post_send qp_a mr_a op=read -> -EINVAL"),
       "cannot send"},
      {"verbs.bad-request", datagrams.with("verbs.post_send qp_a mr_a -> -EINVAL"),
       "no address handle"},
      {"verbs.queue-full",
       reliable.with("repeat 16; >verbs.post_recv qp_a mr_a; verbs.post_recv qp_a mr_a -> -ENOMEM"),
       "all 16 entries"},
      {"verbs.unsignalled",
       reliable.with("repeat 17; >verbs.post_send qp_a mr_a op=write remote=mr_b flags=0"),
       "all 16 requests"},
      {"verbs.destroy-order", reliable.with("verbs.destroy_cq cq_a -> -EBUSY"),
       "qp-0x111 still uses it"}};
}

std::vector<Mistake> request_mistakes() {
  const std::string receive = "verbs.post_recv qp_b mr_b; ";
  const std::string write = "verbs.post_send qp_a mr_a op=write remote=";
  const std::string datagram =
      "to_b = verbs.create_ah pd_a hca_b; verbs.post_send qp_a mr_a ah=to_b to=qp_b ";
  const std::string held = "verbs.modify_qp qp_a state=sqd; ";
  return {
      {"verbs.local-access", reliable.with("verbs.post_send qp_a mr_b; verbs.wait_cq cq_a -> 4"),
       "which no region of this adapter has"},
      {"verbs.local-access",
       reliable.with("verbs.post_send qp_a mr_a offset=16321; verbs.wait_cq cq_a -> 4"),
       "but mr_a has 16384"},
      {"verbs.local-access",
       reliable.with("other = verbs.alloc_pd hca_a; mr = verbs.reg_mr other; "
                     "verbs.post_send qp_a mr; verbs.wait_cq cq_a -> 4"),
       "in another protection domain"},
      {"verbs.local-access",
       reliable.with(
           "mr = verbs.reg_mr pd_b access=0; verbs.post_recv qp_b mr; "
           "verbs.post_send qp_a mr_a; verbs.wait_cq cq_b -> 4; verbs.wait_cq cq_a -> 11"),
       "without IBV_ACCESS_LOCAL_WRITE"},
      {"verbs.local-access", datagrams.with(datagram + "bytes=4097; verbs.wait_cq cq_a -> 1"),
       "has 4097 bytes"},
      {"verbs.remote-access", reliable.with(write + "mr_a; verbs.wait_cq cq_a -> 10"),
       "which no region of this adapter has"},
      {"verbs.remote-access",
       reliable.with("mr = verbs.reg_mr pd_b access=remote_read; " + write +
                     "mr; verbs.wait_cq cq_a -> 10; verbs.get_async_event hca_b -> 3"),
       "without IBV_ACCESS_REMOTE_WRITE"},
      {"verbs.remote-access", Adapters{.connect_b = "access=remote_read"}.with(write + "mr_b"),
       "which qp_access_flags lacks"},
      {"verbs.remote-access",
       Adapters{.connect_b = "reads=0"}.with("verbs.post_send qp_a mr_a op=read remote=mr_b"),
       "max_dest_rd_atomic is 0"},
      {"verbs.receive-too-short",
       reliable.with(receive + "verbs.post_send qp_a mr_a bytes=65; verbs.wait_cq cq_b -> 1; "
                               "verbs.wait_cq cq_a -> 9"),
       "longer than the 64 bytes"},
      {"verbs.receive-too-short", datagrams.with(receive + datagram + "bytes=25"), "40 bytes"},
      {"verbs.buffer-in-use",
       reliable.with(receive + "data = alloc 64; mr = verbs.reg_mr pd_a buffer=data; " + held +
                     "verbs.post_send qp_a mr; write data; verbs.modify_qp qp_a state=rts"),
       "were changed or freed"},
      {"verbs.marker-in-use",
       reliable.with("data = alloc 64; mr = verbs.reg_mr pd_a buffer=data; " + held +
                     "verbs.post_send qp_a mr op=write remote=mr_b; write data offset=56; "
                     "verbs.modify_qp qp_a state=rts"),
       "the end of the 64 bytes"},
      {"verbs.region-in-use",
       reliable.with(held + "verbs.post_send qp_a mr_a id=9; verbs.dereg_mr mr_a"),
       "request 0x9 of qp-0x111 uses it"},
      {"verbs.region-in-use",
       reliable.with(receive + "verbs.dereg_mr mr_b; verbs.post_send qp_a mr_a"),
       "has been deregistered"},
      {"verbs.cq-overrun",
       reliable.with("verbs.resize_cq cq_a entries=2; repeat 3; >" + write +
                     "mr_b; wait idle; verbs.get_async_event hca_a -> 0; "
                     "verbs.get_async_event hca_a -> 1"),
       "all 2 entries"},
      {"verbs.misaligned",
       reliable.with("verbs.post_send qp_a mr_a bytes=8 op=fetch_add remote=mr_b remote_offset=4"),
       "multiple of 8"},
      {"verbs.not-connected", Adapters{.connect_b = std::nullopt}.with(write + "mr_b"),
       "is in RESET"},
      {"verbs.not-connected", reliable.with("verbs.destroy_qp qp_b; " + write + "mr_b"),
       "has been destroyed"},
      {"verbs.not-connected", Adapters{.connect_b = "gid=1"}.with(write + "mr_b"), "at fe80::"},
      {"verbs.not-connected", Adapters{.connect_b = "mtu=256"}.with(write + "mr_b bytes=512"),
       "its path MTU is 1024"},
      {"roce.psn-mismatch",
       Adapters{.connect_a = "first_psn=1000", .connect_b = "first_psn=5"}.with(write + "mr_b"),
       "expects 5"},
      {"roce.psn-mismatch",
       Adapters{.connect_a = "first_psn=5", .connect_b = "first_psn=1000"}.with(write + "mr_b"),
       "expects 1000"},
      {"verbs.not-connected",
       reliable.with(write + "mr_b; third = verbs.create_qp pd_a cq_a; verbs.connect third "
                             "peer=qp_b first_psn=99; verbs.post_send third mr_a"),
       "expects 0x111"},
      {"roce.shared-peer",
       reliable.with("third = verbs.create_qp pd_a cq_a; verbs.connect third peer=qp_b"),
       "the packet rules are not applied to either"},
      {"verbs.discarded", datagrams.with(datagram), "no receive is posted"},
      {"verbs.discarded", datagrams.with(receive + datagram + "qkey=5"),
       "Q_Key is 0x5 and not 0x1111"}};
}

std::vector<Mistake> hangs() {
  return {
      {"verbs.missed-completions", "verbs-late-arm", "came before it was armed"},
      {"verbs.not-armed",
       reliable.with("verbs.post_send qp_a mr_a op=write remote=mr_b; verbs.get_cq_event events"),
       "was never armed"},
      {"verbs.hang", reliable.with("verbs.post_send qp_a mr_a; verbs.wait_cq cq_a"),
       "qp-0x211 has no receive posted"},
      {"verbs.hang",
       reliable.with("verbs.post_send qp_a mr_a op=write remote=mr_b flags=0; verbs.wait_cq cq_a"),
       "has only 1 unsignalled send"},
      {"verbs.hang",
       unreliable.with("verbs.post_recv qp_b mr_b; verbs.post_send qp_a mr_a; verbs.wait_cq cq_b",
                       "fault drop"),
       "a packet was lost at event"},
      {"verbs.hang", unconnected.with("listener = verbs.listen hca_b; verbs.accept listener qp_b"),
       "listens on port 7471, and nobody connects"},
      {"verbs.hang", unconnected.with("verbs.listen hca_b; verbs.dial qp_a hca_b"),
       "192.0.2.2:7471, which neither accepts nor rejects"}};
}

std::vector<Mistake> mistakes() {
  std::vector<Mistake> all = call_mistakes();
  for (const auto more : {request_mistakes, hangs})
    std::ranges::move(more(), std::back_inserter(all));
  return all;
}

class Mistakes : public ::testing::TestWithParam<Mistake> {};
INSTANTIATE_TEST_SUITE_P(Each, Mistakes, ::testing::ValuesIn(mistakes()));

TEST_P(Mistakes, AreNamedAndBlameOnlyTheCaller) {
  const auto trace = simulate(GetParam().scenario);
  EXPECT_THAT(trace->verdict.unmet, IsEmpty());
  std::vector<std::string> messages;
  for (const Finding& finding : trace->findings) {
    EXPECT_THAT(finding.blame, ::testing::AnyOf("app", "network")) << finding.message;
    if (finding.rule == GetParam().rule && finding.blame == "app")
      messages.push_back(finding.message);
  }
  EXPECT_THAT(messages, Contains(HasSubstr(GetParam().words)));
}

std::vector<RuleCase> edited_cases() {
  const std::string sends = reliable.with(
      "repeat 2; >verbs.post_send qp_a mr_a op=write remote=mr_b; wait idle; verbs.destroy_cq "
      "cq_a");
  return {by_editing("verbs.completion", "hca_a", sends, "name == cqe", repeat),
          by_editing("verbs.completion", "hca_a", sends, "name == cqe", set_value("freed", 2)),
          // Only a program can close a device.
          by_editing("verbs.leak", "app", sends, "name == in-use", rename_to("leaked"))};
}
INSTANTIATE_TEST_SUITE_P(Each, Rules, ::testing::ValuesIn(edited_cases()));

TEST(RuleCases, CoverEveryRule) {
  std::vector<RuleCase> cases = edited_cases();
  for (const Mistake& mistake : mistakes()) cases.push_back({mistake.rule});
  // Only a hosted program gives that one, and it is tested with those.
  EXPECT_THAT(rules_without_case("verbs", cases), ::testing::ElementsAre("verbs.server-missed"));
}

TEST(WrongFirstPsns, ExcuseNoOtherConnection) {
  const std::string scenario =
      Adapters{.connect_a = "first_psn=1000", .connect_b = "first_psn=5"}.with(
          "",
          "node left\nnode right\ncable wire on left to right\nthread other on left\n" +
              indented(
                  "sleep 10ms; conn = roce.connect wire timeout=10; memory = roce.register wire; "
                  "roce.read conn memory bytes=4096; wait idle") +
              "fault drop once where bth.opcode == read_response_first");
  EXPECT_THAT(simulate(scenario, 1, {.defects = {"roce.retry-per-response"}})->rules(),
              ::testing::IsSupersetOf({"roce.psn-mismatch", "roce.needless-retry"}));
}

TEST(Problems, EachHasATextThatCanBeFilledIn) {
  const auto trace = simulate(reliable.with("verbs.destroy_cq cq_a"));
  KeptEvent& event = trace->events[trace->find("name == in-use")];
  for (const verbs::Problem* problem : verbs::problem::all) {
    event.name = problem->name;
    trace->recheck();
    EXPECT_THAT(trace->rules(), Contains(::testing::StartsWith("verbs."))) << problem->name;
  }
}

}  // namespace
}  // namespace fabscope::test
