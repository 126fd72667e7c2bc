// `run` and `host` on a wire. The peer is a second Fabscope, Scapy, or Linux behind a TAP
// interface.

#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using ::testing::Not;

class Wired : public Shell {
 protected:
  /// A machine whose adapter is 192.0.2.N, with a queue pair and those further lines.
  void write_end(const std::string& name, int host, std::string_view lines) const {
    write(name, fmt::format(R"(node a
switch lan first={}
hca hca on a to lan
thread app on a
  pd = verbs.alloc_pd hca
  mr = verbs.reg_mr pd
  cq = verbs.create_cq hca
  qp = verbs.create_qp pd cq
{})",
                            host, lines));
  }

  /// Runs the server's line, and the client's once the growing capture shows that it listens.
  [[nodiscard]] Ran both(std::string_view server, std::string_view client) const {
    return sh(
        fmt::format("timeout 60 fabscope {} --wire dgram:s,c -o s.fabcap >s.txt & "
                    "while kill -0 $! && ! fabscope events s.fabcap 2>&1 | grep -q ' listening'; "
                    "do sleep 0.05; done; "
                    "timeout 60 fabscope {} --wire dgram:c,s -o c.fabcap && wait $!; "
                    "status=$?; wait; cat s.txt; exit $status",
                    server, client));
  }

  [[nodiscard]] Ran python(std::string_view before, std::string_view script) const {
    write("peer.py", script);
    return sh(
        fmt::format("{} & PYTHONDONTWRITEBYTECODE=1 PYTHONPATH='{}/app/host/wire/kit' timeout "
                    "60 " FABSCOPE_PYTHON " peer.py; status=$?; wait $! || status=$?; exit $status",
                    before, FABSCOPE_SOURCE_DIR));
  }
};

TEST_F(Wired, TwoScenariosConnectThroughALossAndEachReplaysAlone) {
  write_end("s.fab", 100, R"(  verbs.modify_qp qp state=init
  verbs.post_recv qp mr bytes=16384
  listener = verbs.listen hca
  accepted = verbs.accept listener qp
  verbs.wait_cq cq -> 0
)");
  write_end("c.fab", 1, R"(  dialled = verbs.dial_outside qp host=100
  verbs.post_send qp mr bytes=16000
  verbs.wait_cq cq -> 0
fault drop where bth.opcode == send_middle once
expect finding roce.go-back-n
)");
  const Ran ran = both("run s.fab --patience 30", "run c.fab --patience 30");
  ASSERT_THAT(ran, Exits(0));
  EXPECT_THAT(ran.out, HasSubstr("the wire: "));
  EXPECT_THAT(sh("test ! -e s && test ! -e c && fabscope replay s.fabcap c.fabcap"), Exits(0));
}

TEST_F(Wired, HostedRpingChecksItsDataAcrossTheWireAndReplaysAlone) {
  write("s.fab", "node a\nswitch lan first=100\nhca hca on a to lan\n");
  write("c.fab", "fault drop where bth.opcode == read_response_middle once\n");
  ASSERT_THAT(both("host --scenario s.fab --patience 30 --node 'rping -s -V -C 5 -S 20000'",
                   "host --scenario c.fab --patience 30 "
                   "--node 'rping -c -V -C 5 -S 20000 -a 192.0.2.100'"),
              Exits(0));
  EXPECT_THAT(sh("fabscope replay s.fabcap c.fabcap"), Exits(0));
}

TEST_F(Wired, ScapyGetsItsArpAndItsAckAndIsBlamedForAWrongIcrc) {
  write_end("a.fab", 1, R"(  verbs.connect_outside qp host=9 qpn=0x77 peer_psn=5
  verbs.post_recv qp mr
  verbs.wait_cq cq -> 0
  sleep 1ms
)");
  const Ran ran = python("fabscope run a.fab --wire dgram:a,b --patience 60 -o a.fabcap", R"(
import os, socket, time
from scapy.layers.l2 import ARP, Ether
from scapy.layers.inet import IP, UDP
from scapy.contrib.roce import BTH
link = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
link.bind("b")
while not os.path.exists("a"): time.sleep(0.01)
ours = "52:54:00:00:00:09"
for junk in (b"x", bytes(14), bytes(20000)): link.sendto(junk, "a")
link.sendto(bytes(Ether(src=ours, dst="ff:ff:ff:ff:ff:ff") / ARP(hwsrc=ours, psrc="192.0.2.9", pdst="192.0.2.1")), "a")
answer = Ether(link.recv(9000))
assert (answer.dst, answer.op, answer.psrc, answer.pdst) == (ours, 2, "192.0.2.1", "192.0.2.9")
send = bytes(Ether(src=ours, dst=answer.hwsrc) / IP(src="192.0.2.9", dst="192.0.2.1") /
             UDP(sport=50000, dport=4791) / BTH(opcode=4, dqpn=0x111, psn=5, ackreq=1) / b"data")
link.sendto(send[:-1] + bytes([send[-1] ^ 1]), "a")
link.sendto(send, "a")
ack = Ether(link.recv(9000))
assert (ack.dst, ack[BTH].opcode, ack[BTH].dqpn, ack[BTH].psn) == (ours, 17, 0x77, 5)
print("scapy is content")
)");
  EXPECT_THAT(ran, Exits(1));
  EXPECT_THAT(ran.out, HasSubstr("scapy is content"));
  EXPECT_THAT(ran.out, ::testing::ContainsRegex("roce.wrong-icrc.*uplink"));
  EXPECT_THAT(sh("fabscope replay a.fabcap"), Exits(0));
}

