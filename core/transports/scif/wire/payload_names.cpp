#include "core/transports/scif/wire/payload_names.h"

#include <algorithm>
#include <cassert>

#include "core/trace/vocabulary.h"
#include "core/transports/scif/wire/message.h"

namespace fabscope::scif {
namespace {

constexpr std::string_view payload_prefix = "payload.";

/// It is declared as the first word, and moved to the one that holds it when it is decoded.
constexpr BitField payload_field(std::string_view name, Format format = Format::address) {
  BitField field = nodemsg::payload[0];
  field.name = name;
  field.format = format;
  return field;
}

constexpr std::array named_payload_fields{
    payload_field("payload.receiver_ep"),
    payload_field("payload.sender_ep"),
    payload_field("payload.qp_address"),
    payload_field("payload.pages", Format::decimal),
    payload_field("payload.alloc_handle"),
    payload_field("payload.purpose", Format::decimal),
    payload_field("payload.peer_window"),
    payload_field("payload.self_window"),
    payload_field("payload.window_address"),
    payload_field("payload.request"),
    payload_field("payload.mark"),
    payload_field("payload.offset"),
    payload_field("payload.value"),
    payload_field("payload.src_offset"),
    payload_field("payload.dst_offset"),
    payload_field("payload.length", Format::decimal),
    payload_field("payload.magic"),
    payload_field("payload.doorbell"),
    payload_field("payload.own_aperture"),
    payload_field("payload.peer_mmio"),
    payload_field("payload.peer_aperture"),
    payload_field("payload.aperture_bytes", Format::decimal),
    payload_field("payload.numa_node", Format::signed_decimal),
    payload_field("payload.node", Format::decimal),
    payload_field("payload.node_bitmap"),
    payload_field("payload.removal"),
    payload_field("payload.round", Format::decimal),
    payload_field("payload.status", Format::signed_decimal),
    payload_field("payload.dma_address"),
    payload_field("payload.entry", Format::decimal),
    payload_field("payload.node_mask"),
    payload_field("payload.highest_node", Format::decimal),
    payload_field("payload.node_count", Format::decimal),
    payload_field("payload.counter", Format::decimal),
    payload_field("payload.word0"),
    payload_field("payload.word1"),
    payload_field("payload.word2"),
    payload_field("payload.word3")};

/// "-" is a word that is undefined, or is merely left over from the request. The owner of a window
/// holds its `self_window`, and the other side its `peer_window`.
constexpr auto payload_meanings = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"INIT", "qp_address doorbell"},
    {"NODE_ADD", "own_aperture peer_mmio peer_aperture aperture_bytes"},
    {"NODE_ADD_ACK", "qp_address - doorbell numa_node"},
    {"CNCT_REQ", "sender_ep qp_address"},
    {"CNCT_GNT", "receiver_ep qp_address sender_ep"},
    {"CNCT_GNTACK", "receiver_ep"},
    {"CNCT_GNTNACK", "receiver_ep"},
    {"CNCT_REJ", "receiver_ep"},
    {"CNCT_TERM", "sender_ep"},
    {"TERM_ACK", "receiver_ep"},
    {"DISCNCT", "sender_ep receiver_ep"},
    {"DISCNT_ACK", "receiver_ep sender_ep"},
    {"CLIENT_SENT", "receiver_ep"},
    {"CLIENT_RCVD", "receiver_ep"},
    {"ALLOC_REQ", "receiver_ep pages alloc_handle purpose"},
    {"ALLOC_GNT", "peer_window window_address alloc_handle"},
    {"ALLOC_REJ", "- pages alloc_handle"},
    {"FREE_VIRT", "receiver_ep peer_window self_window purpose"},
    {"REGISTER", "receiver_ep peer_window self_window"},
    {"REGISTER_ACK", "- peer_window self_window"},
    {"REGISTER_NACK", "- peer_window self_window"},
    {"UNREGISTER", "peer_window self_window"},
    {"UNREGISTER_ACK", "receiver_ep self_window"},
    {"UNREGISTER_NACK", "receiver_ep self_window"},
    {"MUNMAP", "self_window"},
    {"MARK", "receiver_ep request"},
    {"MARK_ACK", "receiver_ep request mark"},
    {"MARK_NACK", "receiver_ep request status"},
    {"WAIT", "receiver_ep request mark"},
    {"WAIT_ACK", "receiver_ep request mark"},
    {"WAIT_NACK", "receiver_ep request mark"},
    {"SIG_LOCAL", "receiver_ep offset value request"},
    {"SIG_REMOTE", "receiver_ep offset value request"},
    {"SIG_ACK", "receiver_ep offset value request"},
    {"SIG_NACK", "receiver_ep offset value request"},
    {"PROXY_DMA", "receiver_ep src_offset dst_offset length"},
    {"PROXY_ORDERED_DMA", "receiver_ep src_offset dst_offset length"},
    {"NODE_CONNECT", "node"},
    {"NODE_CONNECT_NACK", "node"},
    {"NODE_CREATE_DEP", "node"},
    {"NODE_DESTROY_DEP", "node"},
    {"NODE_REMOVE", "node_bitmap removal round node"},
    {"NODE_REMOVE_ACK", "status removal round node"},
    {"NODE_WAKE_UP", "node"},
    {"NODE_WAKE_UP_ACK", "node"},
    {"NODE_WAKE_UP_NACK", "node"},
    {"SMPT_SET", "dma_address entry"},
    {"GET_NODE_INFO", "node_mask highest_node node_count request"},
    {"TEST", "counter"},
    {"", "word0 word1 word2 word3"},
});

std::string_view meanings_of(std::string_view opcode, Numbering numbering, const Message& message) {
  constexpr std::uint64_t hosts_answer = 0xdeadbeef;
  constexpr std::uint64_t node_is_lost = 1;
  if (opcode == "INIT" && message.payload[0] == hosts_answer) return "magic";
  if (numbering == Numbering::mainline && opcode.starts_with("NODE_REMOVE")) return "node";
  if (opcode == "NODE_REMOVE" && (message.payload[1] & UINT32_MAX) == node_is_lost)
    return "node removal";
  for (const auto& [name, meanings] : payload_meanings)
    if (name == opcode) return meanings;
  return {};
}

}  // namespace

Header payload_fields() { return named_payload_fields; }

std::string_view payload_headline() {
  static const std::string headline = [] {
    std::string names(nodemsg::uop.name);
    for (const BitField& field : named_payload_fields) (names += ' ') += field.name;
    return names;
  }();
  return headline;
}

void name_payload(std::string_view opcode, Numbering numbering, ByteView bytes, Fields& fields) {
  const std::string_view meanings = meanings_of(opcode, numbering, Message::decode(bytes));
  for (std::size_t index = 0; index < nodemsg::payload.size(); ++index) {
    const std::string_view meaning = word_at(meanings, index);
    if (meaning.empty() || meaning == "-") continue;
    const auto found = std::ranges::find(payload_fields(), meaning, [](const BitField& it) {
      return it.name.substr(payload_prefix.size());
    });
    assert(found != payload_fields().end());
    BitField field = *found;
    field.offset = nodemsg::payload[index].offset;
    decode_header(std::array{field}, bytes, 0, fields);
  }
}

}  // namespace fabscope::scif
