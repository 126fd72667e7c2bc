// Packet captures, against Wireshark's tools.

#include <random>

#include "core/base/text.h"
#include "replay/import/trace_file.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

class WithWireshark : public Shell {
 protected:
  void SetUp() override { require("tshark editcap mergecap"); }

  /// Compares each packet that tshark calls InfiniBand, and returns how many there are.
  [[nodiscard]] std::size_t compare_with_tshark(const std::string& file) const {
    const std::vector<std::string_view> names = split(
        "bth.opcode bth.se bth.m bth.padcnt bth.tver bth.p_key bth.destqp bth.a bth.psn "
        "aeth.syndrome aeth.syndrome.opcode aeth.syndrome.credit_count aeth.syndrome.timer "
        "aeth.syndrome.error_code aeth.msn reth.va reth.r_key reth.dmalen atomiceth.swapdt "
        "atomiceth.cmpdt atomicacketh.origremdt deth.q_key deth.srcqp invariant.crc variant.crc "
        "lrh.vl lrh.sl lrh.lnh lrh.dlid lrh.slid lrh.pktlen grh.paylen grh.hoplmt mad.mgmtclass "
        "mad.transactionid mad.attributeid cm.req cm.req.localqpn cm.req.startpsn cm.req.pppmtu "
        "cm.req.retrcount cm.req.prim_localacktout cm.rep cm.rep.remotecommid cm.rep.localqpn "
        "cm.rep.startpsn",
        ' ');
    std::string command = fmt::format(
        "tshark -r '{}' -n --disable-protocol rpcordma -Y "
        "infiniband -T fields -e frame.number",
        file);
    for (const std::string_view name : names) command += fmt::format(" -e infiniband.{}", name);
    const std::string reference = sh(command).out;
    const std::vector<std::string_view> lines = split(reference, '\n');
    const auto ours =
        sh(fmt::format("fabscope events '{}' --json --filter 'kind == message'", file)).json();
    EXPECT_EQ(ours.size(), lines.size()) << file;
    for (std::size_t index = 0; index < std::min(ours.size(), lines.size()); ++index) {
      const nlohmann::json& fields = ours[index]["fields"];
      std::vector<std::string_view> columns = split(lines[index], '\t');
      columns.resize(names.size() + 1);
      EXPECT_EQ(fields["frame"].dump(), columns[0]);
      EXPECT_EQ(fields["invariant.crc.status"], "good");
      for (std::size_t column = 0; column < names.size(); ++column) {
        const nlohmann::json value = fields.value(std::string(names[column]), nlohmann::json());
        EXPECT_EQ(parse_number(value.is_string() ? value.get<std::string>() : value.dump()),
                  parse_number(columns[column + 1]))
            << file << ", frame " << columns[0] << ", " << names[column];
      }
    }
    return lines.size();
  }
};

TEST_F(WithWireshark, TsharkReadsTheSimulatorsPacketsAlike) {
  for (const std::string_view scenario : {"mlx5-lost-packet", "roce-segmentation", "roce-rnr"}) {
    const auto trace = simulate(scenario);
    Traffic traffic;
    for (const std::size_t position : trace->where("bth.psn && action == sent"))
      traffic.frames.emplace_back(trace->events[position].plain.time,
                                  trace->events[position].bytes);
    write("sim.pcap", traffic.pcap());
    EXPECT_EQ(compare_with_tshark("sim.pcap"), traffic.frames.size());
    EXPECT_THAT(sh("tshark -r sim.pcap -o ip.check_checksum:TRUE -Y 'ip.checksum.status == 0'").out,
                IsEmpty());
  }
}

// The links, services and headers of the public captures, for those who do not have them.
TEST_F(WithWireshark, EachServiceOnEachLinkAgreesWithTsharkAndHasNoFindings) {
  must(FABSCOPE_PYTHON " -B '" FABSCOPE_SOURCE_DIR "/tests/packets/scapy_traffic.py' services");
  for (const std::string file : {"services", "services-erf", "services-erf-grh"}) {
    EXPECT_EQ(compare_with_tshark(file), 19);
    EXPECT_THAT(sh("fabscope check --lossless --fail-on note " + file), Exits(0));
  }
  must("mergecap -w twice services services");
  EXPECT_THAT(sh("fabscope check --lossless --fail-on note twice"), Exits(0));
}

using ManyConnections = Shell;

