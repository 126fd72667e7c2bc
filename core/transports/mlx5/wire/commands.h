#pragma once

// Firmware commands. The header and the FPGA's context are laid out as on the real card. The other
// contexts carry the real values at offsets of our own.

#include "core/trace/layout.h"

namespace fabscope::mlx5 {

enum class Command : std::uint16_t {
  create_mkey = 0x200,
  destroy_mkey = 0x202,
  create_cq = 0x400,
  destroy_cq = 0x401,
  create_qp = 0x500,
  destroy_qp = 0x501,
  rst2init_qp = 0x502,
  init2rtr_qp = 0x503,
  rtr2rts_qp = 0x504,
  reset_qp = 0x50a,
  query_vport = 0x754,
  modify_vport = 0x755,
  set_roce_address = 0x761,
  alloc_pd = 0x800,
  dealloc_pd = 0x801,
  alloc_uar = 0x802,
  dealloc_uar = 0x803,
  fpga_create_qp = 0x960,
  fpga_modify_qp = 0x961,
  fpga_destroy_qp = 0x963,
};

enum class FirmwareStatus : std::uint8_t {
  ok = 0,
  internal_error = 1,
  bad_operation = 2,
  bad_parameter = 3,
  bad_resource = 5,
  bad_qp_state = 0x10,
};

/// 0, or the negative errno that the driver makes of a status.
[[nodiscard]] int errno_for(FirmwareStatus status);
[[nodiscard]] std::string_view command_name(std::uint64_t opcode);

/// Input and output alike have a 16-byte header, then a context.
namespace mailbox {
inline constexpr std::string_view input_layout = "mlx5-command";
inline constexpr std::string_view output_layout = "mlx5-reply";
inline constexpr std::size_t header_size = 16;
inline constexpr BitField opcode{"cmd.opcode", 0, 2, Format::hex, {15, 0}, command_name};
inline constexpr BitField number{"cmd.number", 9, 3, Format::hex};  ///< Of the queue, key or entry.
inline constexpr BitField field_select{"cmd.field_select", 12, 4, Format::hex};
inline constexpr BitField status{"cmd.status", 0, 1, Format::hex};
inline constexpr std::array input_fields{opcode, BitField{"cmd.op_mod", 6, 2}, number,
                                         field_select};
inline constexpr std::array output_fields{status, BitField{"cmd.syndrome", 4, 4, Format::hex},
                                          number};
}  // namespace mailbox

enum class QpType : std::uint8_t { shell, sandbox };
enum class FpgaQpState : std::uint8_t { init, active, error };

namespace fpga_qpc {
inline constexpr std::size_t size = 96;
inline constexpr BitField state{"fpga_qpc.state", 0x00, 4, Format::decimal, {31, 28}};
inline constexpr BitField qp_type{"fpga_qpc.qp_type", 0x00, 4, Format::decimal, {0, 0}};
inline constexpr BitField ether_type{"fpga_qpc.ether_type", 0x08, 2, Format::hex};
inline constexpr BitField next_rcv_psn{"fpga_qpc.next_rcv_psn", 0x11, 3};
inline constexpr BitField next_send_psn{"fpga_qpc.next_send_psn", 0x15, 3};
inline constexpr BitField pkey{"fpga_qpc.pkey", 0x1a, 2, Format::hex};
inline constexpr BitField remote_qpn{"fpga_qpc.remote_qpn", 0x1d, 3, Format::hex};
inline constexpr BitField rnr_retry{"fpga_qpc.rnr_retry", 0x20, 4, Format::decimal, {10, 8}};
inline constexpr BitField retry_count{"fpga_qpc.retry_count", 0x20, 4, Format::decimal, {2, 0}};
inline constexpr BitField remote_mac =
    text_field("fpga_qpc.remote_mac", 0x2a, 6, BitField::Text::mac);
inline constexpr BitField remote_ip =
    text_field("fpga_qpc.remote_ip", 0x30, 16, BitField::Text::ip);
inline constexpr BitField fpga_mac = text_field("fpga_qpc.fpga_mac", 0x4a, 6, BitField::Text::mac);
inline constexpr BitField fpga_ip = text_field("fpga_qpc.fpga_ip", 0x50, 16, BitField::Text::ip);
inline constexpr std::array fields{state,
                                   qp_type,
                                   BitField{"fpga_qpc.st", 0x04, 4, Format::decimal, {27, 24}},
                                   BitField{"fpga_qpc.traffic_class", 0x07},
                                   ether_type,
                                   BitField{"fpga_qpc.prio", 0x0a, 2, Format::decimal, {15, 13}},
                                   BitField{"fpga_qpc.dei", 0x0a, 2, Format::decimal, {12, 12}},
                                   BitField{"fpga_qpc.vid", 0x0a, 2, Format::decimal, {11, 0}},
                                   next_rcv_psn,
                                   next_send_psn,
                                   pkey,
                                   remote_qpn,
                                   rnr_retry,
                                   retry_count,
                                   remote_mac,
                                   remote_ip,
                                   fpga_mac,
                                   fpga_ip};
}  // namespace fpga_qpc

namespace vport {
inline constexpr std::size_t size = 8;
inline constexpr BitField roce_enabled{"vport.roce_en", 0};
inline constexpr BitField mac = text_field("vport.mac", 2, 6, BitField::Text::mac);
inline constexpr std::array fields{roce_enabled, mac};
}  // namespace vport

namespace mkc {
inline constexpr std::size_t size = 12;
inline constexpr BitField local_read{"mkc.lr", 1};
inline constexpr BitField local_write{"mkc.lw", 2};
inline constexpr BitField length64{"mkc.length64", 3};
inline constexpr BitField qpn{"mkc.qpn", 5, 3, Format::hex};
inline constexpr BitField pd{"mkc.pd", 9, 3};
inline constexpr std::array fields{
    BitField{"mkc.access_mode", 0}, local_read, local_write, length64, qpn, pd};
}  // namespace mkc

/// All zero clears the entry.
namespace roce_address {
inline constexpr std::size_t size = 28;
inline constexpr BitField ip = text_field("gid.ip", 0, 16, BitField::Text::ip);
inline constexpr BitField mac = text_field("gid.mac", 16, 6, BitField::Text::mac);
inline constexpr BitField version{"gid.roce_version", 22};
inline constexpr BitField ip_version{"gid.ip_version", 23};
inline constexpr BitField vlan_valid{"gid.vlan_valid", 24};
inline constexpr BitField port{"gid.port", 25};
inline constexpr std::array fields{
    ip, mac, version, ip_version, vlan_valid, port, BitField{"gid.vlan_id", 26, 2}};
}  // namespace roce_address

namespace cqc {
inline constexpr std::size_t size = 20;
inline constexpr BitField ring{"cqc.ring_addr", 0, 8, Format::address};
inline constexpr BitField doorbell{"cqc.dbr_addr", 8, 8, Format::address};
inline constexpr BitField log_size{"cqc.log_cq_size", 16};
inline constexpr BitField uar_page{"cqc.uar_page", 17, 3};
inline constexpr std::array fields{ring, doorbell, log_size, uar_page};
}  // namespace cqc

/// The host queue pair's context. Each transition reads only the fields that belong to it.
namespace qpc {
inline constexpr std::size_t size = 96;
inline constexpr std::uint8_t migrated = 3;
inline constexpr BitField ring{"qpc.ring_addr", 0, 8, Format::address};
inline constexpr BitField doorbell{"qpc.dbr_addr", 8, 8, Format::address};
inline constexpr BitField service_type{"qpc.st", 16};
inline constexpr BitField pm_state{"qpc.pm_state", 17};
inline constexpr BitField fre{"qpc.fre", 18};
inline constexpr BitField rlky{"qpc.rlky", 19};
inline constexpr BitField log_rq_size{"qpc.log_rq_size", 20};
inline constexpr BitField log_sq_size{"qpc.log_sq_size", 21};
inline constexpr BitField port{"qpc.port", 22};
inline constexpr BitField pkey_index{"qpc.pkey_index", 23};
inline constexpr BitField pd{"qpc.pd", 24, 3};
inline constexpr BitField uar_page{"qpc.uar_page", 27, 3};
inline constexpr BitField cqn_snd{"qpc.cqn_snd", 30, 3, Format::hex};
inline constexpr BitField cqn_rcv{"qpc.cqn_rcv", 33, 3, Format::hex};
inline constexpr BitField user_index{"qpc.user_index", 36, 3, Format::hex};
inline constexpr BitField mtu{"qpc.mtu", 39};
inline constexpr BitField log_msg_max{"qpc.log_msg_max", 40};
inline constexpr BitField remote_qpn{"qpc.remote_qpn", 41, 3, Format::hex};
inline constexpr BitField next_rcv_psn{"qpc.next_rcv_psn", 44, 3};
inline constexpr BitField hop_limit{"qpc.hop_limit", 47};
inline constexpr BitField remote_ip = text_field("qpc.remote_ip", 48, 16, BitField::Text::ip);
inline constexpr BitField remote_mac = text_field("qpc.remote_mac", 64, 6, BitField::Text::mac);
inline constexpr BitField udp_sport{"qpc.udp_sport", 70, 2};
inline constexpr BitField src_addr_index{"qpc.src_addr_index", 72, 2};
inline constexpr BitField next_send_psn{"qpc.next_send_psn", 74, 3};
inline constexpr BitField log_ack_req_freq{"qpc.log_ack_req_freq", 77};
inline constexpr BitField min_rnr_nak{"qpc.min_rnr_nak", 78, 1, Format::hex};
inline constexpr BitField ack_timeout{"qpc.ack_timeout", 79, 1, Format::hex};
inline constexpr BitField retry_count{"qpc.retry_count", 80};
inline constexpr BitField rnr_retry{"qpc.rnr_retry", 81};
inline constexpr BitField opt_param_mask{"qpc.opt_param_mask", 84, 4, Format::hex};
inline constexpr std::array create_fields{service_type, pm_state, fre,       rlky, log_rq_size,
                                          log_sq_size,  pd,       uar_page,  ring, doorbell,
                                          cqn_snd,      cqn_rcv,  user_index};
inline constexpr std::array init_fields{service_type, pm_state, pkey_index, port,
                                        pd,           cqn_snd,  cqn_rcv,    doorbell};
inline constexpr std::array rtr_fields{mtu,        log_msg_max,    pkey_index, port,
                                       remote_qpn, next_rcv_psn,   remote_mac, remote_ip,
                                       udp_sport,  src_addr_index, hop_limit};
inline constexpr std::array rts_fields{next_send_psn, log_ack_req_freq, min_rnr_nak,   ack_timeout,
                                       retry_count,   rnr_retry,        opt_param_mask};
}  // namespace qpc

/// A command or its reply, as bytes.
class Mailbox {
 public:
  /// A command with a zeroed context of the size that it takes.
  explicit Mailbox(Command command, std::uint32_t number = 0);
  explicit Mailbox(ByteView bytes = {});
  /// A reply.
  Mailbox(FirmwareStatus status, std::uint32_t number, ByteView context = {});

  [[nodiscard]] ByteView bytes() const { return bytes_; }
  [[nodiscard]] MutableBytes header() { return bytes_; }
  [[nodiscard]] MutableBytes context() { return header().subspan(mailbox::header_size); }
  [[nodiscard]] ByteView context() const { return bytes().subspan(mailbox::header_size); }
  [[nodiscard]] Command command() const {
    return static_cast<Command>(mailbox::opcode.get(bytes_));
  }
  [[nodiscard]] FirmwareStatus status() const {
    return static_cast<FirmwareStatus>(mailbox::status.get(bytes_));
  }
  [[nodiscard]] std::uint32_t number() const { return mailbox::number.get32(bytes_); }

 private:
  Bytes bytes_;
};

[[nodiscard]] std::vector<Layout> command_layouts();

}  // namespace fabscope::mlx5
