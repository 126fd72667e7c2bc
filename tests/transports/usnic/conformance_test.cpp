// The conformance scenarios of usNIC. The host's numbers are those of libfabric 1.17.0's provider.

#include "tests/support/shell.h"
#include "tests/support/traffic.h"
#include "tests/transports/usnic/lab.h"

namespace fabscope::test {
namespace {

using usnic::Verb;

class Usnic : public ::testing::TestWithParam<std::uint64_t> {
 protected:
  void run(std::string_view scenario) {
    trace = simulate(scenario, GetParam());
    EXPECT_TRUE(trace->verdict.passed()) << ::testing::PrintToString(trace->rules());
  }
  /// Some bytes of each event that matches.
  [[nodiscard]] std::vector<std::string> hex(const std::string& filter, std::size_t offset = 0,
                                             std::size_t size = std::dynamic_extent) const {
    std::vector<std::string> found;
    for (const std::size_t position : trace->where(filter))
      found.push_back(to_hex(ByteView(trace->events[position].bytes).subspan(offset, size)));
    return found;
  }
  [[nodiscard]] std::vector<std::uint64_t> credits(std::string_view ring) const {
    return trace->values(fmt::format("object == {} && credits", ring), "credits");
  }
  /// Each as "context flags len", or "context error N".
  [[nodiscard]] std::vector<std::string> completions(std::string_view endpoint) const {
    std::vector<std::string> found;
    for (const std::size_t position :
         trace->where(fmt::format("object == {} && name == completion", endpoint))) {
      const auto done = trace->events[position].plain.as<usnic::CompletionEvent>();
      found.push_back(*done.error == 0
                          ? fmt::format("{} {:#x} {}", *done.context, *done.flags, *done.length)
                          : fmt::format("{} error {}", *done.context, *done.error));
    }
    return found;
  }

