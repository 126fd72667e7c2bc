#include "app/host/wire/conform/messages.h"

namespace fabscope::conform {

roce::Outgoing Message::packet_at(std::uint32_t at, const Connection& connection,
                                  std::uint32_t mtu) const {
  constexpr std::uint32_t ack_interval = 16;
  const std::uint32_t index = at - first;
  roce::Outgoing packet{
      .opcode = request.opcode, .target = request.target, .operands = request.operands};
  if (work.awaits_data()) {
    packet.target.address += std::uint64_t{index} * mtu;
    packet.target.length -= index * mtu;
  } else {
    packet = request.segment(data, index, mtu);
  }
  packet.psn = connection.first_psn + at;
  packet.ack_request = work.awaits_data() || at + 1 == end || (index + 1) % ack_interval == 0;
  return packet;
}

Bytes Message::initial_surroundings() const {
  Bytes bytes(work.size + 2 * margin);
  for (std::size_t index = 0; index < bytes.size(); ++index)
    bytes[index] = initial_byte(offset - margin + index);
  return bytes;
}

std::vector<Message> lay_out(const Trial& trial, const roce::Target& target,
                             std::uint32_t memory_size, std::uint32_t mtu) {
  constexpr std::uint32_t alignment = 64;
  std::vector<Message> messages;
  std::uint32_t at = 0;
  std::uint32_t offset = alignment;
  for (const Work& work : trial.work) {
    const auto number = static_cast<std::uint32_t>(messages.size());
    Message& message =
        messages.emplace_back(work, at, at + roce::packets_for(work.size, mtu), offset);
    const bool needs_memory = memory_size != 0 || !work.is_send();
    if (needs_memory && offset + work.size + Message::margin > memory_size)
      throw NotSupported("it needs a region of more than {} bytes", memory_size);
    message.request = {
        .opcode = work.opcode(),
        .target = {target.address + (work.is_atomic() ? Message::word_offset : offset), target.key,
                   work.size},
        // The sum carries from one half of the word to the other.
        .operands = {.swap_or_add = 0x0102'0304'f5f6'f7f8U + number},
        .immediate = 0xa1b2'c300 + number};
    message.data = pattern_bytes(work.size, work.size + number);
    at = message.end;
    offset += (work.size + 2 * Message::margin) / alignment * alignment + alignment;
  }
  return messages;
}

const Message& message_at(std::span<const Message> messages, std::uint32_t at) {
  return *std::ranges::partition_point(messages, [&](const Message& it) { return it.end <= at; });
}

std::uint8_t response_opcode(std::uint32_t at, std::uint32_t first, std::uint32_t end) {
  namespace code = roce::opcode;
  if (at == first) return at + 1 == end ? code::read_response_only : code::read_response_first;
  return at + 1 == end ? code::read_response_last : code::read_response_middle;
}

std::uint64_t after_atomic(const roce::WorkRequest& request, std::uint64_t word) {
  const roce::AtomicOperands& operands = request.operands;
  if (request.opcode == roce::opcode::fetch_add) return word + operands.swap_or_add;
  return word == operands.compare ? operands.swap_or_add : word;
}

}  // namespace fabscope::conform
