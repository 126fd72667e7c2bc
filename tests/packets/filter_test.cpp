// `--filter` chooses whole connections, in a file, a pipe and a capture alike.

#include <fmt/format.h>

#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

class ConnectionFilter : public Shell {
 protected:
  /// Two connections between the same hosts. That of QPs 0x11 and 0x12 ends in a fatal NAK, and
  /// that of 0x21 and 0x22 is sound.
  void SetUp() override {
    Traffic traffic;
    for (std::uint32_t psn = 1; psn <= 20; ++psn) {
      traffic.sends({5000 + psn}).to_queue_pair(0x22);
      traffic.answer(5000 + psn).to_queue_pair(0x21);
      traffic.sends({psn}).answer(psn, psn == 20 ? 0x63 : roce::aeth::ack);
    }
    write("a.pcap", traffic.pcap());
    must("fabscope import a.pcap -o a.fabcap");
  }

  /// The rules that fire, and the messages that each connection has.
  void expect_everywhere(std::string_view flags, int status,
                         const std::vector<std::string>& wanted) const {
    for (const char* command :
         {"fabscope check a.pcap", "gzip < a.pcap | fabscope check -", "fabscope check a.fabcap"}) {
      const Ran ran = sh(fmt::format("{} {} --json --connections 9", command, flags));
      EXPECT_THAT(ran, Exits(status)) << command << ' ' << flags;
      std::vector<std::string> found;
      for (const nlohmann::json& it : ran.json()) {
        if (it.value("rule", "").starts_with("roce.")) found.push_back(it["rule"]);
        if (it.contains("peer_qp")) found.push_back(it["messages"].dump());
      }
      EXPECT_EQ(found, wanted) << command << ' ' << flags;
    }
  }
};

TEST_F(ConnectionFilter, TakesBothDirectionsAndAllPackets) {
  for (const char* filter : {"ip.src == 10.0.0.1", "ip.src == 10.0.0.2", "bth.opcode == 4"})
    expect_everywhere(fmt::format("--filter '{}'", filter), 1, {"roce.remote-error", "20", "20"});
  for (const char* filter :
       {"bth.destqp == 0x11", "bth.destqp == 0x12", "bth.psn == 7", "aeth.syndrome == 0x63"})
    expect_everywhere(fmt::format("--lossless --filter '{}'", filter), 1,
                      {"roce.remote-error", "20"});
  for (const char* filter : {"bth.destqp == 0x21", "bth.psn == 5007", "frame == 1"})
    expect_everywhere(fmt::format("--lossless --filter '{}'", filter), 0, {"20"});
}

TEST_F(ConnectionFilter, ThatMatchesNothingIsNoPass) {
  for (const char* flags : {"--filter 'ip.src == 10.9.9.9'", "--from 2030-01-01", "--to 0",
                            "--filter 'bth.psn == 20' --to 0.000010"})
    expect_everywhere(flags, 2, {});
}

TEST_F(ConnectionFilter, OnARecordedRunChoosesAmongTheFindings) {
  must("fabscope run mlx5-lost-packet -o run.fabcap");
  const auto rules = [&](std::string_view flags) {
    return sh(fmt::format("fabscope check run.fabcap --json {} | grep -o 'roce\\.[a-z-]*'", flags))
        .out;
  };
  ASSERT_THAT(rules(""), Not(IsEmpty()));
  for (const char* filter : {"bth.opcode == 17", "bth.opcode != 17"})
    EXPECT_EQ(rules(fmt::format("--filter '{}'", filter)), rules("")) << filter;
  const Ran none = sh("fabscope check run.fabcap --filter 'ip.src == 10.9.9.9'");
  EXPECT_THAT(none, Exits(2));
  EXPECT_THAT(none.out + none.err, HasSubstr("nothing in it matches"));
}

TEST_F(ConnectionFilter, LeavesTheLogsBesideThePacketsWhole) {
  write("dmesg", "mlx5_0: syndrome 0x15, vendor syndrome 0x81\n");
  must("fabscope import a.pcap dmesg -o both.fabcap");
  for (const char* files : {"a.pcap dmesg", "both.fabcap"})
    EXPECT_THAT(
        sh(fmt::format("fabscope check {} --filter 'bth.destqp == 0x21'", files)).out,
        ::testing::AllOf(HasSubstr("mlx5.error-completion"), Not(HasSubstr("roce.remote"))));
}

}  // namespace
}  // namespace fabscope::test
