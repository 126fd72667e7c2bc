// The message operations.

#include <algorithm>

#include "core/transports/usnic/model/endpoint.h"

namespace fabscope::usnic {
namespace {

std::size_t total_size(std::span<const Buffer> buffers) {
  std::size_t size = 0;
  for (const Buffer& buffer : buffers) size += buffer.size;
  return size;
}

/// The parts of the buffers that make up `size` bytes from `offset` on, or as many as there are.
std::vector<Buffer> slice(std::span<const Buffer> buffers, std::size_t offset, std::size_t size) {
  std::vector<Buffer> parts;
  for (const Buffer& buffer : buffers) {
    const std::size_t skipped = std::min(offset, buffer.size);
    offset -= skipped;
    Buffer part = buffer.from(skipped);
    part.size = std::min(part.size, size);
    size -= part.size;
    if (part.size != 0) parts.push_back(std::move(part));
  }
  return parts;
}

}  // namespace

std::uint64_t checksum_of(std::span<const Buffer> buffers, std::size_t offset, std::size_t size) {
  std::uint32_t crc = 0;
  Bytes bytes;
  for (const Buffer& part : slice(buffers, offset, size)) {
    // Reading another device's memory would be a DMA.
    if (part.block->aperture) return unknown_checksum;
    bytes.resize(part.size);
    part.block->load(part.offset, bytes);
    crc = crc32(bytes, crc);
  }
  return crc;
}

void Endpoint::trace_post(Verb verb, const Message& message, std::uint64_t flags) {
  Bytes list(message.iov.size() * iov::size);
  for (MutableBytes entry = list; const Buffer& buffer : message.iov) {
    // The start of a prefix need not be registered, since no descriptor covers it.
    const std::size_t unused = &buffer == message.iov.data() && settings_.prefix
                                   ? std::min(buffer.size, prefix_padding)
                                   : 0;
    iov::base.set(entry, raw(device.address_of(buffer.from(unused))) - unused);
    iov::length.set(entry, buffer.size);
    iov::offset.set(entry, buffer.offset);
    iov::block.set(entry, raw(buffer.block->subject().id));
    entry = entry.subspan(iov::size);
  }
  // No more than a frame can hold, however long the buffers are.
  const std::uint64_t checksum =
      sends(verb) ? checksum_of(message.iov, prefix(), device.facts.mtu) : 0;
  Event event{.action = Action::called,
              .name = verb_names[raw(verb)],
              .layout = iov::layout,
              .bytes = list};
  event.set(PostCall{.length = total_size(message.iov),
                     .context = message.context.value,
                     .flags = flags,
                     .fi_addr = raw(message.address),
                     .checksum = checksum});
  if (!sends(verb)) event.omit_from(&PostCall::fi_addr);
  device.tracer.emit(subject, std::move(event));
}

int Endpoint::post(Verb verb, const Message& message, std::uint64_t flags) {
  Tracer& tracer = device.tracer;
  trace_post(verb, message, flags);
  const ObjectId caller = tracer.context.actor;
  const bool lacks_prefix = prefix() > (message.iov.empty() ? 0 : message.iov[0].size);
  int result = number_ ? -EINVAL : -fi::eopbadstate;
  if (number_ && !lacks_prefix) {
    const ActingAs acting(tracer, device.provider.id);
    result =
        sends(verb) ? post_send(verb, message, flags, caller) : post_receive(verb, message, flags);
  }
  tracer.leave_call(subject, verb_names[raw(verb)], result);
  return result;
}

BusAddress Endpoint::address_of(const Buffer& piece) const {
  for (const DmaArea& area : areas_)
    if (area.block == piece.block) return area.address + piece.offset;
  return device.address_of(piece);
}

int Endpoint::find_room(Side side, std::span<const Buffer> pieces) {
  if (pieces.size() > max_sge) return -EINVAL;
  if (std::ranges::any_of(pieces, [](const Buffer& it) { return it.size > max_descriptor_length; }))
    return -EMSGSIZE;
  if (ring(side).credits() >= pieces.size() || device.machine.has_defect(defect::no_credit_check))
    return 0;
  if (side == Side::send) ring(side).reclaim_silent();
  return ring(side).credits() < pieces.size() ? -EAGAIN : 0;
}

int Endpoint::post_receive(Verb verb, const Message& message, std::uint64_t flags) {
  WorkRing& queue = ring(Side::receive);
  std::vector<Buffer> pieces(message.iov.begin(), message.iov.end());
  if (settings_.prefix) {
    pieces[0] = pieces[0].from(prefix_padding);
  } else {
    const std::size_t slot = queue.next_slot() * prefix_size;
    pieces.insert(pieces.begin(), {areas_[header_slots].block,
                                   verb == Verb::recv ? slot + prefix_padding : slot, header_size});
  }
  if (const int result = find_room(Side::receive, pieces); result != 0) return result;

  std::vector<Descriptor> descriptors(pieces.size());
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    rq::address.set(descriptors[index], raw(address_of(pieces[index])));
    rq::length.set(descriptors[index], pieces[index].size);
    rq::type.set(descriptors[index], index == 0 ? rq::only_sop : rq::not_sop);
  }
  if (settings_.prefix && device.machine.has_defect(defect::prefix_recv_overrun))
    rq::length.set(descriptors[0], message.iov[0].size);
  queue.post(
      {.context = message.context, .length = total_size(message.iov), .pieces = std::move(pieces)},
      descriptors);
  if ((flags & fi::more) == 0) queue.ring_doorbell();
  return 0;
}

