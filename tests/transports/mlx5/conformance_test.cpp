// The conformance scenarios and error dumps of the mlx5 FPGA connection. Every expected value is
// the protocol description's.

#include <cerrno>

#include "core/transports/mlx5/wire/commands.h"
#include "core/transports/mlx5/wire/descriptors.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

constexpr std::string_view commands = "name == command && action == sent";
constexpr std::string_view completions = "name == complete && action == entered";

std::size_t live_mapping_count(const Trace& trace, std::size_t position,
                               std::string_view name = "") {
  const State state = trace.state_after(position);
  return static_cast<std::size_t>(std::ranges::count_if(state.objects(), [&](const Object* it) {
    return it->type == ObjectType::mapping && it->alive() && (name.empty() || it->name == name);
  }));
}

std::string after(const Trace& trace, std::size_t position, std::string_view filter) {
  return fmt::format("seq > {} && {}", raw(trace.events[position].plain.seq), filter);
}

std::string before(const Trace& trace, std::size_t position, std::string_view filter) {
  return fmt::format("seq < {} && {}", raw(trace.events[position].plain.seq), filter);
}

class Mlx5 : public ::testing::TestWithParam<std::uint64_t> {};
INSTANTIATE_TEST_SUITE_P(Seed, Mlx5, ::testing::ValuesIn(seeds));

TEST_P(Mlx5, Create) {
  const auto trace = simulate("mlx5-create", GetParam());
  const std::size_t created = trace->find("name == mlx5.create && kind == return");
  EXPECT_EQ(trace->ring("sq", created).slots, 8);
  EXPECT_EQ(trace->ring("rq", created).slots, 4);
  EXPECT_EQ(trace->ring("cq", created).slots, 16);
  EXPECT_EQ(trace->ring("rq", created).producer, 4);

  const KeptEvent& create_fpga_qp =
      trace->events[trace->find("cmd.opcode == 0x960 && fpga_qpc.remote_ip == fe80::ff:fe00:1 && "
                                "fpga_qpc.remote_mac == 02:00:00:00:00:01")];
  EXPECT_EQ(create_fpga_qp.bytes.size(), 16 + 96);
  EXPECT_EQ(
      to_hex(ByteView(create_fpga_qp.bytes).subspan(16, 36)),
      to_hex(from_hex(
          "00000001 00000000 81000000 00000000 00000001 00000000 0000ffff 00000123 00000707")));
  EXPECT_THAT(trace->values(after(*trace, trace->find("cmd.opcode == 0x754"),
                                  before(*trace, created, commands)),
                            "cmd.opcode"),
              ElementsAre(0x761, 0x400, 0x500, 0x960, 0x961, 0x50a, 0x502, 0x503, 0x504));
  EXPECT_EQ(trace->count(before(*trace, created, "action == mapped && name == receive")), 5);
  EXPECT_EQ(trace->count(before(*trace, created, "action == unmapped")), 1);
  EXPECT_THAT(trace->findings, IsEmpty());
}

TEST_P(Mlx5, WqeBytes) {
  const auto trace = simulate("mlx5-create", GetParam());
  EXPECT_EQ(trace->events[trace->find("object == sq && name == wqe")].bytes,
            from_hex("0000000a 00012302 00000008 00000000 000005dc 00000100 00000000 00010000"));
  EXPECT_THAT(trace->values("object == sq && name == doorbell", "to"), ElementsAre(1));
  const std::string_view requests = "actor == card.nic && action == sent && bth.psn";
  EXPECT_THAT(trace->values(requests, "bth.opcode"), ElementsAre(0x00, 0x02));
  EXPECT_THAT(trace->values(requests, "bth.psn"), ElementsAre(1, 2));
  EXPECT_THAT(trace->values(requests, "payload.len"), ElementsAre(1024, 476));
}

