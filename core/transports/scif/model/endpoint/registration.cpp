// The exchanges by which a window comes to be listed on both nodes, and leaves them.

#include <algorithm>
#include <cerrno>

#include "core/transports/scif/model/endpoint/endpoint.h"

namespace fabscope::scif {
namespace {

constexpr std::uint64_t for_registration = raw(Opcode::register_);
constexpr std::uint32_t any_protection = flag::prot_read | flag::prot_write;

bool page_aligned(Range range) { return (range.offset | range.size) % page_size == 0; }

/// The window with that handle, if it is of that part and belongs to a connection to `from`.
WindowPtr find_window(const Driver& driver, const Peer& from, Handle handle, Part part) {
  const auto found = driver.windows.find(handle);
  if (found == driver.windows.end() || found->second->part != part) return nullptr;
  const Endpoint& endpoint = *found->second->endpoint;
  return endpoint.remote == &from && !endpoint.stopped ? found->second : nullptr;
}

}  // namespace

Task<std::int64_t> Windows::register_memory(Registration request) {
  const bool fixed = (request.flags & flag::map_fixed) != 0;
  const std::uint32_t known = flag::map_fixed | (endpoint_.client.kernel ? flag::map_kernel : 0);
  if ((request.flags & ~known) != 0 || (request.protection & ~any_protection) != 0 ||
      request.range.size == 0 || !page_aligned({request.memory.offset, request.range.size}) ||
      (fixed && !(page_aligned(request.range) && representable(request.range))))
    co_return -EINVAL;
  co_return co_await endpoint_.while_connected(do_register(std::move(request)));
}

Task<std::int64_t> Windows::do_register(Registration request) {
  Range range = request.range;
  if ((request.flags & flag::map_fixed) == 0)
    range.offset = own_offsets_.first_fit(first_automatic_offset, range.size);
  else if (static_cast<std::int64_t>(range.offset + range.size) >
               static_cast<std::int64_t>(first_automatic_offset) ||
           !is_free(own_, range))
    co_return -EADDRINUSE;
  if (range.size > max_pages * page_size) co_return -ENOMEM;
  const WindowPtr window = create(Part::self_window, range, request.protection);
  own_.emplace(range.offset, window);
  own_offsets_.add(range.offset, range.size);
  const int error = co_await offer(window, request.memory);
  if (error == 0) co_return static_cast<std::int64_t>(range.offset);
  release(window);
  co_return error;
}

Task<int> Windows::offer(WindowPtr window, UserMemory memory) {
  const std::optional<Message> grant_reply = co_await endpoint_.ask(
      endpoint_.request(Opcode::alloc_req, window->page_count, 0, for_registration), 2);
  if (!grant_reply) co_return -ENODEV;
  if (grant_reply->uop == Opcode::alloc_rej) co_return -ENOMEM;
  window->counterpart = grant_reply->handle(0);

  int error = pin(*window, memory, window->page_count * page_size);
  if (error == 0 && endpoint_.state != EndpointState::connected) error = -ENOTCONN;
  if (error == 0 && !describe(*window, BusAddress{grant_reply->payload[1]})) error = -ENOMEM;
  if (error != 0) {
    co_await endpoint_.tell(endpoint_.request(Opcode::free_virt, raw(window->counterpart),
                                              raw(window->handle), for_registration));
    co_return error;
  }
  window->registration = OpState::in_progress;
  if (co_await endpoint_.tell(
          endpoint_.request(Opcode::register_, raw(window->counterpart), raw(window->handle))) == 0)
    co_await endpoint_.await("REGISTER_ACK",
                             [&] { return window->registration != OpState::in_progress; });
  if (window->registration == OpState::completed) co_return 0;
  co_return window->registration == OpState::failed ? -ENOTCONN : -ENODEV;
}

bool Windows::describe(const Window& window, BusAddress descriptor) {
  const Path& path = endpoint_.path;
  std::array<std::uint8_t, reg_range::size> remote{};
  const std::size_t table_count = (window.page_count + chunk::per_page - 1) / chunk::per_page;
  Bytes lookup(table_count * chunk::size);
  if (!path.read(descriptor, remote) || reg_range::magic.get(remote) != magic ||
      reg_range::page_count.get(remote) != window.page_count ||
      !path.read(BusAddress{reg_range::lookup.get(remote)}, lookup))
    return false;
  for (std::size_t table = 0; table < table_count; ++table) {
    const std::size_t first = table * chunk::per_page;
    Bytes entries(std::min(chunk::per_page, window.pages.size() - first) * chunk::size);
    for (std::size_t index = 0; index * chunk::size < entries.size(); ++index) {
      const MutableBytes entry = MutableBytes(entries).subspan(index * chunk::size);
      chunk::page_count.set(entry, 1);
      chunk::address.set(entry, raw(window.pages[first + index]));
    }
    path.post(
        BusAddress{read_little_endian(ByteView(lookup).subspan(table * chunk::size, chunk::size))},
        std::move(entries));
  }
  remote_proxy_status = BusAddress{reg_range::proxy_status.get(remote)};
  path.post_field(descriptor, reg_range::peer_window, raw(window.handle));
  path.post_field(descriptor, reg_range::offset, window.offset);
  path.post_field(descriptor, reg_range::protection, window.protection);
  path.post_field(descriptor, reg_range::chunk_count, window.page_count);
  return true;
}

Task<std::int64_t> Windows::unregister(Range range) {
  if (range.size == 0 || !page_aligned(range) || !representable(range)) co_return -EINVAL;
  co_return co_await endpoint_.while_connected(do_unregister(range));
}

Task<std::int64_t> Windows::do_unregister(Range range) {
  if (!rma_lock_) rma_lock_.emplace(driver_.machine.scheduler, endpoint_.subject, "rma_lock");
  Lock& lock = *rma_lock_;
  co_await lock.acquire();
  const Lookup found = find(Part::self_window, range, 0);
  int error = 0;
  if (found.error != 0 || found.extents.back().window->end() != range.offset + range.size)
    error = -ENXIO;
  for (const Lookup::Extent& extent : found.extents) {
    if (error != 0) break;
    const bool is_second = extent.window->unregistration == OpState::in_progress;
    // Nobody may hold it while waiting for the peer.
    lock.release();
    error = co_await withdraw(extent.window);
    if (!is_second || !driver_.machine.has_defect(defect::double_unlock)) co_await lock.acquire();
  }
  lock.release();
  co_return error;
}

void Windows::destroy_lock() {
  if (rma_lock_) driver_.tracer.destroy(rma_lock_->subject());
}

Task<> Windows::unregister_all() {
  const List all = own_;
  for (const auto& [offset, window] : all) co_await withdraw(window);
}

Task<int> Windows::withdraw(WindowPtr window) {
  if (!window->listed || window->unregistration != OpState::idle) co_return 0;
  window->unregistration = OpState::in_progress;
  const Message message{.src = endpoint_.local,
                        .uop = Opcode::unregister,
                        .payload = {raw(window->counterpart), raw(window->handle)}};
  if (co_await endpoint_.tell(message) == 0)
    co_await endpoint_.await("UNREGISTER_ACK",
                             [&] { return window->unregistration != OpState::in_progress; });
  if (window->unregistration != OpState::in_progress) co_return 0;
  // A peer that is there but silent may still use the pages, so they stay pinned.
  if (!endpoint_.peer_alive() && window->listed) release(window);
  co_return -ENODEV;
}

Task<> Windows::handle(Driver& driver, Peer& from, Message message) {
  const auto find_at = [&](std::size_t slot, Part part) {
    return find_window(driver, from, message.handle(slot), part);
  };
  const Opcode uop = message.uop;
  if (uop == Opcode::alloc_req) {
    Endpoint* endpoint = Endpoint::find(driver, from, message.handle(0));
    if (endpoint != nullptr)
      co_await endpoint->windows.grant(message);
    else
      co_await driver.send(from, message.echo(Opcode::alloc_rej));
  } else if (uop == Opcode::register_ || uop == Opcode::free_virt) {
    const WindowPtr window = find_at(1, Part::peer_window);
    const bool granted = window && !window->listed && !window->unregistered;
    if (granted && uop == Opcode::register_)
      co_await window->endpoint->windows.list_copy(window, message);
    else if (uop == Opcode::register_)
      co_await driver.send(from, message.echo(Opcode::register_nack));
    else if (granted && message.payload[3] == for_registration)
      window->endpoint->windows.release(window);
  } else if (uop == Opcode::unregister) {
    const WindowPtr window = find_at(0, Part::peer_window);
    if (window && window->listed)
      co_await window->endpoint->windows.unregister_copy(window, message);
    else
      co_await driver.send(from, message.echo(Opcode::unregister_ack, Handle{}));
  } else {
    const std::size_t answer_slot = uop <= Opcode::register_nack ? 2 : 1;
    if (const WindowPtr window =
            find_at(uop == Opcode::munmap ? 0 : answer_slot, Part::self_window))
      window->endpoint->windows.note_answer(window, uop);
  }
}

void Windows::note_answer(const WindowPtr& window, Opcode uop) {
  const bool of_registration = uop == Opcode::register_ack || uop == Opcode::register_nack;
  OpState& state = of_registration ? window->registration : window->unregistration;
  if (state != (uop == Opcode::munmap ? OpState::failed : OpState::in_progress)) return;
  const bool refused = uop == Opcode::register_nack || uop == Opcode::unregister_nack;
  state = refused ? OpState::failed : OpState::completed;
  endpoint_.changed.wake_all();
  if (refused) return;
  if (of_registration) {
    window->listed = true;
    publish(*window);
  } else {
    release(window);
  }
}

Task<> Windows::grant(Message message) {
  const std::shared_ptr<Endpoint> kept = endpoint_.shared();
  const std::uint64_t page_count = message.payload[1];
  Message reply = message.echo(Opcode::alloc_rej);
  if (endpoint_.state != EndpointState::connected || message.payload[3] != for_registration ||
      page_count == 0 || page_count > max_pages) {
    co_await endpoint_.tell(reply);
    co_return;
  }
  const WindowPtr window = create(Part::peer_window, {0, page_count * page_size}, 0);
  window->references = page_count;
  const std::size_t table_count = (page_count + chunk::per_page - 1) / chunk::per_page;
  window->descriptor = driver_.expose(window->subject, names::descriptor, reg_range::size);
  if (window->descriptor)
    window->lookup = driver_.expose(window->subject, names::lookup, (1 + table_count) * page_size);
  if (!window->descriptor ||
      (!window->lookup && !driver_.machine.has_defect(defect::grant_without_table))) {
    release(window);
    co_await endpoint_.tell(reply);
    co_return;
  }
  for (std::size_t table = 0; window->lookup && table < table_count; ++table)
    window->lookup.block->store(
        table * chunk::size,
        field_bytes(reg_range::lookup, raw(window->lookup.address + (1 + table) * page_size)));
  std::array<std::uint8_t, reg_range::size> descriptor{};
  reg_range::page_count.set(descriptor, page_count);
  reg_range::magic.set(descriptor, magic);
  reg_range::proxy_status.set(descriptor, raw(endpoint_.transfers.proxy_status()));
  reg_range::lookup.set(descriptor, raw(window->lookup.address));
  window->descriptor.block->store(0, descriptor);
  granted_.emplace(window->handle, window);
  reply = message.echo(Opcode::alloc_gnt, window->handle);
  reply.payload[1] = raw(window->descriptor.address);
  if (co_await endpoint_.tell(reply) != 0 && window->endpoint != nullptr) release(window);
}

bool Windows::decode(Window& window) const {
  std::array<std::uint8_t, reg_range::size> descriptor{};
  window.descriptor.block->load(0, descriptor);
  const Range range{reg_range::offset.get(descriptor), window.page_count * page_size};
  const std::uint64_t chunk_count = reg_range::chunk_count.get(descriptor);
  if (!window.lookup || chunk_count > window.page_count || !page_aligned(range) ||
      !representable(range) || !is_free(copies_, range))
    return false;
  for (std::uint64_t index = 0; index < chunk_count; ++index) {
    std::array<std::uint8_t, chunk::size> entry{};
    window.lookup.block->load(page_size + index * chunk::size, entry);
    const BusAddress address{chunk::address.get(entry)};
    const std::uint64_t pages = chunk::page_count.get(entry);
    if (pages > window.page_count - window.pages.size() ||
        !endpoint_.path.reaches(address, pages * page_size))
      return false;
    for (std::uint64_t page = 0; page < pages; ++page)
      window.pages.push_back(address + page * page_size);
  }
  window.offset = range.offset;
  window.protection = reg_range::protection.get32(descriptor) & any_protection;
  window.counterpart = Handle{reg_range::peer_window.get(descriptor)};
  return window.pages.size() == window.page_count;
}

Task<> Windows::list_copy(WindowPtr window, Message message) {
  const bool accepted = endpoint_.state == EndpointState::connected && decode(*window);
  if (accepted) {
    granted_.erase(window->handle);
    copies_.emplace(window->offset, window);
    window->listed = true;
    publish(*window);
  } else {
    release(window);
  }
  const std::shared_ptr<Endpoint> kept = endpoint_.shared();
  co_await kept->tell(message.echo(accepted ? Opcode::register_ack : Opcode::register_nack));
}

Task<> Windows::unregister_copy(WindowPtr window, Message message) {
  const std::shared_ptr<Endpoint> kept = endpoint_.shared();
  if (!std::exchange(window->unregistered, true)) window->references -= window->page_count;
  const bool mapped = window->references != 0;
  if (mapped) {
    publish(*window);
  } else {
    release(window);
    co_await kept->transfers.channel.quiesce(kept->subject);
  }
  co_await kept->tell(
      message.echo(mapped ? Opcode::unregister_nack : Opcode::unregister_ack, kept->remote_handle));
}

}  // namespace fabscope::scif
