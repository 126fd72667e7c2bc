#include "core/transports/mlx5/wire/descriptors.h"

#include <algorithm>

namespace fabscope::mlx5 {
namespace {

constexpr std::array cqe_common_fields{cqe::opcode,
                                       cqe::owner,
                                       BitField{"cqe.format", 63, 1, Format::decimal, {3, 2}},
                                       BitField{"cqe.se", 63, 1, Format::decimal, {1, 1}},
                                       cqe::qpn,
                                       cqe::wqe_counter,
                                       BitField{"cqe.signature", 62, 1, Format::hex},
                                       cqe::user_index};
constexpr std::array cqe_send_fields{cqe::wqe_opcode};
constexpr std::array cqe_success_fields{BitField{"cqe.wqe_id", 2, 2},
                                        BitField{"cqe.rss_hash", 12, 4, Format::hex},
                                        BitField{"cqe.ml_path", 17},
                                        BitField{"cqe.check_sum", 20, 2, Format::hex},
                                        BitField{"cqe.slid", 22, 2},
                                        BitField{"cqe.flags_rqpn", 24, 4, Format::hex},
                                        BitField{"cqe.vlan_info", 30, 2, Format::hex},
                                        BitField{"cqe.imm", 36, 4, Format::hex},
                                        cqe::byte_count,
                                        cqe::timestamp};
constexpr std::array cqe_error_fields{cqe::syndrome, cqe::vendor_syndrome,
                                      BitField{"cqe.hw_syndrome", 52, 1, Format::hex},
                                      BitField{"cqe.hw_syndrome_type", 53, 1, Format::hex}};
constexpr std::array cqe_status_fields{BitField{"cqe.status"}};
constexpr auto cqe_headers = std::to_array<Header>(
    {cqe_common_fields, cqe_send_fields, cqe_success_fields, cqe_error_fields, cqe_status_fields});

std::string_view decode_cqe(ByteView bytes, Fields& fields) {
  constexpr std::size_t row_size = 16;
  if (bytes.empty() || bytes.size() > cqe::size || bytes.size() % row_size != 0)
    return "a CQE has 64 bytes; its last 16, 32 or 48 will also do";
  // Dumps often lack their first rows, and the last one holds every error field.
  const std::size_t missing = cqe::size - bytes.size();
  const std::uint64_t opcode = bytes.back() >> 4U;
  const auto add = [&](Header header) {
    for (BitField field : header) {
      if (field.offset < missing) continue;
      field.offset -= missing;
      decode_header({&field, 1}, bytes, 0, fields);
    }
  };
  add(cqe_common_fields);
  if (cqe::is_for_send(opcode)) add(cqe_send_fields);
  add(cqe::is_error(opcode) ? Header(cqe_error_fields) : cqe_success_fields);
  if (cqe::is_error(opcode)) {
    const cqe::Syndrome syndrome = cqe::find_syndrome(bytes[cqe::syndrome.offset - missing]);
    fields.push_back({cqe_status_fields[0].name, Format::decimal, syndrome.verbs_status,
                      std::string(syndrome.text)});
  }
  return {};
}

constexpr std::array remote_address_fields{BitField{"wqe.raddr", 0, 8, Format::address},
                                           BitField{"wqe.rkey", 8, 4, Format::hex}};
constexpr std::array atomic_operand_fields{BitField{"wqe.swap_add", 0, 8, Format::address},
                                           BitField{"wqe.compare", 8, 8, Format::address}};
constexpr std::array ethernet_segment_fields{BitField{"wqe.eth.cs_flags", 4, 1, Format::hex},
                                             BitField{"wqe.eth.mss", 6, 2}};
constexpr auto wqe_headers =
    std::to_array<Header>({wqe::fields, remote_address_fields, atomic_operand_fields,
                           ethernet_segment_fields, data_segment::fields});

/// The segments between the control segment and the data, or nothing if no data follows.
std::optional<std::vector<Header>> leading_segments(std::uint64_t opcode, ByteView body) {
  const std::string_view name = label_from<wqe::opcode_names>(opcode);
  if (name.starts_with("rdma_")) return {{remote_address_fields}};
  if (name == "atomic_cs" || name == "atomic_fa")
    return {{remote_address_fields, atomic_operand_fields}};
  if (!name.starts_with("send")) return std::nullopt;
  // Nothing in a WQE says that its queue is a netdev's, but no driver posts data without an
  // address.
  const bool ethernet = body.size() >= 2 * wqe::unit && data_segment::address.get(body) == 0 &&
                        data_segment::byte_count.get(body) == 0;
  return ethernet ? std::vector<Header>{ethernet_segment_fields} : std::vector<Header>{};
}

std::string_view decode_wqe(ByteView bytes, Fields& fields) {
  decode_header(wqe::fields, bytes, 0, fields);
  if (bytes.size() < wqe::unit) return "a WQE has at least 16 bytes";
  const std::size_t stated = wqe::unit * wqe::ds.get(bytes);
  if (stated == 0) return "its length, ds, is 0";
  // Bytes past `ds` are left over from earlier entries.
  const ByteView used = bytes.first(std::min(stated, bytes.size()));
  if (const auto leading = leading_segments(wqe::opcode.get(bytes), used.subspan(wqe::unit))) {
    std::size_t at = wqe::unit;
    for (const Header header : *leading)
      decode_header(header, used, std::exchange(at, at + wqe::unit), fields);
    for (; at + data_segment::size <= used.size(); at += data_segment::size) {
      const bool is_inline = data_segment::is_inline.get(used.subspan(at)) != 0;
      decode_header(Header(data_segment::fields).first(is_inline ? 2 : data_segment::fields.size()),
                    used, at, fields);
      if (is_inline) break;
    }
  }
  return stated > bytes.size() ? "it is shorter than its ds says" : "";
}

}  // namespace

std::vector<Layout> descriptor_layouts() {
  return {{cqe::layout, "A completion queue entry, or the last rows of its dump", decode_cqe,
           cqe_headers, "cqe.opcode cqe.wqe_counter cqe.byte_cnt cqe.syndrome cqe.owner", true},
          {wqe::layout, "A send queue entry", decode_wqe, wqe_headers,
           "wqe.opcode wqe.index data.byte_count data.addr", true},
          fixed_layout<data_segment::fields, data_segment::size>(
              data_segment::layout, "A receive queue entry", "data.byte_count data.addr"),
          fixed_layout<arm::fields, uar::write_size>(
              arm::layout, "The doorbell that arms a completion queue", "arm.word"),
          fixed_layout<qp_error_event::fields, qp_error_event::size>(
              qp_error_event::layout, "The data of an FPGA queue pair's error event",
              "event.syndrome")};
}

}  // namespace fabscope::mlx5
