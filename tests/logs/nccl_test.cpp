#include "tests/logs/logs.h"

namespace fabscope::test {
namespace {

/// Host N has the socket 192.0.2.N and the GID of 198.51.100.N.
std::string nccl_line(int host, int peer, int status, bool has_gids = true, int second = 15) {
  return fmt::format(
      "[2026-10-23 11:51:{}] node{}:983:1261 [3] net_ib.cc:1615 NCCL WARN NET/IB : Got completion "
      "from peer 192.0.2.{}<50854> with status={} "
      "opcode=31245 len=0 vendor err {} (Recv){}\n",
      second, host, peer, status, status == 5 ? 249 : 129,
      has_gids
          ? fmt::format(" localGid ::ffff:198.51.100.{} remoteGids::ffff:198.51.100.{} hca mlx5_2",
                        host, peer)
          : "");
}

TEST(NcclLog, EachFormIsRead) {
  const std::map<std::string, std::string> forms{
      {"a:1:2 [0] ib.cc:9 NCCL WARN NET/IB : Got completion with error 12, opcode 0, len 0, vendor "
       "err 129",
       "a <-> an unnamed peer"},
      {"0: b:1:2 [0] ib.cc:9 NCCL WARN NET/IBP:Got completion from peer 192.0.2.2<36315> with "
       "status=12 opcode=32698 len=32696 vendor err 129 (Send)",
       "b <-> 192.0.2.2"},
      {"c-1.x:1:2 [0] ib.cc:9 NCCL WARN NET/IB : Got completion from peer n2<4> with error 12, "
       "opcode 0, len 5448, vendor err 129",
       "c-1.x <-> n2"},
      {"d:1:2 [0] ib.cc:9 NCCL WARN NET/IB: Got completion from peer 192.0.2.3<50854> with "
       "status=12 opcode=31245 len=0 vendor err 129 (Recv) localGid "
       "fe80::1 remoteGidsfe80::2 hca mlx5_9",
       "on mlx5_9, local GID fe80::1, remote GID fe80::2."},
      {"e:1:2 [0] ib.cc:9 NCCL WARN NET/IB: Got completion from peer 192.0.2.4<60030> with "
       "status=IBV_WC_RETRY_EXC_ERR(12) opcode=IBV_WC_SEND(0) reqSize=0 "
       "vendor_err=129 req_type=Recv localGid ::ffff:198.51.100.1 remoteGids::ffff:198.51.100.2 "
       "hca mlx5_12",
       "mlx5_12, local GID ::ffff:198.51.100.1, remote GID ::ffff:198.51.100.2."}};
  std::string all;
  for (const auto& [line, part] : forms) {
    EXPECT_THAT(
        read_log(line + '\n').findings,
        ElementsAre(AllOf(HasSubstr(part),
                          HasSubstr("retry counter exceeded (status 12), vendor error 129 (0x81)"),
                          Not(HasSubstr("326")))));
    all += line + '\n';
  }
  expect_same_as_pasted(all);
  expect_same_when_wrapped(all, true);
}

TEST(NcclLog, RanksAreGroupedByPairAndTheCommonHostIsNamed) {
  std::vector<std::string> logs{"node9:1:1 [0] NCCL INFO Init COMPLETE\n", ""};
  for (int rank = 0; rank < 200; ++rank) {
    const int host = 10 + rank / 8;
    logs.push_back(nccl_line(host, 7, 12, true, host == 20 ? 10 : 15) +
                   nccl_line(host, host + 1, 5, true, 16));
  }
  logs.push_back(nccl_line(7, 10, 5));
  const Read read = read_logs(logs);
  EXPECT_EQ(std::ranges::count(read.rules, "mlx5.error-completion"), 25);
  EXPECT_THAT(read.findings, Contains(AllOf(HasSubstr("node20 <-> node7"),
                                            HasSubstr("first real error"), HasSubstr("8 errors"))));
  EXPECT_THAT(
      read.findings,
      Contains(AllOf(HasSubstr("warning mlx5.common-host, node7: node7 (192.0.2.7, 198.51.100.7)"),
                     HasSubstr("all 25"))));
  EXPECT_THAT(read.errors, IsEmpty());
  EXPECT_THAT(read.warnings, ElementsAre(HasSubstr("log0 and 1 more file")));
}

TEST(NcclLog, HostsAreKnownWithoutGids) {
  const std::string both_ways = nccl_line(1, 7, 12, false) + nccl_line(2, 7, 12, false) +
                                nccl_line(7, 1, 12, false) + nccl_line(7, 2, 12, false);
  EXPECT_THAT(read_log(both_ways).findings,
              Contains(HasSubstr("192.0.2.7 or node7, which may be one host")));
  EXPECT_THAT(read_log("node7:1:1 [0] NCCL INFO Bootstrap : Using eth0:192.0.2.7<0>\n" + both_ways)
                  .findings,
              Contains(HasSubstr("node7 (192.0.2.7) is common to all")));
}

TEST(NcclLog, NoHostIsBlamedWithoutCause) {
  for (const std::string& log :
       {nccl_line(1, 2, 12) + nccl_line(2, 1, 12), nccl_line(1, 2, 12) + nccl_line(3, 4, 12),
        nccl_line(1, 2, 12) + nccl_line(2, 3, 12) + nccl_line(3, 1, 12)})
    EXPECT_THAT(read_log(log).rules, Each("mlx5.error-completion"));
}

TEST(NcclLog, ALineCutShortGivesItsStatus) {
  const std::string line = nccl_line(1, 2, 12);
  const Read read = read_log(line.substr(0, line.find(" len=")));
  EXPECT_THAT(read.findings, ElementsAre(HasSubstr("status 12")));
  EXPECT_THAT(read.unexamined, ElementsAre(HasSubstr("cut short")));
  // Status 1 would be another error.
  EXPECT_THAT(read_log(line.substr(0, line.find("2 opcode"))).findings, IsEmpty());
}

}  // namespace
}  // namespace fabscope::test