TEST_P(Mlx5, Backlog) {
  const auto trace = simulate("mlx5-backlog", GetParam());
  EXPECT_THAT(trace->values("name == mlx5.send && kind == return", "result"),
              ElementsAre(0, 0, 0, 0));
  const std::size_t all_sent = trace->find("name == mlx5.send && kind == return", 3);
  EXPECT_EQ(trace->ring("sq", all_sent).producer, 2);
  EXPECT_EQ(trace->ring("backlog", all_sent).used(), 2);
  EXPECT_EQ(live_mapping_count(*trace, all_sent, "send"), 4);

  const std::size_t c_posted =
      trace->find("action == sent && slot == 0 && wqe.index == 2 && data.byte_count == 3");
  const std::size_t a_completed = trace->find(completions);
  EXPECT_LT(trace->find("action == delivered && cqe.wqe_counter == 0"), c_posted);
  EXPECT_LT(c_posted, a_completed);
  EXPECT_EQ(trace->ring("sq", a_completed).producer, 3);
  EXPECT_EQ(trace->ring("sq", a_completed).consumer, 1);
}

TEST_P(Mlx5, FlushOrder) {
  const auto trace = simulate("mlx5-backlog", GetParam());
  EXPECT_THAT(trace->values(completions, "size"), ElementsAre(1, 3, 2, 4));
  EXPECT_THAT(trace->values(completions, "status"), ElementsAre(0, 5, 5, 5));
  EXPECT_EQ(live_mapping_count(*trace, trace->events.size() - 1), 0);
  EXPECT_TRUE(trace->verdict.passed());
}

TEST_P(Mlx5, SendError) {
  const auto trace = simulate("mlx5-send-error", GetParam());
  EXPECT_THAT(trace->values("name == cqe && action == delivered", "cqe.syndrome"),
              ElementsAre(0x15));
  EXPECT_GT(trace->count("action == sent && cqe.syndrome == 5"), 0);
  EXPECT_EQ(trace->ring("sq", trace->find(completions)).producer, 3);
  EXPECT_LT(trace->find("name == complete && action == left"), trace->find("name == inactive"));
  EXPECT_THAT(trace->values("name == mlx5.send && kind == return", "result"),
              ElementsAre(0, 0, 0, static_cast<std::uint64_t>(-ENOTCONN)));
  EXPECT_THAT(trace->values(completions, "size"), ElementsAre(1, 3, 2));
  EXPECT_THAT(trace->values(completions, "status"), ElementsAre(0x15, 5, 5));
  EXPECT_TRUE(trace->verdict.passed());
}

TEST_P(Mlx5, Receive) {
  const auto trace = simulate("mlx5-receive", GetParam());
  const std::size_t taken = trace->find(
      "action == delivered && cqe.opcode == 2 && cqe.wqe_counter == 0 && cqe.byte_cnt == 100");
  const std::size_t polled = trace->find("name == poll && kind == return");
  const auto in_poll = [&](std::string_view filter) {
    return after(*trace, taken, before(*trace, polled, filter));
  };
  // The unmap, the callback and the new map.
  EXPECT_THAT(trace->values(in_poll("action in {unmapped, entered, mapped}"), "size"),
              ElementsAre(2048, 100, 2048));
  EXPECT_EQ(trace->ring("rq", polled).producer, 5);
  EXPECT_EQ(trace->ring("rq", polled).consumer, 1);
  EXPECT_THAT(trace->values(in_poll("object == rq && name == doorbell"), "to"), ElementsAre(5));
  EXPECT_THAT(trace->values(in_poll("object == cq && name == doorbell"), "to"), ElementsAre(1));
  EXPECT_THAT(trace->values(in_poll("name == arm"), "arm.word"), ElementsAre(0x10000001));
}

TEST_P(Mlx5, Budget) {
  for (const std::uint64_t extra : {0U, 1U}) {
    const auto trace =
        simulate("mlx5-budget", GetParam(), {.settings = {{"received", std::to_string(extra)}}});
    const std::size_t first_poll = trace->find("name == poll");
    EXPECT_EQ(trace->ring("cq", first_poll).slots, 256);
    EXPECT_EQ(trace->ring("cq", first_poll).used(), 64 + extra);
    EXPECT_THAT(trace->values("name == poll && thread == card.irq", "result"), ElementsAre(64));
    EXPECT_THAT(trace->values("name == poll && thread == card.tasklet", "result"),
                ElementsAre(extra));
    EXPECT_EQ(trace->count("name == arm && thread == card.irq"), 0);
    EXPECT_THAT(trace->values("name == arm && thread == card.tasklet", "arm.word"),
                ElementsAre(0x10000040 + extra));
  }
}

