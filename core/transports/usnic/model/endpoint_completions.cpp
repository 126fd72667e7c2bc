// From the entries of a CQ to the requests that they end.

#include <algorithm>

#include "core/transports/usnic/model/endpoint.h"

namespace fabscope::usnic {
namespace {

/// What a receive's last entry and its header say of the frame.
struct Reception {
  std::size_t written = 0;  ///< By the entries.
  std::size_t room = 0;     ///< In the descriptors that were used.
  std::size_t stated = 0;   ///< By the IP header.
};

/// The frame's length without padding, or a negative error.
std::int64_t frame_length(const Descriptor& entry, const Reception& reception,
                          const Machine& machine) {
  const bool flawed = cq::truncated.get(entry) != 0 || cq::ip_checksum_ok.get(entry) == 0 ||
                      cq::udp_checksum_ok.get(entry) == 0;
  const bool cut = cq::fcs_ok.get(entry) == 0 && cq::bytes_written.get(entry) == 0;
  if (flawed && !cut) return -fi::ecrc;
  const bool only_padding = reception.room < shortest_frame && reception.stated <= reception.room;
  if (flawed && (!only_padding || machine.has_defect(defect::padding_truncates)))
    return -fi::etrunc;
  if (!flawed && reception.written > shortest_frame)
    return static_cast<std::int64_t>(reception.written);
  // Upstream trusts the IP length of a short frame, whatever it says.
  const bool possible = reception.stated >= header_size &&
                        reception.stated <= (flawed ? reception.room : reception.written);
  return possible ? static_cast<std::int64_t>(reception.stated) : -fi::ecrc;
}

}  // namespace

bool Endpoint::expects(const Descriptor& entry) const {
  const std::uint32_t slot = cq::index.get32(entry);
  if (cq::type.get(entry) == cq::send_type) {
    const WorkRing& queue = ring(Side::send);
    const auto next = std::ranges::find_if(queue.requests(), &Request::signalled);
    return next != queue.requests().end() && queue.last_slot(*next) == slot;
  }
  const WorkRing& queue = ring(Side::receive);
  if (cq::type.get(entry) != cq::receive_type || queue.requests().empty() ||
      slot >= queue.place().size)
    return false;
  const Request& oldest = queue.requests().front();
  const std::uint32_t index = queue.place().wrap(slot - oldest.first_slot);
  if (index >= oldest.pieces.size()) return false;
  std::size_t room = 0;
  for (const Buffer& piece : std::span(oldest.pieces).first(index + 1)) room += piece.size;
  return accumulator_ + cq::bytes_written.get(entry) <= room;
}

std::optional<Completion> Endpoint::complete(const Descriptor& entry, bool with_source) {
  if (cq::type.get(entry) == cq::send_type) return complete_send();
  accumulator_ += cq::bytes_written.get(entry);
  if (cq::eop.get(entry) == 0) return std::nullopt;
  return complete_receive(entry, with_source);
}

Completion Endpoint::complete_send() {
  WorkRing& queue = ring(Side::send);
  const auto request = std::ranges::find_if(queue.requests(), &Request::signalled);
  const Completion done{request->context.value, fi::msg | fi::send, request->length};
  trace_completion(device.tracer, subject, done, 0);
  queue.reclaim(queue.last_slot(*request),
                static_cast<std::size_t>(request - queue.requests().begin()) + 1);
  return done;
}

Completion Endpoint::complete_receive(const Descriptor& entry, bool with_source) {
  WorkRing& queue = ring(Side::receive);
  const Request& request = queue.requests().front();
  const std::uint32_t slot = cq::index.get32(entry);
  FrameHeader header{};
  const Buffer& first = request.pieces[0];
  // With a prefix, the header has landed in the caller's buffer.
  const bool readable =
      settings_.prefix ? device.node.memory.copy_from_caller(*first.block, first.offset, header)
                       : first.block->load(first.offset, header);
  Reception reception{.written = std::exchange(accumulator_, 0),
                      .stated = eth::size + frame::ip_length.get(header)};
  for (const Buffer& piece :
       std::span(request.pieces).first(queue.place().wrap(slot - request.first_slot) + 1))
    reception.room += piece.size;

  const std::int64_t length = readable ? frame_length(entry, reception, device.machine) : -EFAULT;
  Completion done{request.context.value, fi::msg | fi::recv};
  std::uint64_t checksum = 0;
  if (length < 0) {
    done.error = static_cast<int>(-length);
  } else {
    const std::size_t payload_size = static_cast<std::size_t>(length) - header_size;
    done.length = prefix() + payload_size;
    checksum = checksum_of(request.pieces, header_size, payload_size);
    if (with_source) done.source = find_source(header);
  }
  trace_completion(device.tracer, subject, done, checksum);
  queue.reclaim(slot, 1);
  return done;
}

FiAddr Endpoint::find_source(ByteView header) {
  if (!vector_) return addr_notavail;
  const SocketAddress sender = Frame::of(header).source.address;
  return device.machine.has_defect(defect::readfrom_inserts) ? vector_->add(sender)
                                                             : vector_->find(sender);
}

}  // namespace fabscope::usnic
