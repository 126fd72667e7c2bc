#include "core/transports/usnic/rules/facts.h"

#include <algorithm>

#include "core/base/bytes.h"

namespace fabscope::usnic {
namespace {

void read_settings(ByteView bytes, EndpointFacts& endpoint) {
  const auto id_in = [&](const BitField& field) { return ObjectId{field.get32(bytes)}; };
  std::ranges::copy(settings::mac.view(bytes), endpoint.station.mac.begin());
  endpoint.station.address = {settings::ip.get32(bytes),
                              static_cast<std::uint16_t>(settings::port.get(bytes))};
  endpoint.mtu = settings::mtu.get(bytes);
  endpoint.prefix = settings::prefix.get(bytes);
  endpoint.selective = settings::selective.get(bytes) != 0;
  endpoint.wq.iov_limit = std::max<std::uint64_t>(1, settings::tx_iov_limit.get(bytes));
  endpoint.rq.iov_limit = std::max<std::uint64_t>(1, settings::rx_iov_limit.get(bytes));
  endpoint.op_flags = settings::op_flags.get(bytes);
  endpoint.tx_cq = id_in(settings::tx_cq);
  endpoint.rx_cq = id_in(settings::rx_cq);
  endpoint.av = id_in(settings::av);
  endpoint.nic = id_in(settings::nic);
}

}  // namespace

Posting* RingFacts::holder_of(std::uint64_t descriptor) {
  const auto found = std::ranges::upper_bound(postings, descriptor, {}, &Posting::end);
  return found == postings.end() || found->first > descriptor ? nullptr : &*found;
}

const Posting* RingFacts::next_owed() const {
  const auto found = std::ranges::find_if(
      postings, [](const Posting& it) { return it.signalled() && !it.completed; });
  return found == postings.end() ? nullptr : &*found;
}

const EndpointFacts* Facts::endpoint(const Event& event) const {
  return entry_or_null(endpoints, event.object);
}

const EndpointFacts* Facts::poster(const Event& event) const {
  const EndpointFacts* found = endpoint(event);
  return found != nullptr && found->call ? found : nullptr;
}

const RingFacts* Facts::ring(const Event& event) const {
  const auto* found = entry_or_null(rings_, event.object);
  return found == nullptr ? nullptr : *found;
}

ObjectId Facts::queue_id(const Event& event) const {
  const Object* object = state_.find(event.object);
  return object != nullptr && object->type == ObjectType::ring ? object->parent : event.object;
}

const QueueFacts* Facts::queue(const Event& event) const {
  return entry_or_null(queues, queue_id(event));
}
const AddressFacts* Facts::address(const Event& event) const {
  return entry_or_null(addresses, event.object);
}
EndpointFacts* Facts::endpoint_at(const Event& event) {
  return entry_or_null(endpoints, event.object);
}
QueueFacts* Facts::queue_at(const Event& event) { return entry_or_null(queues, queue_id(event)); }
RingFacts* Facts::ring_at(const Event& event) { return const_cast<RingFacts*>(ring(event)); }

Facts::Facts(const Court& court) : Subscriber(court) {
  follow_objects();
  follow_posts();
  follow_queues();
  follow_memory();
}

void Facts::follow_objects() {
  on(machine_becomes(machine_state::healed), [this](const Event&) { healed_ = true; });
  on(machine_becomes(machine_state::disturbed), [this](const Event&) { healed_ = false; });
  on(machine_becomes(machine_state::idle), &Facts::note_idle);
  on(own(Action::created), &Facts::note_creation);
  on(own(Action::created).about(ObjectType::ring), &Facts::note_ring);
  on(own(Action::changed), &Facts::note_settings);
  on(own(Action::changed).named(names::closed), &Facts::endpoint_at, &Facts::forget);
  on(own(Action::destroyed), &Facts::endpoint_at, &Facts::forget);
  on(own(Action::destroyed), &Facts::note_end);
  on(own({Action::called, Action::returned}), [this](const Event&) { removing = 0; });
  on(own(Action::called).named(names::av_remove),
     [this](const Event& event) { removing = event.as<RemoveCall>().fi_addr; });
}

void Facts::follow_posts() {
  for (std::uint8_t verb = 0; const std::string_view name : verb_names)
    on(own(Action::called).named(name),
       [this, it = Verb{verb++}](const Event& event) { begin_post(event, it); });
  on(own(Action::returned), &Facts::endpoint_at, &Facts::end_post);
  on(own(Action::sent).named(names::descriptor), &Facts::note_descriptor);
  on(own(Action::produced), [this](const Event& event) {
    if (RingFacts* ring = ring_at(event)) ring->posted += ring->step(event);
  });
  on(own(Action::published).named(names::posted_index), [this](const Event& event) {
    if (RingFacts* ring = ring_at(event)) ring->announced = ring->posted;
  });
  on(own(Action::delivered).named(names::descriptor), &Facts::ring_at, &Facts::note_fetch);
  on(own(Action::consumed), &Facts::ring_at, &Facts::note_reclaim);
  on(own(Action::delivered), &Facts::note_frame);
  on(own({Action::sent, Action::dropped}), [this](const Event& event) {
    if (event.layout == frame::layout) transmitted = nullptr;
  });
}

void Facts::follow_queues() {
  on(own(Action::sent).named(names::cqe), &Facts::note_entry);
  on(own(Action::delivered).named(names::cqe), [this](const Event& event) {
    if (QueueFacts* queue = queue_at(event)) ++queue->read;
  });
  on(completion_delivered, &Facts::note_completion);
  for (const std::string_view read : {names::cq_read, names::cq_readfrom, names::cq_readerr})
    on(own(Action::called).named(read), &Facts::queue_at, &Facts::begin_read);
  on(own(Action::returned), &Facts::queue_at, &Facts::end_read);
}

void Facts::follow_memory() {
  on(own(Action::mapped), &Facts::note_mapping);
  on(own(Action::unmapped), &Facts::note_unmapping);
  // A caller's buffers belong to other transports.
  on({Action::written, Action::landed}, &Facts::disturb_claims);
  on(own(Action::called), [this](const Event&) { reached_revoked = false; });
  on(Interest(Kind::memory).named(caller_copy::revoked),
     [this](const Event&) { reached_revoked = true; });
  on({Action::dma_read, Action::dma_write}, [this](const Event& event) {
    const ObjectId via = event.as<DmaAccess>().via;
    if (via != ObjectId::none && state_.is_dead(via)) reached_revoked = true;
  });
}

void Facts::note_idle(const Event& /*event*/) {
  for (auto& [id, endpoint] : endpoints) {
    if (state_.is_halted(id)) continue;
    // Until the machine heals, the NIC may be paused.
    endpoint.wq.settled = healed_ ? endpoint.wq.announced : endpoint.wq.fetched;
    endpoint.rq.settled = endpoint.rq.fetched;
  }
}

void Facts::note_creation(const Event& event) {
  const auto made = event.as<Creation>();
  if (made.type == ObjectType::endpoint)
    endpoints.try_emplace(event.object, EndpointFacts{event.object, made.parent});
  if (event.layout == frame::layout)
    addresses[event.object] = {made.parent, event.actor, Frame::of(event.bytes).destination};
}

void Facts::note_ring(const Event& event) {
  const auto made = event.as<RingCreation>();
  // A crafted capture must not make the arithmetic on credits overflow.
  const auto size = std::clamp<std::uint64_t>(made.slots, 1, max_cq_size + 1);
  const std::uint64_t start = made.start & UINT32_MAX;
  if (EndpointFacts* endpoint = entry_or_null(endpoints, made.parent)) {
    RingFacts& ring = event.name == names::wq ? endpoint->wq : endpoint->rq;
    ring.id = event.object;
    ring.endpoint = endpoint;
    ring.size = size;
    ring.posted = ring.announced = ring.fetched = ring.reclaimed = ring.settled = start;
    rings_[event.object] = &ring;
  } else if (const Object* queue = state_.find(made.parent)) {
    queues[queue->id] = {.id = queue->id,
                         .owner = queue->creator,
                         .provider = queue->parent,
                         .size = size,
                         .written = start,
                         .read = start};
  }
}

void Facts::note_settings(const Event& event) {
  EndpointFacts* endpoint = endpoint_at(event);
  if (endpoint == nullptr || event.layout != settings::layout ||
      event.bytes.size() != settings::size)
    return;
  read_settings(event.bytes, *endpoint);
  endpoint->enabled = event.name == names::enabled;
}

void Facts::note_end(const Event& event) {
  addresses.erase(event.object);
  if (queues.erase(event.object) != 0) reading = nullptr;
}

void Facts::note_frame(const Event& event) {
  if (event.layout != frame::layout) return;
  const Frame parts = Frame::of(event.bytes);
  arrival_ = {parts.source.address, parts.payload.size(), crc32(parts.payload),
              parts.ip_checksum_ok && parts.udp_checksum_ok, parts.lengths_agree};
}

void Facts::note_unmapping(const Event& event) {
  if (const auto* mapping = state_.find<MappingState>(event.object))
    registrations_.erase({mapping->block, mapping->address});
}

void Facts::note_mapping(const Event& event) {
  const auto made = event.as<MappingCreation>();
  const Extent extent{made.address, made.size, 0, made.block};
  if (event.name == names::registration)
    registrations_[{extent.block, extent.address}] = extent.size;
  EndpointFacts* endpoint = entry_or_null(endpoints, made.parent);
  if (endpoint != nullptr && event.name == names::copy_slots) endpoint->copy_slots = extent;
  if (endpoint != nullptr && event.name == names::header_slots) endpoint->header_slots = extent;
}

void Facts::disturb_claims(const Event& event) const {
  const auto access = event.as<MemoryAccess>();
  for (const auto& [block, claim] : claims_on(event.object)) {
    const bool its_own = event.action == Action::landed && event.actor == claim.posting->nic &&
                         !sends(claim.posting->verb);
    if (!its_own && claim.extent.overlaps(access.offset, access.size))
      claim.posting->disturbed = true;
  }
}

bool Facts::is_registered(const Extent& extent, std::uint64_t from) const {
  const auto after = registrations_.upper_bound({extent.block, extent.address + from});
  if (after == registrations_.begin()) return false;
  const auto& [start, size] = *std::prev(after);
  return start.first == extent.block && extent.address + extent.size <= start.second + size;
}

void Facts::begin_post(const Event& event, Verb verb) {
  EndpointFacts* found = endpoint_at(event);
  if (found == nullptr) return;
  EndpointFacts& endpoint = *found;
  Posting posting{.call = event,
                  .caller = event.actor,
                  .nic = endpoint.nic,
                  .verb = verb,
                  .arguments = event.as<PostCall>(),
                  .first = endpoint.ring_for(verb).posted};
  for (ByteView rest = event.bytes; rest.size() >= iov::size; rest = rest.subspan(iov::size)) {
    const std::uint64_t unused =
        posting.buffers.empty() && endpoint.prefix != 0 ? prefix_padding : 0;
    const Extent& extent = posting.buffers.emplace_back(
        Extent{iov::base.get(rest), iov::length.get(rest), iov::offset.get(rest),
               ObjectId{iov::block.get32(rest)}});
    if (extent.size > unused && !is_registered(extent, unused)) posting.registered = false;
  }
  const std::uint64_t handle = posting.arguments.fi_addr;
  if (const AddressFacts* entry =
          handle > UINT32_MAX ? nullptr : entry_or_null(addresses, static_cast<ObjectId>(handle))) {
    // Only the handles of its own device mean anything to an endpoint.
    if (entry->provider == endpoint.provider) posting.destination = entry->station;
  }
  endpoint.call = std::move(posting);
}

void Facts::end_post(const Event& /*event*/, EndpointFacts& endpoint) {
  if (!endpoint.call) return;
  Posting posting = *std::move(endpoint.call);
  endpoint.call.reset();
  if (posting.descriptors.empty()) return;
  const std::uint64_t start = wq::address.get(posting.descriptors[0]);
  const bool copied = sends(posting.verb) && posting.descriptors.size() == 1 &&
                      start - endpoint.copy_slots.address < endpoint.copy_slots.size;
  Posting& kept = endpoint.ring_for(posting.verb).postings.emplace_back(std::move(posting));
  if (copied) return;
  for (const Extent& extent : kept.buffers) {
    // Programs do post one buffer for several receives. That is allowed, but leaves its bytes open.
    for (const auto& [block, claim] : claims_on(extent.block))
      if (claim.extent.overlaps(extent.offset, extent.size) &&
          !(sends(kept.verb) && sends(claim.posting->verb)))
        kept.disturbed = claim.posting->disturbed = true;
    claims_.emplace(extent.block, Claim{extent, &kept});
  }
}

void Facts::note_descriptor(const Event& event) {
  const RingFacts* ring = ring_at(event);
  if (ring != nullptr && ring->endpoint->call && event.bytes.size() == descriptor_size)
    copy_bytes(event.bytes, ring->endpoint->call->descriptors.emplace_back());
}

void Facts::note_fetch(const Event& event, RingFacts& ring) {
  if (event.bytes.size() != descriptor_size) return;
  Posting* posting = ring.holder_of(ring.fetched++);
  if (posting == nullptr || posting->end() != ring.fetched) return;
  if (!sends(posting->verb)) posting->arrival = arrival_;
  transmitted = sends(posting->verb) ? posting : nullptr;
  sender = ring.endpoint;
}

void Facts::note_reclaim(const Event& event, RingFacts& ring) {
  ring.reclaimed += ring.step(event);
  if (ring.endpoint->call) ring.endpoint->reclaimed_in_call = true;
  while (!ring.postings.empty() && ring.postings.front().first < ring.reclaimed) release(ring);
}

void Facts::note_entry(const Event& event) {
  QueueFacts* queue = queue_at(event);
  if (queue == nullptr) return;
  if (++queue->written - queue->read >= queue->size) queue->overflowed = true;
  queue->nic = event.actor;
}

void Facts::note_completion(const Event& event) {
  const auto done = event.as<CompletionEvent>();
  const bool sent = (done.flags & fi::send) != 0;
  EndpointFacts* endpoint = endpoint_at(event);
  if (endpoint != nullptr) {
    RingFacts& ring = sent ? endpoint->wq : endpoint->rq;
    const Posting* owed = ring.next_owed();
    if (Posting* posting = owed == nullptr ? nullptr : ring.holder_of(owed->first))
      posting->completed = true;
  }
  QueueFacts* queue = endpoint != nullptr ? reading : queue_at(event);
  if (queue == nullptr) return;
  queue->latched |= done.error != 0;
  if (done.error == 0) ++queue->success_count;
  if (sent) ++queue->send_count;
}

void Facts::begin_read(const Event& event, QueueFacts& queue) {
  reading = &queue;
  queue.with_sources = event.name == names::cq_readfrom;
  queue.success_count = queue.send_count = 0;
}

void Facts::end_read(const Event& event, QueueFacts& queue) {
  reading = nullptr;
  if (event.name == names::cq_readerr) queue.latched = false;
}

void Facts::release(RingFacts& ring) {
  const Posting* posting = &ring.postings.front();
  for (const Extent& extent : posting->buffers)
    for (auto [claim, end] = claims_.equal_range(extent.block); claim != end;)
      claim = claim->second.posting == posting ? claims_.erase(claim) : std::next(claim);
  if (transmitted == posting) transmitted = nullptr;
  ring.postings.pop_front();
}

void Facts::forget(const Event& event, EndpointFacts& endpoint) {
  for (RingFacts* ring : {&endpoint.wq, &endpoint.rq})
    while (!ring->postings.empty()) release(*ring);
  std::erase_if(rings_, [&](const auto& it) { return it.second->endpoint == &endpoint; });
  endpoints.erase(event.object);
}

}  // namespace fabscope::usnic