TEST_P(Mlx5, Unwind) {
  const auto trace = simulate("mlx5-unwind", GetParam());
  const std::size_t failed = trace->find("cmd.status == 3");
  EXPECT_THAT(trace->values(after(*trace, failed, commands), "cmd.opcode"),
              ElementsAre(0x961, 0x963, 0x501, 0x401, 0x761));
  const std::size_t back_to_init =
      trace->find(after(*trace, failed, "cmd.opcode == 0x961 && fpga_qpc.state == 0"));
  EXPECT_EQ(live_mapping_count(*trace, back_to_init, "receive"), 0);
  EXPECT_THAT(trace->values("name == mlx5.create && kind == return", "result"),
              ElementsAre(static_cast<std::uint64_t>(-EINVAL)));
  EXPECT_EQ(trace->count("action == entered"), 0);
  EXPECT_THAT(trace->findings, IsEmpty());
}

TEST(Mlx5Commands, CarryTheValuesOfEachTransition) {
  const auto trace = simulate("mlx5-create");
  for (const std::string_view expected :
       {"cmd.opcode == 0x200 && mkc.lr == 1 && mkc.lw == 1 && mkc.length64 == 1 && mkc.qpn == "
        "0xffffff",
        "cmd.opcode == 0x761 && gid.roce_version == 2 && gid.vlan_valid == 1 && gid.vlan_id == 0 "
        "&& gid.port == 1",
        "cmd.opcode == 0x500 && qpc.st == 0 && qpc.pm_state == 3 && qpc.fre == 1 && qpc.rlky == 1 "
        "&& qpc.log_rq_size == 2 "
        "&& qpc.log_sq_size == 3 && qpc.user_index == 0xffffff",
        "cmd.opcode == 0x961 && cmd.field_select == 1 && fpga_qpc.state == 1",
        "cmd.opcode == 0x502 && qpc.pm_state == 3 && qpc.pkey_index == 0 && qpc.port == 1",
        "cmd.opcode == 0x503 && qpc.mtu == 3 && qpc.next_rcv_psn == 0 && qpc.hop_limit == 0",
        "cmd.opcode == 0x504 && qpc.next_send_psn == 1 && qpc.log_ack_req_freq == 8 && "
        "qpc.min_rnr_nak == 0x12 && "
        "qpc.ack_timeout == 0x12 && qpc.retry_count == 7 && qpc.rnr_retry == 7 && "
        "qpc.opt_param_mask == 0x40"})
    EXPECT_EQ(trace->count(expected), 1) << expected;
}

TEST(Mlx5Commands, StatusesBecomeErrnos) {
  const std::map<int, std::vector<std::uint8_t>> table{
      {EIO, {1, 4, 0x50, 0x51, 0x77}},
      {EINVAL, {2, 3, 5, 9, 0xa, 0x10, 0x30, 0x40}},
      {EBUSY, {6}},
      {ENOMEM, {8}},
      {EAGAIN, {7, 0xf}},
      {0, {0}}};
  for (const auto& [error, statuses] : table)
    for (const std::uint8_t status : statuses)
      EXPECT_EQ(mlx5::errno_for(mlx5::FirmwareStatus{status}), -error) << int{status};
}

TEST(Mlx5Commands, EachFailedStepUndoesThoseBeforeIt) {
  const std::map<std::uint64_t, std::vector<std::uint64_t>> undo{
      {0x755, {}},
      {0x802, {0x755}},
      {0x800, {0x803, 0x755}},
      {0x200, {0x801, 0x803, 0x755}},
      {0x754, {}},
      {0x761, {}},
      {0x400, {0x761}},
      {0x500, {0x401, 0x761}},
      {0x960, {0x501, 0x401, 0x761}},
      {0x961, {0x963, 0x501, 0x401, 0x761}},
      {0x50a, {0x961, 0x963, 0x501, 0x401, 0x761}},
      {0x502, {0x961, 0x963, 0x501, 0x401, 0x761}},
      {0x503, {0x961, 0x963, 0x501, 0x401, 0x761}},
      {0x504, {0x961, 0x963, 0x501, 0x401, 0x761}}};
  for (const auto& [opcode, expected] : undo) {
    const auto trace = simulate(
        on_card("mlx5.create card peer=source messages=3 -> -EBUSY",
                fmt::format("fault fail_command status=6 where cmd.opcode == {} once", opcode)));
    EXPECT_EQ(trace->values(after(*trace, trace->find("cmd.status == 6"), commands), "cmd.opcode"),
              expected)
        << opcode;
    EXPECT_TRUE(trace->verdict.passed()) << opcode;
  }
}

