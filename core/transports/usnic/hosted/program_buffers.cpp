#include "core/transports/usnic/hosted/program_buffers.h"

#include <algorithm>

#include "core/base/bytes.h"

namespace fabscope::usnic {
namespace {

constexpr std::uint64_t max_region_size = std::uint64_t{16} << 30U;

}  // namespace

/// The program did not allocate it, and so does not have to free it.
BlockPtr ProgramBuffers::stand_in(const HostedProgram& program, std::string_view name,
                                  std::size_t size) {
  const ActingAs lender(device_.tracer, device_.provider.id);
  return device_.node.memory.provide(program.subject, name, size);
}

Opened<Region> ProgramBuffers::register_memory(const HostedProgram& program,
                                               std::span<const Extent> extents,
                                               std::uint64_t flags) {
  if (extents.empty()) return {.error = -EINVAL};
  if (extents[0].size > max_region_size) return {.error = -ENOMEM};
  Memory& memory = device_.node.memory;
  const BlockPtr block = stand_in(program, "buffer", extents[0].size);
  const std::vector iov(extents.size(), Buffer::whole(block));
  Opened<Region> opened = device_.register_memory(device_.provider, "mr", iov, flags);
  if (opened.object)
    registrations_.emplace(opened.object->subject.id,
                           Registration{program.id, extents[0].address, opened.object});
  else
    memory.free(*block);
  return opened;
}

void ProgramBuffers::close(const Region& region) {
  registrations_.at(region.subject.id).closed = true;
  ++closed_count_;
  end_registrations(nullptr);
}

std::vector<const Endpoint*> ProgramBuffers::users_of(ObjectId region, Side side) const {
  std::vector<const Endpoint*> users;
  for (const auto& [id, posted] : posted_)
    for (const Request& request : posted.requests[raw(side)])
      if (std::ranges::count(request.extents, region, &Extent::region) != 0)
        users.push_back(posted.endpoint);
  return users;
}

void ProgramBuffers::end_registrations(const Endpoint* used) {
  if (closed_count_ == 0) return;
  closed_count_ -= std::erase_if(registrations_, [&](const auto& entry) {
    const auto& [id, registration] = entry;
    if (!registration.closed) return false;
    const std::vector<const Endpoint*> receivers = users_of(id, Side::receive);
    if (!receivers.empty() && std::ranges::count(receivers, used) == 0 &&
        users_of(id, Side::send).empty())
      return false;
    device_.close(*registration.region);
    device_.node.memory.free(*registration.region->range.block);
    return true;
  });
}

Buffer ProgramBuffers::find_buffer(const HostedProgram& program, Extent& extent) {
  const auto holds = [&](const auto& entry) {
    const Registration& it = entry.second;
    return !it.closed && it.program == program.id && extent.address >= it.address &&
           it.region->range.block->holds(extent.address - it.address, extent.size);
  };
  // The provider ignores descriptors, so any registration will do.
  auto found = registrations_.find(extent.region);
  if (found == registrations_.end() || !holds(*found))
    found = std::ranges::find_if(registrations_, holds);
  if (found == registrations_.end()) {
    extent.region = ObjectId::none;
    return Buffer::whole(stand_in(program, "unregistered", extent.size));
  }
  extent.region = found->first;
  return {found->second.region->range.block, extent.address - found->second.address, extent.size};
}

void ProgramBuffers::look_at(const Request& request, Side side, ByteView contents) {
  const std::size_t prefix = request.prefix;
  for (std::size_t index = 0; index < request.buffers.size(); ++index) {
    const Extent& extent = request.extents[index];
    const std::size_t skipped = side == Side::send && index == 0 ? prefix : 0;
    const bool closed = extent.region != ObjectId::none && !registrations_.contains(extent.region);
    // No descriptor can take a longer one.
    if (closed || extent.size <= skipped || extent.size > max_descriptor_length + prefix) continue;
    const Buffer buffer = request.buffers[index].from(skipped);
    Bytes real(buffer.size);
    ProgramMemory::Change change;
    if (contents.size() == extent.size)
      copy_bytes(contents.subspan(skipped), real);
    else
      change = request.program->memory->load({request.program->id, extent.address + skipped}, real);
    if (side == Side::send) {
      Bytes known(buffer.size);
      buffer.block->load(buffer.offset, known);
      if (const auto [offset, size] = ProgramMemory::compare(known, real); size != 0)
        device_.node.memory.write(*buffer.block, buffer.offset + offset,
                                  ByteView(real).subspan(offset, size));
    } else if (change.size != 0) {
      // The block keeps its bytes, since a datagram may have landed there already.
      device_.tracer.emit(
          buffer.block->subject(), {.action = Action::written},
          MemoryAccess{.offset = buffer.offset + change.offset, .size = change.size});
    }
  }
}

void ProgramBuffers::free_own_blocks(const Request& request) {
  for (std::size_t index = 0; index < request.buffers.size(); ++index)
    if (request.extents[index].region == ObjectId::none)
      device_.node.memory.free(*request.buffers[index].block);
}

int ProgramBuffers::post(const HostedProgram& program, Endpoint& endpoint, Verb verb,
                         std::span<const Extent> extents, Message message, std::uint64_t flags,
                         ByteView contents) {
  const bool vectored = verb != Verb::recv && verb != Verb::send && verb != Verb::inject;
  if (!vectored && extents.size() != 1) return -EINVAL;
  if (std::ranges::any_of(extents, [](const Extent& it) { return it.size > max_region_size; }))
    return -EMSGSIZE;
  end_registrations(&endpoint);
  const Side side = sends(verb) ? Side::send : Side::receive;
  Request request{&program, endpoint.prefix(), {extents.begin(), extents.end()}};
  for (Extent& extent : request.extents) request.buffers.push_back(find_buffer(program, extent));
  request.signalled = side == Side::receive || endpoint.is_signalled(verb, flags);
  look_at(request, side, contents);

  const std::vector<Buffer> iov = request.buffers;
  std::list<Request>& queue =
      posted_.try_emplace(endpoint.subject.id, Posted{&endpoint}).first->second.requests[raw(side)];
  const auto place = queue.insert(queue.end(), std::move(request));
  const auto retire = [this, &queue, place](bool received) {
    free_own_blocks(*place);
    if (received)
      received_.splice(received_.end(), queue, place);
    else
      queue.erase(place);
  };
  message.iov = iov;
  if (verb != Verb::inject) message.context.retire = [=] { retire(side == Side::receive); };
  const int result = endpoint.post(verb, message, flags);
  if (result != 0 || verb == Verb::inject) retire(false);
  return result;
}

void ProgramBuffers::before_read(const CompletionQueue& queue, std::size_t count) {
  for (const auto& [id, posted] : posted_)
    for (const Side side : {Side::send, Side::receive}) {
      if (posted.endpoint->completion_queue(side).get() != &queue) continue;
      end_registrations(posted.endpoint);
      std::size_t left = count;
      for (const Request& request : posted.requests[raw(side)]) {
        if (left == 0) break;
        look_at(request, side);
        // Silent sends complete with a later one.
        if (request.signalled) --left;
      }
    }
}

void ProgramBuffers::after_read(std::span<const Completion> entries) {
  const auto is_receive = [](const Completion& entry) { return (entry.flags & fi::recv) != 0; };
  const auto* entry = entries.data();
  const auto* end = entry + entries.size();
  for (const Request& request : std::exchange(received_, {})) {
    entry = std::find_if(entry, end, is_receive);
    // One that has no entry has failed, and may be full of a truncated datagram.
    std::size_t left = entry == end ? SIZE_MAX : entry++->length;
    for (std::size_t index = 0; index < request.buffers.size() && left != 0; ++index) {
      const Buffer& buffer = request.buffers[index];
      Bytes bytes(std::min(left, buffer.size));
      left -= bytes.size();
      // The program may have freed what it has deregistered.
      if (!registrations_.contains(request.extents[index].region)) continue;
      buffer.block->load(buffer.offset, bytes);
      const std::size_t unused = index == 0 && request.prefix != 0 ? prefix_padding : 0;
      request.program->memory->store({request.program->id, request.extents[index].address + unused},
                                     ByteView(bytes).subspan(std::min(unused, bytes.size())));
    }
  }
}

void ProgramBuffers::forget(const Endpoint& closed) {
  posted_.erase(closed.subject.id);
  received_.clear();
  end_registrations(nullptr);
}

}  // namespace fabscope::usnic
