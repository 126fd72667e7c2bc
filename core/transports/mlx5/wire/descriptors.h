#pragma once

// Work queue entries, completion queue entries and doorbells, as the ConnectX lays them out.

#include "core/trace/layout.h"

namespace fabscope::mlx5 {

inline constexpr std::string_view transport_name = "mlx5";

inline constexpr std::size_t receive_size = 2048;
inline constexpr std::uint32_t cq_budget = 64;
/// Offered to clients of the connection; the driver itself uses neither.
inline constexpr std::uint32_t sbu_qp_queue_size = 8;
inline constexpr std::chrono::milliseconds command_timeout{60'000};

inline constexpr std::uint32_t wqe_counter_mask = 0xffff;
inline constexpr std::uint32_t cq_counter_mask = 0xff'ffff;

enum class Cqn : std::uint32_t {};

namespace wqe {
inline constexpr std::string_view layout = "mlx5-wqe";
inline constexpr std::size_t size = 64;
inline constexpr std::size_t unit = 16;  ///< `ds` counts these.
inline constexpr std::uint8_t send = 0x0a;
inline constexpr std::uint8_t wants_cqe = 2;
inline constexpr auto opcode_names = std::to_array<NamedValue>({{0x00, "nop"},
                                                                {0x01, "send_inval"},
                                                                {0x08, "rdma_write"},
                                                                {0x09, "rdma_write_imm"},
                                                                {send, "send"},
                                                                {0x0b, "send_imm"},
                                                                {0x0e, "lso"},
                                                                {0x10, "rdma_read"},
                                                                {0x11, "atomic_cs"},
                                                                {0x12, "atomic_fa"},
                                                                {0x14, "atomic_masked_cs"},
                                                                {0x15, "atomic_masked_fa"},
                                                                {0x18, "bind_mw"},
                                                                {0x1f, "config_cmd"},
                                                                {0x20, "set_psv"},
                                                                {0x21, "get_psv"},
                                                                {0x22, "check_psv"},
                                                                {0x23, "dump"},
                                                                {0x25, "umr"},
                                                                {0x29, "enhanced_mpsw"}});
inline constexpr BitField index{"wqe.index", 1, 2};
inline constexpr BitField opcode{"wqe.opcode", 3, 1, Format::hex, {7, 0}, label_from<opcode_names>};
inline constexpr BitField qpn{"wqe.qpn", 4, 3, Format::hex};
inline constexpr BitField ds{"wqe.ds", 7, 1, Format::decimal, {5, 0}};
inline constexpr BitField completion{"wqe.ce", 11, 1, Format::decimal, {3, 2}};
inline constexpr std::array fields{BitField{"wqe.opmod", 0},
                                   index,
                                   opcode,
                                   qpn,
                                   ds,
                                   BitField{"wqe.signature", 8, 1, Format::hex},
                                   BitField{"wqe.fence", 11, 1, Format::decimal, {7, 5}},
                                   completion,
                                   BitField{"wqe.se", 11, 1, Format::decimal, {1, 1}},
                                   BitField{"wqe.imm", 12, 4, Format::hex}};
}  // namespace wqe

/// Part of a send WQE, or the whole of a receive WQE.
namespace data_segment {
inline constexpr std::string_view layout = "mlx5-receive-wqe";
inline constexpr std::size_t size = 16;
inline constexpr BitField is_inline{"data.inline", 0, 4, Format::decimal, {31, 31}};
inline constexpr BitField byte_count{"data.byte_count", 0, 4, Format::decimal, {30, 0}};
inline constexpr BitField lkey{"data.lkey", 4, 4, Format::hex};
inline constexpr BitField address{"data.addr", 8, 8, Format::address};
inline constexpr std::array fields{is_inline, byte_count, lkey, address};
}  // namespace data_segment

namespace cqe {
inline constexpr std::string_view layout = "mlx5-cqe";
inline constexpr std::size_t size = 64;

inline constexpr std::uint8_t request = 0;
inline constexpr std::uint8_t response_send = 2;
inline constexpr std::uint8_t request_error = 13;
inline constexpr std::uint8_t response_error = 14;
inline constexpr std::uint8_t unused_op_own = 0xf1;  ///< INVALID, owned by the hardware.
inline constexpr auto opcode_names = std::to_array<NamedValue>({{request, "req"},
                                                                {1, "resp_wr_imm"},
                                                                {response_send, "resp_send"},
                                                                {3, "resp_send_imm"},
                                                                {4, "resp_send_inv"},
                                                                {5, "resize_cq"},
                                                                {12, "sig_err"},
                                                                {request_error, "req_err"},
                                                                {response_error, "resp_err"},
                                                                {15, "invalid"}});

inline constexpr std::uint8_t flush_error = 0x05;
inline constexpr std::uint8_t retry_exceeded = 0x15;

struct Syndrome {
  std::uint8_t value;
  std::string_view name;
  std::uint8_t verbs_status;
  std::string_view text;  ///< As the kernel words that status.
};

inline constexpr auto syndromes = std::to_array<Syndrome>(
    {{0x01, "local_length_err", 1, "local length error"},
     {0x02, "local_qp_op_err", 2, "local QP operation error"},
     {0x04, "local_prot_err", 4, "local protection error"},
     {flush_error, "wr_flush_err", 5, "WR flushed"},
     {0x06, "mw_bind_err", 6, "memory bind operation error"},
     {0x10, "bad_resp_err", 7, "bad response error"},
     {0x11, "local_access_err", 8, "local access error"},
     {0x12, "remote_inval_req_err", 9, "remote invalid request error"},
     {0x13, "remote_access_err", 10, "remote access error"},
     {0x14, "remote_op_err", 11, "remote operation error"},
     {retry_exceeded, "transport_retry_exc_err", 12, "transport retry counter exceeded"},
     {0x16, "rnr_retry_exc_err", 13, "RNR retry counter exceeded"},
     {0x22, "remote_aborted_err", 16, "operation aborted"}});

[[nodiscard]] constexpr Syndrome find_syndrome(std::uint64_t value) {
  for (const Syndrome& entry : syndromes)
    if (entry.value == value) return entry;
  return {static_cast<std::uint8_t>(value), "", 21, "general error"};
}

[[nodiscard]] constexpr std::string_view syndrome_name(std::uint64_t value) {
  return find_syndrome(value).name;
}

[[nodiscard]] constexpr bool is_error(std::uint64_t code) {
  return code == request_error || code == response_error;
}
[[nodiscard]] constexpr bool is_for_send(std::uint64_t code) {
  return code == request || code == request_error;
}
[[nodiscard]] constexpr bool is_for_receive(std::uint64_t code) {
  return code == response_send || code == response_error;
}

inline constexpr BitField user_index{"cqe.srqn", 33, 3, Format::hex};
inline constexpr BitField byte_count{"cqe.byte_cnt", 44, 4};
inline constexpr BitField timestamp{"cqe.timestamp", 48, 8, Format::address};
inline constexpr BitField vendor_syndrome{"cqe.vendor_err_synd", 54, 1, Format::hex};
inline constexpr BitField syndrome{"cqe.syndrome", 55, 1, Format::hex, {7, 0}, syndrome_name};
inline constexpr BitField wqe_opcode{"cqe.wqe_opcode", 56,     1,
                                     Format::hex,      {7, 0}, label_from<wqe::opcode_names>};
inline constexpr BitField qpn{"cqe.qpn", 57, 3, Format::hex};
inline constexpr BitField wqe_counter{"cqe.wqe_counter", 60, 2};
inline constexpr BitField opcode{"cqe.opcode",    63,     1,
                                 Format::decimal, {7, 4}, label_from<opcode_names>};
inline constexpr BitField owner{"cqe.owner", 63, 1, Format::decimal, {0, 0}};
}  // namespace cqe

/// The two words of a doorbell record in host memory.
namespace record {
inline constexpr std::size_t size = 8;
inline constexpr std::size_t receive_counter = 0;
inline constexpr std::size_t send_counter = 4;
inline constexpr std::size_t consumer_counter = 0;
inline constexpr std::size_t arm_word = 4;
}  // namespace record

/// Offsets in the doorbell page.
namespace uar {
inline constexpr std::uint64_t arm_offset = 0x20;
inline constexpr std::uint64_t send_offset = 0x800;
inline constexpr std::size_t write_size = 8;
}  // namespace uar

namespace arm {
inline constexpr std::string_view layout = "mlx5-arm";
inline constexpr BitField word{"arm.word", 0, 4, Format::hex};
inline constexpr BitField sequence{"arm.sn", 0, 4, Format::decimal, {29, 28}};
inline constexpr BitField consumer{"arm.cc", 1, 3};
inline constexpr BitField cqn{"arm.cqn", 4, 4, Format::hex};
inline constexpr std::array fields{
    word, sequence, BitField{"arm.cmd", 0, 4, Format::decimal, {24, 24}}, consumer, cqn};
}  // namespace arm

/// The data of the asynchronous event 0x21, an error on an FPGA queue pair.
namespace qp_error_event {
inline constexpr std::string_view layout = "mlx5-fpga-qp-error";
inline constexpr std::size_t size = 28;
inline constexpr auto names =
    std::to_array<NamedValue>({{1, "retry_counter_expired"}, {2, "rnr_expired"}});
inline constexpr BitField syndrome{"event.syndrome", 11,     1,
                                   Format::decimal,  {7, 0}, label_from<names>};
inline constexpr BitField fpga_qpn{"event.fpga_qpn", 25, 3, Format::hex};
inline constexpr std::array fields{syndrome, fpga_qpn};
}  // namespace qp_error_event

/// The receive queue comes first in the buffer that both work queues share, in whole 64-byte units.
[[nodiscard]] constexpr std::size_t send_queue_offset(std::size_t receive_slots) {
  return (receive_slots * data_segment::size + wqe::size - 1) / wqe::size * wqe::size;
}

[[nodiscard]] std::vector<Layout> descriptor_layouts();

}  // namespace fabscope::mlx5
