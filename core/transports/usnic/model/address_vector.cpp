#include "core/transports/usnic/model/address_vector.h"

#include <algorithm>

#include "core/transports/usnic/wire/events.h"

namespace fabscope::usnic {
namespace {

constexpr std::chrono::seconds arp_interval{1};
constexpr int blocking_arp_tries = 10;
constexpr int background_arp_tries = 3;

}  // namespace

int EventQueue::take(Entry& entry, bool error) {
  if (entries_.empty() || entries_.begin()->first > tracer_->now) return -EAGAIN;
  if ((entries_.begin()->second.error != 0) != error) return error ? -EAGAIN : -fi::eavail;
  entry = entries_.extract(entries_.begin()).mapped();
  return 1;
}

int EventQueue::read(Entry& entry) { return take(entry, false); }

int EventQueue::readerr(Entry& entry) { return take(entry, true); }

Opened<AddressVector> AddressVector::open(Device& device, std::string_view name,
                                          const Attributes& attributes) {
  if (attributes.shared || (attributes.flags & fi::read) != 0) return {.error = -ENOSYS};
  if ((attributes.flags & ~fi::event) != 0 || attributes.rx_ctx_bits != 0)
    return {.error = -EINVAL};
  if (attributes.type == fi::av_table) return {.error = -ENOSYS};
  if (attributes.type > fi::av_table) return {.error = -EINVAL};
  auto vector = std::make_shared<AddressVector>(device, name, attributes);
  device.open_objects.emplace(vector->subject.id, vector);
  return {std::move(vector)};
}

AddressVector::AddressVector(Device& owner, std::string_view name, const Attributes& attributes)
    : device(owner),
      subject(device.tracer.create(device.provider, ObjectType::resource, name)),
      attributes_(attributes) {}

int AddressVector::bind(std::shared_ptr<EventQueue> queue) {
  if (events_) return -EINVAL;
  events_ = std::move(queue);
  return 0;
}

int AddressVector::check_insert(std::uint64_t flags) const {
  const bool background = attributes_.flags == fi::event;
  const bool has_sync_err = !background && attributes_.api >= version(1, 5);
  if (closed_) return -EBADF;
  if ((flags & ~(fi::more | (has_sync_err ? fi::sync_err : 0))) != 0) return -fi::ebadflags;
  return background && !events_ ? -fi::enoeq : 0;
}

Task<AddressVector::Inserted> AddressVector::insert(std::vector<SocketAddress> addresses,
                                                    std::uint64_t flags, std::uint64_t context) {
  Tracer& tracer = device.tracer;
  Inserted inserted{.result = check_insert(flags)};
  if (inserted.result != 0) co_return inserted;
  tracer.enter_call(subject, names::av_insert);
  for (const SocketAddress& address : addresses) {
    inserted.handles.push_back(add(address));
    if ((flags & fi::sync_err) != 0)
      inserted.errors.push_back(inserted.handles.back() == addr_notavail ? EHOSTUNREACH : 0);
  }
  const auto failure_count =
      static_cast<std::size_t>(std::ranges::count(inserted.handles, addr_notavail));
  if (attributes_.flags == fi::event) {
    const Time due = tracer.now + (failure_count == 0 ? 0 : background_arp_tries) * arp_interval;
    for (std::size_t index = 0; index < addresses.size(); ++index)
      if (inserted.handles[index] == addr_notavail)
        events_->add(due, {context, index, EHOSTUNREACH});
    events_->add(due, {context, addresses.size() - failure_count});
  } else {
    inserted.result = static_cast<int>(addresses.size() - failure_count);
    if (failure_count != 0)
      co_await sleep(device.machine.scheduler, blocking_arp_tries * arp_interval);
  }
  tracer.leave_call(subject, names::av_insert, inserted.result);
  co_return inserted;
}

Task<AddressVector::Inserted> AddressVector::insertsvc(std::string node, std::string service,
                                                       std::uint64_t flags, std::uint64_t context) {
  const std::optional<SocketAddress> address = SocketAddress::parse(node + ':' + service);
  if (!address) co_return Inserted{.result = -EINVAL};
  co_return co_await insert({*address}, flags, context);
}

FiAddr AddressVector::add(const SocketAddress& address) {
  const Switch::Plug* holder = device.network.find(device.nic.plug, address.ip);
  if (holder == nullptr || holder->node->power.dead) return addr_notavail;
  const ActingAs acting(device.tracer, device.provider.id);
  const FrameHeader header = make_header(device.nic.station, {holder->mac, address});
  const std::string name = address.text();
  const Subject entry = device.tracer.emit_new(subject,
                                               {.action = Action::created,
                                                .name = name,

                                                .layout = frame::layout,
                                                .bytes = header},
                                               Creation{.type = ObjectType::resource});
  const FiAddr handle{raw(entry.id)};
  device.destinations.emplace(handle, Destination{entry, address, header});
  entries_.insert(handle);
  by_address_.emplace(address.ip, address.port, handle);
  return handle;
}

void AddressVector::erase(FiAddr handle) {
  const ActingAs acting(device.tracer, device.provider.id);
  const Destination destination = device.destinations.extract(handle).mapped();
  by_address_.erase({destination.address.ip, destination.address.port, handle});
  device.tracer.destroy(destination.subject);
}

int AddressVector::remove(std::span<FiAddr> handles) {
  int result = 0;
  for (FiAddr& handle : handles) {
    if (handle == addr_notavail) continue;
    device.tracer.emit(subject, {.action = Action::called, .name = names::av_remove},
                       RemoveCall{.fi_addr = raw(handle)});
    const bool known = entries_.erase(handle) != 0;
    if (known) erase(std::exchange(handle, addr_notavail));
    if (!known) result = -EINVAL;
    device.tracer.leave_call(subject, names::av_remove, known ? 0 : -EINVAL);
  }
  return result;
}

int AddressVector::lookup(FiAddr handle, MutableBytes address, std::size_t& length) const {
  const auto found = device.destinations.find(handle);
  if (found == device.destinations.end()) return -EINVAL;
  found->second.address.copy_to(address);
  length = SocketAddress::size;
  return 0;
}

FiAddr AddressVector::find(const SocketAddress& address) const {
  const auto after = by_address_.upper_bound({address.ip, address.port, addr_notavail});
  if (after == by_address_.begin()) return addr_notavail;
  const auto [ip, port, handle] = *std::prev(after);
  return ip == address.ip && port == address.port ? handle : addr_notavail;
}

int AddressVector::close() {
  if (bind_count != 0) return -EBUSY;
  if (std::exchange(closed_, true)) return -EBADF;
  events_.reset();
  device.tracer.halt(subject, names::closed);
  for (const FiAddr handle : std::exchange(entries_, {})) erase(handle);
  device.tracer.destroy(subject);
  device.open_objects.erase(subject.id);
  return 0;
}

}  // namespace fabscope::usnic
