#pragma once

// What one node writes into another's memory: node messages, queue pairs and window descriptors.

#include "core/trace/layout.h"
#include "core/transports/scif/wire/constants.h"

namespace fabscope::scif {

// NOLINTNEXTLINE(performance-enum-size): a peer can send any 32 bits.
enum class Opcode : std::uint32_t {
  bad,
  init,
  exit,
  node_add,
  node_add_ack,
  cnct_req,
  cnct_gnt,
  cnct_gntack,
  cnct_gntnack,
  cnct_rej,
  cnct_term,
  term_ack,
  discnct,
  discnt_ack,
  register_,
  register_ack,
  register_nack,
  unregister,
  unregister_ack,
  unregister_nack,
  alloc_req,
  alloc_gnt,
  alloc_rej,
  free_phys,
  free_virt,
  client_sent,
  client_rcvd,
  munmap,
  mark,
  mark_ack,
  mark_nack,
  wait,
  wait_ack,
  wait_nack,
  sig_local,
  sig_remote,
  sig_ack,
  sig_nack,
  map_gtt,
  map_gtt_ack,
  map_gtt_nack,
  unmap_gtt,
  node_create_dep,
  node_destroy_dep,
  node_remove,
  node_remove_ack,
  node_wake_up,
  node_wake_up_ack,
  node_wake_up_nack,
  node_alive,
  node_alive_ack,
  smpt_set,
  gtt_dma_map,
  gtt_dma_ack,
  gtt_dma_nack,
  gtt_dma_unmap,
  proxy_dma,
  proxy_ordered_dma,
  node_connect,
  node_connect_nack,
  node_add_nack,
  get_node_info,
  test
};

/// Nothing for a number that this flavour does not use.
[[nodiscard]] std::string_view opcode_name(std::uint64_t number);
/// The name, or else the number.
[[nodiscard]] std::string opcode_text(Opcode opcode);

inline constexpr std::size_t message_size = 44;
using MessageBytes = std::array<std::uint8_t, message_size>;

/// `struct nodemsg`. What upstream leaves undefined is zero.
struct Message {
  PortId src;
  PortId dst;
  Opcode uop = Opcode::bad;
  std::array<std::uint64_t, 4> payload{};

  /// `bytes` must hold a whole message.
  static Message decode(ByteView bytes);
  [[nodiscard]] MessageBytes encode() const;

  /// Most replies are the request with another opcode, and src and dst as they were.
  [[nodiscard]] Message echo(Opcode reply) const { return {src, dst, reply, payload}; }
  [[nodiscard]] Message echo(Opcode reply, Handle first) const {
    return {src, dst, reply, {raw(first), payload[1], payload[2], payload[3]}};
  }
  [[nodiscard]] Handle handle(std::size_t index) const { return Handle{payload[index]}; }
  bool operator==(const Message&) const = default;
};

inline constexpr std::string_view message_layout = "scif";
[[nodiscard]] std::vector<Layout> message_layouts();

namespace nodemsg {
inline constexpr BitField src_node = little_endian({"src.node", 0, 2});
inline constexpr BitField src_port = little_endian({"src.port", 2, 2});
inline constexpr BitField dst_node = little_endian({"dst.node", 4, 2});
inline constexpr BitField dst_port = little_endian({"dst.port", 6, 2});
inline constexpr BitField uop = little_endian({"uop", 8, 4});
inline constexpr std::array payload{
    little_endian({"p0", 12, 8, Format::address}), little_endian({"p1", 20, 8, Format::address}),
    little_endian({"p2", 28, 8, Format::address}), little_endian({"p3", 36, 8, Format::address})};
}  // namespace nodemsg

/// `struct micscif_qp`, without the members that are pointers of its owner.
namespace qp {
inline constexpr std::size_t size = 176;
inline constexpr BitField endpoint = little_endian({"ep", 0, 8});
inline constexpr BitField magic = little_endian({"magic", 8, 8});
inline constexpr BitField blast = little_endian({"blast", 16, 8});
inline constexpr BitField inbound_size = little_endian({"inbound_q.size", 96, 4});
inline constexpr BitField local_write = little_endian({"local_write", 120, 4});
inline constexpr BitField local_read = little_endian({"local_read", 124, 4});
inline constexpr BitField local_buf = little_endian({"local_buf", 136, 8});
inline constexpr BitField local_qp = little_endian({"local_qp", 144, 8});
inline constexpr BitField remote_buf = little_endian({"remote_buf", 152, 8});
inline constexpr BitField state = little_endian({"qp_state", 160, 4});
inline constexpr BitField version = little_endian({"scif_version", 164, 2});
}  // namespace qp

/// `struct reg_range_t`, as far as the other side touches it.
namespace reg_range {
inline constexpr std::size_t size = 118;
inline constexpr BitField page_count = little_endian({"nr_pages", 0, 8});
inline constexpr BitField chunk_count = little_endian({"nr_contig_chunks", 8, 8});
inline constexpr BitField protection = little_endian({"prot", 16, 4});
inline constexpr BitField magic = little_endian({"magic", 24, 8});
inline constexpr BitField offset = little_endian({"offset", 32, 8});
inline constexpr BitField peer_window = little_endian({"peer_window", 80, 8});
inline constexpr BitField proxy_status = little_endian({"proxy_dma_phys", 94, 8});
inline constexpr BitField lookup = little_endian({"lookup", 110, 8});
}  // namespace reg_range

/// An entry of a window's table of pages.
namespace chunk {
inline constexpr std::size_t size = 8;
inline constexpr std::size_t per_page = page_size / size;
inline constexpr BitField page_count = little_endian({"pages", 0, 8, Format::decimal, {63, 52}});
inline constexpr BitField address = little_endian({"address", 0, 8, Format::address, {51, 0}});
}  // namespace chunk

/// Of a window: as many as one page of lookup entries can describe.
inline constexpr std::uint64_t max_pages = chunk::per_page * chunk::per_page;

/// The bytes of a field that fills its word.
[[nodiscard]] inline Bytes field_bytes(const BitField& field, std::uint64_t value) {
  Bytes bytes(field.size);
  write_little_endian(bytes, value);
  return bytes;
}

}  // namespace fabscope::scif