std::uint64_t Endpoint::iov_limit(Side side) const {
  const std::uint64_t limit = settings_.limits[raw(side)].iov_limit;
  return limit != default_sge && device.machine.has_defect(defect::iov_limit_ignored) ? default_sge
                                                                                      : limit;
}

Endpoint::Path Endpoint::choose_path(Verb verb, const Message& message, std::uint64_t flags) const {
  const bool small = total_size(message.iov) - prefix() <= inject_size;
  const bool injected = verb == Verb::inject ||
                        ((verb == Verb::sendmsg ? flags : settings_.op_flags) & fi::inject) != 0;
  // Within both limits it makes no difference which one holds.
  const std::uint64_t least = std::min(settings_.limits[raw(Side::send)].iov_limit, default_sge);
  const bool too_many = message.iov.size() > least && message.iov.size() > iov_limit(Side::send);
  if (settings_.prefix && too_many) return Path::refused;
  if (settings_.prefix && verb == Verb::send && !injected) return Path::in_place;
  if (small) return Path::copy;
  if (injected || too_many) return Path::refused;
  return settings_.prefix ? Path::in_place : Path::gather;
}

bool Endpoint::is_signalled(Verb verb, std::uint64_t flags) const {
  if (verb == Verb::inject) return false;
  return !selective_ ||
         ((verb == Verb::sendmsg ? flags : settings_.op_flags) & fi::completion) != 0;
}

/// One for each descriptor. The header goes to the start of the first.
std::vector<Buffer> Endpoint::send_pieces(Path path, const Message& message) const {
  const WorkRing& queue = ring(Side::send);
  Buffer slot{areas_[copy_slots].block, queue.place().wrap(queue.next_slot() + 1) * copy_slot_size,
              header_size};
  if (path == Path::copy) {
    slot.size += total_size(message.iov) - prefix();
    return {slot};
  }
  std::vector<Buffer> pieces(message.iov.begin(), message.iov.end());
  if (path == Path::gather)
    pieces.insert(pieces.begin(), slot);
  else
    pieces[0] = pieces[0].from(prefix_padding);
  return pieces;
}

bool Endpoint::copy_payload(Verb verb, const Message& message, const Buffer& slot) {
  const bool from_start = verb == Verb::sendv && prefix() != 0 && slot.size != header_size &&
                          device.machine.has_defect(defect::prefix_sent_as_payload);
  Bytes payload;
  for (const Buffer& part :
       slice(message.iov, from_start ? 0 : prefix(), slot.size - header_size)) {
    payload.resize(payload.size() + part.size);
    const MutableBytes into = MutableBytes(payload).last(part.size);
    if (!device.node.memory.copy_from_caller(*part.block, part.offset, into)) return false;
  }
  if (!payload.empty()) device.node.memory.write(*slot.block, slot.offset + header_size, payload);
  return true;
}

int Endpoint::post_send(Verb verb, const Message& message, std::uint64_t flags, ObjectId caller) {
  const auto destination = device.destinations.find(message.address);
  if (destination == device.destinations.end()) return -EINVAL;
  const Path path = choose_path(verb, message, flags);
  if (path == Path::refused) return -ENOSPC;
  const std::vector<Buffer> pieces = send_pieces(path, message);
  if (const int result = find_room(Side::send, pieces); result != 0) return result;

  Request request{.context = message.context,
                  .length = total_size(message.iov),
                  .signalled = is_signalled(verb, flags)};
  FrameHeader header = destination->second.header;
  frame::source_port.set(header, settings_.port);
  set_payload_size(header, request.length - prefix());
  if (path == Path::in_place) {
    // Whether its own buffer may be written just now is the caller's business.
    const ActingAs acting(device.tracer, caller);
    if (!device.node.memory.copy_to_caller(*pieces[0].block, pieces[0].offset, header))
      return -EFAULT;
  } else {
    device.node.memory.write(*pieces[0].block, pieces[0].offset, header);
  }
  if (path == Path::copy && !copy_payload(verb, message, pieces[0])) return -EFAULT;

  std::vector<Descriptor> descriptors(pieces.size());
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    wq::address.set(descriptors[index], raw(address_of(pieces[index])));
    wq::length.set(descriptors[index], pieces[index].size);
    wq::mss.set(descriptors[index], wq::default_mss);
  }
  wq::eop.set(descriptors.back(), 1);
  wq::cq_entry.set(descriptors.back(), request.signalled ? 1 : 0);
  const auto retire_now =
      path == Path::copy ? std::exchange(request.context.retire, nullptr) : nullptr;
  ring(Side::send).post(std::move(request), descriptors);
  const bool prefetched = path == Path::copy || (path == Path::in_place && verb == Verb::send);
  ring(Side::send).ring_doorbell(prefetched ? descriptors.data() : nullptr);
  if (retire_now) retire_now();
  return 0;
}

int Endpoint::size_left(Side side) {
  const std::string_view call = side == Side::send ? names::tx_size_left : names::rx_size_left;
  device.tracer.enter_call(subject, call);
  const int result =
      number_
          ? static_cast<int>(ring(side).credits() / (iov_limit(side) + (settings_.prefix ? 0 : 1)))
          : -fi::eopbadstate;
  device.tracer.leave_call(subject, call, result);
  return result;
}

}  // namespace fabscope::usnic