  TracePtr trace;
};

TEST_P(Usnic, Negotiation) {
  run("usnic-negotiation");
  const auto offered = [&](std::string_view field) {
    return trace->values("name == info && action == delivered", field);
  };
  EXPECT_THAT(offered("ep_attr.max_msg_size"), ElementsAre(1472, 1536, 1458, 1472));
  EXPECT_THAT(offered("ep_attr.msg_prefix_size"), ElementsAre(0, 64, 64, 0));
  EXPECT_THAT(offered("tx_attr.size"), ElementsAre(1023, 1023, 1023, 511));
  EXPECT_THAT(offered("tx_attr.iov_limit"), ElementsAre(3, 4, 4, 7));
  EXPECT_THAT(offered("tx_attr.inject_size"), Each(950));
  ASSERT_EQ(trace->findings.size(), 3);
  EXPECT_THAT(trace->findings[0].message,
              HasSubstr("tx_attr.iov_limit = 9 (the limit: at most 8)"));
  EXPECT_THAT(trace->findings[1].message, HasSubstr("tx_attr.size = 1024"));
  EXPECT_THAT(trace->findings[2].message, HasSubstr("FI_LOCAL_MR"));
}

TEST_P(Usnic, SmallSend) {
  run("usnic-small-send");
  EXPECT_THAT(credits("ep_a/wq"), ElementsAre(30, 31));
  EXPECT_THAT(credits("ep_b/rq"), ElementsAre(29, 31));
  EXPECT_THAT(hex("object == rq && action == sent", 8, 2), ElementsAre("2a00", "6440"));
  EXPECT_THAT(hex("object == wq && action == sent", 8), ElementsAre("2e001c0000300000"));
  const Bytes& doorbell = trace->events[trace->find("object == wq && name == posted_index")].bytes;
  EXPECT_EQ(doorbell.size(), 8);
  EXPECT_EQ(read_little_endian(doorbell) & 0x1f'ffffU, 0x20001);
  EXPECT_EQ(read_little_endian(doorbell) >> 21U,
            trace->values("object == wq && action == sent", "wq.address").at(0) >> 5U);
  EXPECT_THAT(hex("object == ep_b.rx/cq && action == sent"),
              ElementsAre("00800000000000002a00000000000087", "0140000000000000120000000000ab87"));
  EXPECT_THAT(completions("ep_a"), ElementsAre("1 0x802 4"));
  EXPECT_THAT(completions("ep_b"), ElementsAre("2 0x402 4"));
}

TEST_P(Usnic, CopyBoundary) {
  run("usnic-copy-boundary");
  EXPECT_THAT(trace->values("object == wq && action == sent", "wq.length"),
              ElementsAre(992, 42, 951, 992));
  EXPECT_THAT(hex("object == wq && action == sent", 12, 2),
              ElementsAre("0030", "0000", "0030", "0010"));
  EXPECT_THAT(credits("ep_a/wq"), ElementsAre(30, 28, 27, 28, 30));
  EXPECT_THAT(completions("ep_a"), ElementsAre("1 0x802 950", "2 0x802 951"));
}

TEST_P(Usnic, Prefix) {
  run("usnic-prefix");
  EXPECT_THAT(trace->values("name == fi_recv && kind == call", "len"), ElementsAre(1536, 1536));
  EXPECT_THAT(trace->values("object == rq && action == sent", "rq.length"),
              ElementsAre(1514, 1514));
  EXPECT_EQ(trace->values("object == rq && action == sent", "rq.address").at(0),
            trace->values("name == fi_recv", "iov.base").at(0) + 22);
  EXPECT_EQ(trace->values("object == wq && action == sent", "wq.length").at(0), 142);
  EXPECT_EQ(trace->values("name == packet", "ip.len").at(0), 128);
  EXPECT_EQ(trace->values("name == packet", "udp.length").at(0), 108);
  EXPECT_THAT(trace->values("name == fi_inject && kind == call", "len"), ElementsAre(1015, 1014));
  EXPECT_THAT(completions("ep_a"), ElementsAre("1 0x802 164"));
  EXPECT_THAT(completions("ep_b"), ElementsAre("2 0x402 164", "3 0x402 1014"));
}

TEST_P(Usnic, SelectiveCompletion) {
  run("usnic-selective");
  std::vector<std::uint64_t> expected{30, 29, 28, 27, 26, 25, 24, 31};
  for (std::uint64_t left = 31; left-- > 0;) expected.push_back(left);
  expected.insert(expected.end(), {31, 30});
  EXPECT_EQ(credits("ep_a/wq"), expected);
  EXPECT_THAT(completions("ep_a"), ElementsAre("9 0x802 8"));
}

TEST_P(Usnic, LossAndErrors) {
  run("usnic-errors");
  EXPECT_THAT(credits("ep_b/rq"), ElementsAre(29, 27, 25, 23, 25, 27, 29, 31));
  EXPECT_THAT(completions("ep_b"),
              ElementsAre("1 0x402 4", "2 error 265", "3 error 264", "4 0x402 100"));
}

TEST_P(Usnic, MoreAndLateCredits) {
  run("usnic-more");
  EXPECT_EQ(trace->values("object == rq && name == posted_index", "to").at(0), 6);
  EXPECT_LT(trace->find("name == no-receive"), trace->find("object == rq && name == posted_index"));
  EXPECT_THAT(credits("ep_b/rq"), ElementsAre(27, 25, 27, 31, 29, 31));
  EXPECT_THAT(completions("ep_b"), ElementsAre("1 0x402 50", "2 0x402 50", "3 0x402 400"));
}

TEST_P(Usnic, ColourAndSource) {
  run("usnic-source");
  const std::vector<std::string> slot_0 =
      hex("object == ep_b.rx/cq && action == sent && slot == 0", 15);
  EXPECT_THAT(slot_0, ElementsAre("87", "07"));
  const std::string round = "object == ep_b && name == completion";
  EXPECT_LT(trace->find(round, 30), trace->find("name == last-color-1"));
  const auto head_after = [&](std::size_t rounds) {
    return trace
               ->values(fmt::format("object == ep_b.rx/cq && name == head && seq <= {}",
                                    trace->find(round, rounds - 1)),
                        "to")
               .back() %
           64;
  };
  EXPECT_EQ(head_after(32), 0);
  EXPECT_EQ(head_after(33), 2);
  std::vector<std::uint64_t> sources(
      33, raw(trace->events[trace->find("action == created && udp.dstport == 5000")].plain.object));
  sources.push_back(UINT64_MAX);
  EXPECT_EQ(trace->values(round, "fi_addr"), sources);
}

TEST_P(Usnic, PingPongSurvivesALostReply) {
  run("usnic-pingpong");
  EXPECT_EQ(trace->count("object == ep_a && name == completion && flags == 0x402"), 3);
}

TEST_P(Usnic, TheManualsScenarioPasses) {
  const std::string page = read_text(std::filesystem::path(FABSCOPE_SOURCE_DIR) / "docs/usnic.md");
  const std::size_t start = page.find("```\n") + 4;
  run(page.substr(start, page.find("```", start) - start));
}

INSTANTIATE_TEST_SUITE_P(Seeds, Usnic, ::testing::ValuesIn(seeds));

TEST_F(UsnicLab, TheSmallSendsFrameIsExact) {
  const Station sender = open(a, small_info(5000));
  EXPECT_EQ(sender.endpoint->post(Verb::send, {std::array{buffer_of(a, as_bytes("ping"))},
                                               insert(sender, "192.0.2.2:5001")}),
            0);
  settle();
  EXPECT_THAT(frames(),
              ElementsAre(from_hex(
                  "020000000002 020000000001 0800 4500 0020 0000 4000 0811 eec9 c0000201 c0000202 "
                  "1388 1389 000c 75f0 70696e67 0000000000000000000000000000")));
}

TEST_F(UsnicLab, APrefixSendLeavesItsHeaderInTheBufferWithoutChecksums) {
  const Station sender = open(a, small_info(5000, true));
  const Station receiver = open(b, small_info(5001, true));
  Bytes message(64, 0xee);
  message.insert(message.end(), {'p', 'i', 'n', 'g'});
  const usnic::Buffer out = buffer_of(a, message);
  const usnic::Buffer in = buffer_of(b, Bytes(1536, 0xdd));
  EXPECT_EQ(receiver.endpoint->post(Verb::recv, {std::array{in}}), 0);
  EXPECT_EQ(sender.endpoint->post(Verb::send, {std::array{out}, insert(sender, "192.0.2.2:5001")}),
            0);
  settle();
  EXPECT_EQ(contents_of(out),
            from_hex(std::string(44, 'e') +
                     "020000000002 020000000001 0800 4500 0020 0000 4000 0811 0000 "
                     "c0000201 c0000202 1388 1389 000c 0000 70696e67"));
  EXPECT_THAT(contents_of({in.block, 0, 22}), Each(0xdd));
  EXPECT_EQ(as_text(contents_of({in.block, 64, 4})), "ping");
}

using UsnicWithWireshark = Shell;

TEST_F(UsnicWithWireshark, TsharkReadsTheFramesAlikeAndAcceptsTheirChecksums) {
  if (lacks("tshark")) return;
  std::string lines = "usnic.pause vic_a off";
  for (const int size : {0, 1, 17, 18, 19, 949, 950, 951, 1471, 1472})
    lines += fmt::format(
        "; usnic.send ep peer bytes={0}; usnic.sendv ep peer bytes={0} parts=3; usnic.sread ep tx "
        "count=2",
        size);
  Traffic traffic;
  std::string expected;
  for (const std::string_view mode : {"mode=plain size=20", "mode=prefix size=20"}) {
    const auto trace = simulate(on_switch(lines, mode));
    for (const std::size_t position : trace->where("name == packet && action == sent")) {
      const Bytes& bytes = trace->events[position].bytes;
      traffic.frames.emplace_back(trace->events[position].plain.time, bytes);
      auto ours = decoded("usnic", to_hex(bytes));
      expected += fmt::format(
          "02:00:00:00:00:01 02:00:00:00:00:02 192.0.2.1 192.0.2.2 8 1 5000 5001 {} {} {} 1 1\n",
          std::max(60, 42 + std::stoi(ours["payload.len"])), ours["ip.len"], ours["udp.length"]);
    }
  }
  EXPECT_EQ(traffic.frames.size(), 40);
  write("usnic.pcap", traffic.pcap());
  // A status of 1 is "good".
  EXPECT_EQ(sh("tshark -r usnic.pcap -n -o ip.check_checksum:TRUE -o udp.check_checksum:TRUE -T "
               "fields -E separator=/s "
               "-e eth.src -e eth.dst -e ip.src -e ip.dst -e ip.ttl -e ip.flags.df -e udp.srcport "
               "-e udp.dstport "
               "-e frame.len -e ip.len -e udp.length -e ip.checksum.status -e udp.checksum.status "
               "| sed s/True/1/")
                .out,
            expected);
}

TEST(UsnicLayouts, DecodeTheBytesOfTheRings) {
  using ::testing::IsSupersetOf;
  using Texts = std::map<std::string, std::string>;
  EXPECT_THAT(decoded("usnic-wq", "8877665544332211 2e00 1c00 0030 0000"),
              IsSupersetOf(Texts{{"wq.address", "0x1122334455667788"},
                                 {"wq.length", "46"},
                                 {"wq.mss", "7"},
                                 {"wq.eop", "1"},
                                 {"wq.cq_entry", "1"},
                                 {"wq.offload", "0"}}));
  EXPECT_THAT(decoded("usnic-rq", "0000000000000000 6440 000000000000"),
              IsSupersetOf(Texts{{"rq.length", "100"}, {"rq.type", "1 (not_sop)"}}));
  EXPECT_THAT(decoded("usnic-cq", "0140 0500 00000000 1200 0000 0000 ab 87"),
              IsSupersetOf(Texts{{"cq.type", "7 (receive)"},
                                 {"cq.color", "1"},
                                 {"cq.index", "1"},
                                 {"cq.queue", "5"},
                                 {"cq.eop", "1"},
                                 {"cq.sop", "0"},
                                 {"cq.bytes_written", "18"},
                                 {"cq.udp", "1"},
                                 {"cq.tcp", "0"},
                                 {"cq.ipv4", "1"},
                                 {"cq.fcs_ok", "1"}}));
  EXPECT_THAT(decoded("usnic-cq", "0000 0000 00000000 0000 0000 0000 00 03")["problem"],
              HasSubstr("type"));
  const std::string header =
      "020000000002 020000000001 0800 4500 0020 0000 4000 0811 eec9 c0000201 c0000202 1388 1389 "
      "000c 75f0 ";
  EXPECT_THAT(decoded("usnic", header + "70696e68"),
              IsSupersetOf(Texts{{"ip.checksum.status", "good"}, {"udp.checksum.status", "bad"}}));
  EXPECT_THAT(decoded("usnic", header + "7069")["problem"], HasSubstr("lengths"));
}

TEST(UsnicLayouts, TheHeadersConstantsHaveTheirValues) {
  EXPECT_EQ(usnic::supported_caps, 0x0200'0000'0000'0c02);
  EXPECT_EQ(usnic::supported_mode, 0x0480'0000'0000'0000);
  EXPECT_EQ(usnic::supported_sendmsg_flags, 0x0f00'0000);
  EXPECT_EQ(usnic::supported_recvmsg_flags, 0x0100'0000);
  EXPECT_THAT((std::array{usnic::max_sge, usnic::default_sge, usnic::rma_iov_limit,
                          usnic::cntr_count, usnic::mr_iov_limit, usnic::mr_count,
                          usnic::inject_size, usnic::msg_order, usnic::comp_order}),
              ElementsAre(8, 4, 0, 0, 1, 65535, 950, 0, 0));
  EXPECT_EQ(raw(usnic::version(1, 17)), 65553);
}

}  // namespace
}  // namespace fabscope::test