// A file is read ahead on a thread; a pipe is taken packet by packet.
TEST_F(ManyConnections, GiveTheSameFromAFileAPipeAndACapture) {
  std::string lines;
  for (int index = 0; index < 100; ++index)
    lines += fmt::format("c{0} = roce.connect wire near_psn={1};roce.receive c{0} count=40;", index,
                         index * 1000);
  for (int index = 0; index < 4000; ++index) lines += fmt::format("roce.send c{};", index % 100);
  write("many.fab", on_cable(lines + "wait idle", "fault drop rate=3%"));
  must("fabscope run many.fab -o run.fabcap && fabscope export run.fabcap -o many.pcapng");
  must("fabscope import many.pcapng -o many.fabcap");
  const auto facts = [&](const std::string& line) {
    const nlohmann::json info = sh(line).json().at(0);
    return std::tuple(info.at("digest"), info.at("events"), info.at("findings"));
  };
  const auto piped = facts("cat many.pcapng | fabscope info --json -");
  EXPECT_GT(std::get<1>(piped), 15'000);
  EXPECT_NE(std::get<2>(piped), 0);
  EXPECT_EQ(facts("fabscope info --json many.pcapng"), piped);
  EXPECT_EQ(facts("fabscope info --json many.fabcap"), piped);
}

using SeveralFiles = Shell;

TEST_F(SeveralFiles, AMirrorThatCutsIsKnownBesideWholeFrames) {
  write("host", Traffic().request(1, roce::opcode::send_only, 1024).pcap());
  for (const std::size_t length : {128U, 200U}) {
    Traffic mirror;
    mirror.pause(std::chrono::milliseconds(1));
    for (const std::uint32_t psn : {1U, 2U, 3U})
      mirror.request(psn, roce::opcode::send_only, 1024)
          .to_queue_pair(0x33)
          .change([&](Bytes& frame) { frame.resize(length); });
    write("mirror", mirror.pcap());
    EXPECT_THAT(sh("fabscope check --fail-on warning host mirror"), Exits(0)) << length;
  }
}

TEST_F(SeveralFiles, OnlyAFileThatWouldSeeAConnectionShowsItsSilence) {
  const auto later = [](Traffic traffic) {
    return traffic.pause(std::chrono::seconds(5)).sends({70}).to_queue_pair(0x33);
  };
  write("first", Traffic().sends({1}).answer(1).sends({2, 3}).pcap());
  write("rotated", later({}).pcap());
  write("elsewhere", later({})
                         .change([](Bytes& frame) {
                           const MutableBytes header = MutableBytes(frame).subspan(eth::size);
                           ipv4::src.set(header, 0x0a000103);
                           ipv4::dst.set(header, 0x0a000104);
                           edit_packet(frame, [](MutableBytes) {});
                         })
                         .pcap());
  EXPECT_THAT(sh("fabscope check first rotated"), Exits(1));
  EXPECT_THAT(sh("fabscope check --fail-on note first elsewhere"), Exits(0));
}

TEST_F(WithWireshark, ASnapLengthThatHidesANakIsNotClean) {
  write("fatal", Traffic().sends({1}).answer(1, roce::aeth::access_nak).pcap());
  const Ran cut = sh("editcap -s 54 fatal short && fabscope check short");
  EXPECT_THAT(cut, Exits(2));
  EXPECT_THAT(cut.out, HasSubstr("roce.not-followed"));
  EXPECT_THAT(sh("editcap -s 58 fatal short && fabscope check short"), Exits(1));
}

TEST_F(WithWireshark, OtherContainersGiveTheSameEvents) {
  write("a.pcap", Traffic().sends({1, 3}).pause(Time(2'000'123'000)).answer(3).pcap());
  const auto digest = [&](const std::string& file) {
    return sh("fabscope info --json " + file).json().at(0)["digest"];
  };
  must("editcap -F pcapng a.pcap b; editcap -F nsecpcap a.pcap c; editcap -F pcapng c d");
  for (const char* file : {"b", "c", "d"}) EXPECT_EQ(digest(file), digest("a.pcap")) << file;

  must(
      "editcap -C 14 -L -T rawip a.pcap raw; editcap -r raw first 1; editcap a.pcap rest 1; "
      "mergecap -w mixed first rest");
  EXPECT_THAT(sh("fabscope check mixed").out, HasSubstr("PSN 2 missing, but acknowledged"));
  must("fabscope import rest first -o both.fabcap");
  const nlohmann::json finding = sh("fabscope check both.fabcap --json").json().at(0);
  EXPECT_EQ(finding["file"], "rest");
  EXPECT_EQ(finding["frame"], 1);
}

TEST_F(WithWireshark, DamagedFilesAreReadInPartOrRefused) {
  write("a.pcap", Traffic()
                      .sends({1, 3})
                      .answer(2, 0x60)
                      .request(2, Traffic::read_request, 0)
                      .remote(0, 3000)
                      .answer(3, 0x32)
                      .pcap());
  must("editcap -F pcapng a.pcap a.pcapng");
  std::mt19937_64 random(seeds[0]);
  std::map<bool, int> outcomes;
  for (std::size_t round = 0; round < 1000; ++round) {
    std::string damaged = read(round % 2 == 0 ? "a.pcap" : "a.pcapng");
    for (int count = 0; count < 6; ++count)
      damaged[random() % damaged.size()] = static_cast<char>(random());
    write("damaged", damaged);
    TraceObserver nobody;
    Checker checker(registry().rule_sets(), nobody);
    const std::string error =
        error_of([&] { read_trace(open_trace(path("damaged")), registry(), checker); });
    checker.finish();
    ++outcomes[error == "no error"];
    EXPECT_TRUE(error == "no error" || error.contains("damaged: ")) << error;
  }
  EXPECT_GT(outcomes[true], 300);
  EXPECT_GT(outcomes[false], 30);
}

class PublicCaptures : public WithWireshark {
 protected:
  void SetUp() override {
    WithWireshark::SetUp();
    if (!std::filesystem::is_directory(FABSCOPE_PCAP_DIR))
      GTEST_SKIP() << "the public captures are not here";
  }

  static std::string file(std::string_view name) {
    return fmt::format("{}/{}.pcap", FABSCOPE_PCAP_DIR, name);
  }
};

TEST_F(PublicCaptures, AgreeWithTsharkAndHaveNoFindings) {
  const std::map<std::string, std::size_t> packet_counts{
      {"infiniband", 43},   {"pingpong_uc", 10},  {"rdma_atomic_bw", 10}, {"rdma_cm", 96},
      {"rdma_read_bw", 20}, {"rdma_send_bw", 20}, {"ring2_node0", 184},   {"rping", 65}};
  for (const auto& [name, count] : packet_counts) {
    EXPECT_EQ(compare_with_tshark(file(name)), count);
    EXPECT_THAT(sh(fmt::format("fabscope check --fail-on note '{}'", file(name))), Exits(0));
  }
}

TEST_F(PublicCaptures, RaiseNothingTogetherDoubledOrInPart) {
  must(
      fmt::format("mergecap -w all '{}'/*.pcap; mergecap -w twice all all; editcap all late 1-75; "
                  "tshark -r all -Y 'ip.src == 10.1.16.61 || ip.src == 172.30.0.25' -w half",
                  FABSCOPE_PCAP_DIR));
  const char* const each = "'" FABSCOPE_PCAP_DIR "'/*.pcap";
  for (const char* files : {each, "all", "twice", "late", "half"})
    EXPECT_THAT(sh(fmt::format("fabscope check --lossless --fail-on note {}", files)), Exits(0));
}

TEST_F(PublicCaptures, RpingIsOneConnection) {
  must(fmt::format("fabscope import '{}' -o a.fabcap && fabscope replay a.fabcap", file("rping")));
  EXPECT_EQ(sh("fabscope info a.fabcap --json").json().at(0)["connections"],
            nlohmann::json({"10.1.16.62 QP 0x2c <-> 10.1.16.61 QP 0x2b"}));
  EXPECT_EQ(sh("fabscope events a.fabcap --json --filter 'path.mtu == 1024 && path.timeout == 17'")
                .json()
                .size(),
            2);
  const std::string state = sh("fabscope state a.fabcap").out;
  EXPECT_THAT(state, HasSubstr(fmt::format("used=0 next={0} unacked={0}", 0xfebd46 + 1)));
  EXPECT_THAT(state, HasSubstr(fmt::format("used=0 next={0} unacked={0}", 0x3db9 + 1)));
}

TEST_F(PublicCaptures, ReadsArePairedWithoutAConnectionManager) {
  EXPECT_THAT(sh(fmt::format("fabscope check '{}'", file("rdma_read_bw"))).out,
              HasSubstr("QP 0x1e <-> 10.1.16.61 QP 0x1c"));
}

TEST_F(PublicCaptures, DeletingAnyRequestOfRpingIsReportedAsThatGap) {
  const std::string requests = sh(fmt::format("tshark -r '{}' -Y 'infiniband.bth.opcode <= 12' -T "
                                              "fields -e frame.number -e infiniband.bth.psn",
                                              file("rping")))
                                   .out;
  ASSERT_EQ(split(requests, '\n').size(), 30);
  for (const std::string_view line : split(requests, '\n')) {
    const auto columns = split(line, '\t');
    const auto findings = sh(fmt::format("editcap '{}' gap {} && fabscope check gap --json",
                                         file("rping"), columns[0]))
                              .json();
    ASSERT_EQ(findings.size(), 1) << line;
    EXPECT_EQ(findings[0]["rule"], "roce.capture-drop");
    EXPECT_THAT(findings[0]["message"], HasSubstr(fmt::format("PSN {} missing", columns[1])));
  }
}

TEST_F(PublicCaptures, ASnapLengthRaisesNothing) {
  for (const char* name : {"rping", "ring2_node0", "rdma_read_bw"})
    for (const int length : {58, 64, 96}) {
      const Ran ran = sh(fmt::format(
          "editcap -s {} '{}' short && fabscope check short --fail-on note", length, file(name)));
      // The shorter two cut transport headers, where a failure could hide.
      EXPECT_THAT(ran, Exits(length == 96 ? 0 : 2));
    }
}

}  // namespace
}  // namespace fabscope::test
