#include "core/transports/scif/wire/message.h"

#include "core/trace/vocabulary.h"
#include "core/transports/scif/wire/logged.h"
#include "core/transports/scif/wire/payload_names.h"

namespace fabscope::scif {
namespace {

/// By number, with "-" in the gaps.
constexpr std::string_view mpss3_names =
    "- INIT EXIT NODE_ADD NODE_ADD_ACK CNCT_REQ CNCT_GNT CNCT_GNTACK CNCT_GNTNACK CNCT_REJ "
    "CNCT_TERM TERM_ACK DISCNCT DISCNT_ACK REGISTER REGISTER_ACK REGISTER_NACK UNREGISTER "
    "UNREGISTER_ACK UNREGISTER_NACK ALLOC_REQ ALLOC_GNT ALLOC_REJ FREE_PHYS FREE_VIRT CLIENT_SENT "
    "CLIENT_RCVD MUNMAP MARK MARK_ACK MARK_NACK WAIT WAIT_ACK WAIT_NACK SIG_LOCAL SIG_REMOTE "
    "SIG_ACK SIG_NACK - - - - NODE_CREATE_DEP NODE_DESTROY_DEP NODE_REMOVE NODE_REMOVE_ACK "
    "NODE_WAKE_UP NODE_WAKE_UP_ACK NODE_WAKE_UP_NACK NODE_ALIVE NODE_ALIVE_ACK SMPT_SET - - - - "
    "PROXY_DMA PROXY_ORDERED_DMA NODE_CONNECT NODE_CONNECT_NACK NODE_ADD_NACK GET_NODE_INFO TEST";

constexpr std::string_view mainline_names =
    "- INIT EXIT EXIT_ACK NODE_ADD NODE_ADD_ACK NODE_ADD_NACK NODE_REMOVE NODE_REMOVE_ACK CNCT_REQ "
    "CNCT_GNT CNCT_GNTACK CNCT_GNTNACK CNCT_REJ DISCNCT DISCNT_ACK CLIENT_SENT CLIENT_RCVD "
    "GET_NODE_INFO REGISTER REGISTER_ACK REGISTER_NACK UNREGISTER UNREGISTER_ACK UNREGISTER_NACK "
    "ALLOC_REQ ALLOC_GNT ALLOC_REJ FREE_VIRT MUNMAP MARK MARK_ACK MARK_NACK WAIT WAIT_ACK "
    "WAIT_NACK SIG_LOCAL SIG_REMOTE SIG_ACK SIG_NACK";

template <const std::string_view& Names>
constexpr std::string_view name_in(std::uint64_t number) {
  const std::string_view name = word_at(Names, number);
  return name == "-" ? "" : name;
}

constexpr auto message_fields(BitField::Label label) {
  BitField uop = nodemsg::uop;
  uop.label = label;
  return std::array{
      nodemsg::src_node,   nodemsg::src_port,   nodemsg::dst_node,   nodemsg::dst_port,  uop,
      nodemsg::payload[0], nodemsg::payload[1], nodemsg::payload[2], nodemsg::payload[3]};
}

constexpr auto mpss3_fields = message_fields(name_in<mpss3_names>);
constexpr auto mainline_fields = message_fields(name_in<mainline_names>);

template <const auto& Plain, Numbering Of>
Layout named_layout(std::string_view name, std::string_view summary) {
  static const std::array<Header, 2> headers{Plain, payload_fields()};
  const auto decode = [](ByteView bytes, Fields& fields) -> std::string_view {
    decode_header(Plain, bytes, 0, fields);
    if (bytes.size() >= message_size) {
      const std::uint64_t uop = nodemsg::uop.get(bytes);
      name_payload(
          Of == Numbering::mpss3 ? name_in<mpss3_names>(uop) : name_in<mainline_names>(uop), Of,
          bytes, fields);
    }
    return bytes.size() == message_size ? "" : "the length is not that of such a message";
  };
  return {name, summary, decode, headers, payload_headline()};
}

}  // namespace

std::string_view opcode_name(std::uint64_t number) { return name_in<mpss3_names>(number); }

std::string opcode_text(Opcode opcode) {
  const std::string_view name = opcode_name(raw(opcode));
  return name.empty() ? "opcode " + std::to_string(raw(opcode)) : std::string(name);
}

Message Message::decode(ByteView bytes) {
  const auto port_id = [&](const BitField& node, const BitField& port) {
    return PortId{static_cast<NodeId>(node.get(bytes)), static_cast<Port>(port.get(bytes))};
  };
  Message message{port_id(nodemsg::src_node, nodemsg::src_port),
                  port_id(nodemsg::dst_node, nodemsg::dst_port), Opcode{nodemsg::uop.get32(bytes)}};
  for (std::size_t index = 0; index < message.payload.size(); ++index)
    message.payload[index] = nodemsg::payload[index].get(bytes);
  return message;
}

MessageBytes Message::encode() const {
  MessageBytes bytes{};
  nodemsg::src_node.set(bytes, raw(src.node));
  nodemsg::src_port.set(bytes, raw(src.port));
  nodemsg::dst_node.set(bytes, raw(dst.node));
  nodemsg::dst_port.set(bytes, raw(dst.port));
  nodemsg::uop.set(bytes, raw(uop));
  for (std::size_t index = 0; index < payload.size(); ++index)
    nodemsg::payload[index].set(bytes, payload[index]);
  return bytes;
}

std::vector<Layout> message_layouts() {
  Layout mpss3 = named_layout<mpss3_fields, Numbering::mpss3>(
      message_layout, "A SCIF node message of 44 bytes, numbered as in MPSS 3");
  mpss3.fuzzed = true;
  mpss3.flavour = "mpss3";
  mpss3.reencode = [](ByteView bytes) -> std::optional<Bytes> {
    if (bytes.size() < message_size) return std::nullopt;
    const MessageBytes encoded = Message::decode(bytes).encode();
    return Bytes(encoded.begin(), encoded.end());
  };
  return {mpss3, named_layout<mainline_fields, Numbering::mainline>(
                     "scif-mainline", "A SCIF node message, numbered as in Linux 4.2 to 5.9")};
}

std::string_view logged::opcode_name(std::string_view layout, std::uint64_t number) {
  static const std::vector<Layout> layouts = message_layouts();
  const Layout* found = find_layout(layouts, layout);
  if (found == nullptr) return {};
  return std::ranges::find(found->headers[0], nodemsg::uop.name, &BitField::name)->label(number);
}

}  // namespace fabscope::scif