TEST_F(Wired, LinuxFindsBothOurAddressesThroughATap) {
  if (sh("unshare --net --map-root-user ip tuntap add t mode tap").status != 0)
    GTEST_SKIP() << "TAP interfaces cannot be made here";
  write_end("a.fab", 1, R"(  wait until ip.src == 192.0.2.9 && udp.dstport == 9
  wait until ipv6.src == fe80::9 && udp.dstport == 9
)");
  write("inside.sh", R"(set -e
ip tuntap add t mode tap
ip address add 192.0.2.9/24 dev t
ip address add fe80::9/64 dev t nodad
ip link set dev t up
fabscope run a.fab --wire tap:t --patience 20 &
while kill -0 $! 2>/dev/null; do
  echo >/dev/udp/192.0.2.1/9 || true
  echo >/dev/udp/fe80::ff:fe00:1%t/9 || true
  sleep 0.05
done
wait $!
)");
  EXPECT_THAT(sh("unshare --net --map-root-user bash inside.sh"), Exits(0));
}

TEST_F(Wired, AWireWithNobodyOnItIsNoPass) {
  write_end("a.fab", 1, "");
  const Ran quiet = sh("fabscope run a.fab --wire dgram:a,b");
  EXPECT_THAT(quiet, Exits(2));
  EXPECT_THAT(quiet.out, HasSubstr("no packet crossed the wire"));
}

TEST_F(Wired, InLockStepTimeoutsKeepToTheSimulatorsClockAndRunsRepeat) {
  write_end("a.fab", 1, R"(  verbs.connect_outside qp host=9 qpn=0x77 timeout=4 retry=2
  verbs.post_send qp mr
  verbs.wait_cq cq -> 12
expect finding roce.retry-exhausted
)");
  const auto run = [&] {
    return python("fabscope run a.fab --wire step:w --patience 1ms >run.txt", R"(
from fabscope_step import StepWire
wire, now, times = StepWire("w"), 0, []
while wire.sync(now):
    while wire.frames:
        frame = wire.frames.popleft()
        if frame[12:14] != b"\x08\x06": times.append(now); continue
        ours = bytes.fromhex("525400000009")
        wire.send(frame[6:12] + ours + frame[12:21] + b"\2" + ours + frame[38:42] + frame[22:32], now)
    now += 8
print(len(times), times[2] - times[1])
)");
  };
  const Ran first = run();
  ASSERT_THAT(first, Exits(0)) << read("run.txt");
  // The timeout is 4.096 us * 2^4.
  EXPECT_EQ(first.out, "3 65536\n");
  const std::string report = read("run.txt");
  EXPECT_THAT(report, Not(HasSubstr("verbs.not-connected")));
  ASSERT_THAT(run(), Exits(0));
  EXPECT_EQ(read("run.txt"), report);
}

TEST_F(Wired, AScenarioWritesToTheExampleCoreAndReadsItBack) {
  write_end("a.fab", 1, R"(  verbs.connect_outside qp host=100 qpn=0x22 timeout=5
  verbs.post_outside qp mr op=write bytes=3000 address=0x10000000 rkey=0x1234
  verbs.wait_cq cq -> 0
  verbs.post_outside qp mr op=read bytes=3000 address=0x10000000 rkey=0x1234
  verbs.wait_cq cq -> 0
  verbs.post_outside qp mr op=read address=0x10000000 rkey=1
  verbs.wait_cq cq -> 10
fault drop where bth.opcode == write_last once
expect finding roce.timeout
expect finding roce.access-error
)");
  EXPECT_THAT(sh("example-core w & fabscope run a.fab --wire step:w -o a.fabcap && wait $! && "
                 "fabscope replay a.fabcap"),
              Exits(0));
}

TEST_F(Wired, ATestbenchThatEndsEarlyLeavesNoPass) {
  write_end("a.fab", 1, "  sleep 1ms\n");
  const Ran ran = python("fabscope run a.fab --wire step:w",
                         "from fabscope_step import StepWire\nStepWire('w').sync(0)\n");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.out, HasSubstr("the testbench has ended"));
}

TEST_F(Wired, BadPlacesAreRefusedAndNoFileIsHarmed) {
  write_end("a.fab", 1, "");
  write("precious", "contents");
  for (const auto& [line, complaint] : std::initializer_list<std::pair<const char*, const char*>>{
           {"run a.fab --wire udp:1", "--wire takes"},
           {"run a.fab --wire dgram:a", "--wire takes"},
           {"run a.fab --wire dgram:a,./a", "two different paths"},
           {"run a.fab --wire dgram:precious,b", "cannot make the socket precious"},
           {"run a.fab --wire tap:nonesuch9", "no interface nonesuch9"},
           {"run a.fab --wire dgram:a,b --explore 2", "one schedule"},
           {"run a.fab --patience 1", "needs --wire"},
           {"run mlx5-echo --wire dgram:a,b", "needs a switch"},
           {"host --node true --wire step:", "--wire takes"}}) {
    const Ran ran = sh(fmt::format("fabscope {}", line));
    EXPECT_THAT(ran, Exits(2)) << line;
    EXPECT_THAT(ran.err, HasSubstr(complaint));
  }
  EXPECT_EQ(read("precious"), "contents");
}

}  // namespace
}  // namespace fabscope::test