TEST(Mlx5Dumps, DecodeAsTheirReportsConfirm) {
  using ::testing::IsSupersetOf;
  const auto expect = [](std::string_view hex, const std::map<std::string, std::string>& expected) {
    EXPECT_THAT(decoded("mlx5-cqe", hex), IsSupersetOf(expected)) << hex;
    // The whole entry gives the same as its last rows.
    const std::string whole =
        std::string(128 - 2 * from_hex(hex).size(), '0') + " " + std::string(hex);
    EXPECT_THAT(decoded("mlx5-cqe", whole), IsSupersetOf(expected)) << hex;
  };
  expect("00000000 93003204 100000b8 000524d2", {{"cqe.opcode", "13 (req_err)"},
                                                 {"cqe.syndrome", "0x4 (local_prot_err)"},
                                                 {"cqe.vendor_err_synd", "0x32"},
                                                 {"cqe.wqe_opcode", "0x10 (rdma_read)"},
                                                 {"cqe.qpn", "0xb8"},
                                                 {"cqe.wqe_counter", "5"},
                                                 {"cqe.owner", "0"},
                                                 {"cqe.status", "4 (local protection error)"}});
  expect("0000002b 00000000 00000000 00000000 00000000 94003004 0000002c 0000b8e0",
         {{"cqe.opcode", "14 (resp_err)"},
          {"cqe.vendor_err_synd", "0x30"},
          {"cqe.qpn", "0x2c"},
          {"cqe.wqe_counter", "0"},
          {"cqe.srqn", "0x2b"}});
  expect("00 00 00 00 a9 00 56 04 00 00 01 e9 00 54 e8 e2", {{"cqe.opcode", "14 (resp_err)"},
                                                             {"cqe.vendor_err_synd", "0x56"},
                                                             {"cqe.qpn", "0x1e9"},
                                                             {"cqe.wqe_counter", "84"}});
  expect("00 00 00 00 08 00 78 06 25 00 11 b9 00 0e dd d2",
         {{"cqe.syndrome", "0x6 (mw_bind_err)"},
          {"cqe.wqe_opcode", "0x25 (umr)"},
          {"cqe.qpn", "0x11b9"},
          {"cqe.wqe_counter", "14"},
          {"cqe.status", "6 (memory bind operation error)"}});
  expect("00000002 00000000 00000000 00000000 00000000 00008813 10012abe 0dd0c1d3",
         {{"cqe.syndrome", "0x13 (remote_access_err)"},
          {"cqe.vendor_err_synd", "0x88"},
          {"cqe.qpn", "0x12abe"},
          {"cqe.wqe_counter", "3536"},
          {"cqe.owner", "1"},
          {"cqe.srqn", "0x2"},
          {"cqe.status", "10 (remote access error)"}});
  expect("00 00 00 00 60 10 68 01 0a 00 1d bb 00 0f 9f d2",
         {{"cqe.syndrome", "0x1 (local_length_err)"},
          {"cqe.vendor_err_synd", "0x68"},
          {"cqe.wqe_opcode", "0xa (send)"},
          {"cqe.qpn", "0x1dbb"},
          {"cqe.wqe_counter", "15"}});
  EXPECT_EQ(
      decoded("mlx5-cqe", "00000030: 00 00 00 00 a9 00 56 04 00 00 01 e9 00 54 e8 e2")["cqe.qpn"],
      "0x1e9");
  EXPECT_FALSE(
      decoded("mlx5-cqe", "00000000 94003004 0000002c 0000b8e0").contains("cqe.wqe_opcode"));

  const std::map<std::string, std::string> netdev_wqe{
      {"wqe.index", "15"},      {"wqe.opcode", "0xa (send)"},
      {"wqe.qpn", "0x1dbb"},    {"wqe.ds", "3"},
      {"wqe.ce", "2"},          {"data.byte_count", "43"},
      {"data.lkey", "0x80000"}, {"data.addr", "0x59ee30800"}};
  EXPECT_THAT(decoded("mlx5-wqe",
                      "00000f0a001dbb030000000800000000 00000000000000000000000000000000 "
                      "0000002b00080000000000059ee30800 00000000000000000000000000000000"),
              IsSupersetOf(netdev_wqe));
}

}  // namespace
}  // namespace fabscope::test
