#include "core/transports/usnic/rules/facts.h"

#include <algorithm>

#include "core/base/bytes.h"
#include "core/trace/tracer.h"
#include "core/trace/vocabulary.h"
#include "core/transports/usnic/rules/rules.h"

namespace fabscope::usnic {
namespace {

template <class Facts>
Facts* facts_of(std::map<ObjectId, Facts>& known, ObjectId id) {
  const auto found = known.find(id);
  return found == known.end() ? nullptr : &found->second;
}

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

auto rule_groups() {
  return std::array{post_rules(),       ring_rules(),  buffer_rules(), wire_rules(),
                    completion_rules(), queue_rules(), address_rules()};
}

class EndpointRules final : public Judge {
 public:
  explicit EndpointRules(const Court& court)
      : Judge(court, OldInterest{.of_any = {Kind::state, Kind::memory, Kind::mapping},
                                 .transport = transport_name,
                                 .of_own = {Kind::object, Kind::call, Kind::return_, Kind::message,
                                            Kind::ring}}) {}

  void judge(const Event& event) override {
    if (reaches_revoked_memory(event)) facts_.reached_revoked = true;
    // A caller's buffers, and the machine, belong to others.
    const bool concerned = event.transport == transport_name ||
                           (event.kind() == Kind::memory && !facts_.endpoints.empty()) ||
                           (event.kind() == Kind::state && event.transport == core_transport);
    if (!concerned) return;
    const Hearing hearing{facts_.locate(event, state_), *this, state_, facts_, event};
    static const auto groups = rule_groups();
    for (const RuleGroup& group : groups) group.hear(hearing);
    facts_.apply(event, hearing, state_);
  }

 private:
  [[nodiscard]] bool reaches_revoked_memory(const Event& event) const {
    if (event.kind() == Kind::memory) return event.name == caller_copy::revoked;
    return (event.action == Action::dma_read || event.action == Action::dma_write) &&
           event.shape.size() > relayed_dma::via &&
           state_.is_dead(event.object_at(relayed_dma::via));
  }

  Facts facts_;
};

}  // namespace

RuleSet endpoint_rules() {
  RuleSet set{{}, make_judge<EndpointRules>, transport_name};
  for (const RuleGroup& group : rule_groups())
    std::ranges::copy(group.rules, std::back_inserter(set.rules));
  return set;
}

Posting* RingFacts::holder_of(std::uint64_t descriptor) {
  const auto found = std::ranges::upper_bound(postings, descriptor, {}, &Posting::end);
  return found == postings.end() || found->first > descriptor ? nullptr : &*found;
}

const Posting* RingFacts::next_owed() const {
  const auto found = std::ranges::find_if(
      postings, [](const Posting& it) { return it.signalled() && !it.completed; });
  return found == postings.end() ? nullptr : &*found;
}

Facts::Scene Facts::locate(const Event& event, const State& state) {
  const Object* object = state.find(event.object);
  if (object == nullptr) return {};
  const bool is_ring = object->type == ObjectType::ring;
  const ObjectId id = is_ring ? object->parent : object->id;
  Scene scene{.endpoint = facts_of(endpoints, id), .queue = facts_of(queues, id)};
  if (is_ring && scene.endpoint != nullptr)
    scene.ring = object->id == scene.endpoint->wq.id ? &scene.endpoint->wq : &scene.endpoint->rq;
  return scene;
}

void Facts::apply(const Event& event, const Scene& scene, const State& state) {
  if (event.action == Action::called) reached_revoked = false;
  if (scene.ring != nullptr)
    apply_to_ring(event, *scene.endpoint, *scene.ring);
  else if (scene.endpoint != nullptr)
    apply_to_endpoint(event, *scene.endpoint);
  else if (scene.queue != nullptr)
    apply_to_queue(event, *scene.queue);
  else
    apply_elsewhere(event, state);
}

void Facts::apply_elsewhere(const Event& event, const State& state) {
  switch (event.action) {
    case Action::created: note_creation(event, state); break;
    case Action::destroyed: addresses.erase(event.object); break;
    case Action::called:
    case Action::returned:
      removing =
          event.action == Action::called && event.name == names::av_remove ? event.values[0] : 0;
      break;
    case Action::changed: note_machine_state(event, state); break;
    case Action::mapped: note_mapping(event); break;
    case Action::unmapped:
      if (const auto* mapping = state.find<MappingState>(event.object))
        registrations_.erase({mapping->block, mapping->address});
      break;
    case Action::written:
    case Action::landed: disturb_claims(event); break;
    case Action::sent:
    case Action::dropped: transmitted = nullptr; break;
    case Action::delivered:
      if (event.layout == frame::layout) {
        const Frame parts = Frame::of(event.bytes);
        arrival_ = {parts.source.address, parts.payload.size(), crc32(parts.payload),
                    parts.ip_checksum_ok && parts.udp_checksum_ok, parts.lengths_agree};
      }
      break;
    default: break;
  }
}

void Facts::note_machine_state(const Event& event, const State& state) {
  if (event.name == machine_state::healed) healed_ = true;
  if (event.name == machine_state::disturbed) healed_ = false;
  if (event.name != machine_state::idle) return;
  for (auto& [id, endpoint] : endpoints) {
    if (state.is_halted(id)) continue;
    // Until the machine heals, the NIC may be paused.
    endpoint.wq.settled = healed_ ? endpoint.wq.announced : endpoint.wq.fetched;
    endpoint.rq.settled = endpoint.rq.fetched;
  }
}

void Facts::note_creation(const Event& event, const State& state) {
  const ObjectId parent = event.object_at(creation::parent);
  const std::uint64_t type = event.values[creation::type];
  if (type == raw(ObjectType::endpoint))
    endpoints.try_emplace(event.object, EndpointFacts{event.object, parent});
  if (event.layout == frame::layout)
    addresses[event.object] = {parent, event.actor, Frame::of(event.bytes).destination};
  if (type != raw(ObjectType::ring)) return;
  // A crafted capture must not make the arithmetic on credits overflow.
  const auto size =
      std::clamp<std::uint64_t>(event.values[ring_creation::slots], 1, max_cq_size + 1);
  if (EndpointFacts* endpoint = facts_of(endpoints, parent)) {
    RingFacts& ring = event.name == names::wq ? endpoint->wq : endpoint->rq;
    ring.id = event.object;
    ring.size = size;
  } else if (const Object* queue = state.find(parent)) {
    queues[parent] = {
        .id = parent, .owner = queue->creator, .provider = queue->parent, .size = size};
  }
}

void Facts::note_mapping(const Event& event) {
  const Extent extent{event.values[mapping_creation::address], event.values[mapping_creation::size],
                      0, event.object_at(mapping_creation::block)};
  if (event.name == names::registration)
    registrations_[{extent.block, extent.address}] = extent.size;
  EndpointFacts* endpoint = facts_of(endpoints, event.object_at(creation::parent));
  if (endpoint != nullptr && event.name == names::copy_slots) endpoint->copy_slots = extent;
  if (endpoint != nullptr && event.name == names::header_slots) endpoint->header_slots = extent;
}

void Facts::disturb_claims(const Event& event) {
  const auto [first, end] = claims_.equal_range(event.object);
  for (const auto& [block, claim] : std::ranges::subrange(first, end)) {
    const bool its_own = event.action == Action::landed && event.actor == claim.posting->nic &&
                         !sends(claim.posting->verb);
    if (!its_own && claim.extent.overlaps(event.values[memory_access::offset],
                                          event.values[memory_access::size]))
      claim.posting->disturbed = true;
  }
}

void Facts::apply_to_endpoint(const Event& event, EndpointFacts& endpoint) {
  const auto* verb = std::ranges::find(verb_names, event.name);
  if (event.action == Action::called && verb != verb_names.end()) {
    begin_post(event, endpoint, static_cast<Verb>(verb - verb_names.begin()));
  } else if (event.action == Action::returned && endpoint.call) {
    Posting posting = *std::move(endpoint.call);
    endpoint.call.reset();
    if (!posting.descriptors.empty()) accept_post(endpoint, std::move(posting));
  } else if (event.action == Action::delivered && event.name == names::completion) {
    const bool sent = (event.values[completion_event::flags] & fi::send) != 0;
    RingFacts& ring = sent ? endpoint.wq : endpoint.rq;
    const Posting* owed = ring.next_owed();
    if (Posting* posting = owed == nullptr ? nullptr : ring.holder_of(owed->first))
      posting->completed = true;
    if (reading != nullptr) apply_to_queue(event, *reading);
  } else if (event.layout == settings::layout && event.bytes.size() == settings::size) {
    read_settings(event.bytes, endpoint);
    endpoint.enabled = event.name == names::enabled;
  } else if (event.action == Action::destroyed ||
             (event.action == Action::changed && event.name == names::closed)) {
    forget(endpoint);
  }
}

bool Facts::is_registered(const Extent& extent, std::uint64_t from) const {
  const auto after = registrations_.upper_bound({extent.block, extent.address + from});
  if (after == registrations_.begin()) return false;
  const auto& [start, size] = *std::prev(after);
  return start.first == extent.block && extent.address + extent.size <= start.second + size;
}

void Facts::begin_post(const Event& event, EndpointFacts& endpoint, Verb verb) {
  Posting posting{.call = Evidence::of(event),
                  .caller = event.actor,
                  .nic = endpoint.nic,
                  .verb = verb,
                  .values = event.values,
                  .first = endpoint.ring_for(verb).posted};
  for (ByteView rest = event.bytes; rest.size() >= iov::size; rest = rest.subspan(iov::size)) {
    const std::uint64_t unused =
        posting.buffers.empty() && endpoint.prefix != 0 ? prefix_padding : 0;
    const Extent& extent = posting.buffers.emplace_back(
        Extent{iov::base.get(rest), iov::length.get(rest), iov::offset.get(rest),
               ObjectId{iov::block.get32(rest)}});
    if (extent.size > unused && !is_registered(extent, unused)) posting.registered = false;
  }
  const std::uint64_t handle = event.values[post_call::fi_addr];
  if (const AddressFacts* entry =
          handle > UINT32_MAX ? nullptr : facts_of(addresses, static_cast<ObjectId>(handle))) {
    // Only the handles of its own device mean anything to an endpoint.
    if (entry->provider == endpoint.provider) posting.destination = entry->station;
  }
  endpoint.call = std::move(posting);
}

void Facts::accept_post(EndpointFacts& endpoint, Posting posting) {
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

void Facts::apply_to_ring(const Event& event, EndpointFacts& endpoint, RingFacts& ring) {
  const bool is_descriptor =
      event.name == names::descriptor && event.bytes.size() == descriptor_size;
  if (event.action == Action::sent && is_descriptor && endpoint.call) {
    copy_bytes(event.bytes, endpoint.call->descriptors.emplace_back());
  } else if (event.action == Action::delivered && is_descriptor) {
    Posting* posting = ring.holder_of(ring.fetched++);
    if (posting == nullptr || posting->end() != ring.fetched) return;
    if (!sends(posting->verb)) posting->arrival = arrival_;
    transmitted = sends(posting->verb) ? posting : nullptr;
    sender = &endpoint;
  } else if (event.action == Action::produced) {
    ring.posted += ring.step(event);
  } else if (event.action == Action::published && event.name == names::posted_index) {
    ring.announced = ring.posted;
  } else if (event.action == Action::consumed) {
    ring.reclaimed += ring.step(event);
    if (endpoint.call) endpoint.reclaimed_in_call = true;
    while (!ring.postings.empty() && ring.postings.front().first < ring.reclaimed) release(ring);
  }
}

void Facts::apply_to_queue(const Event& event, QueueFacts& queue) {
  if (event.action == Action::sent && event.name == names::cqe) {
    if (++queue.written - queue.read >= queue.size) queue.overflowed = true;
    queue.nic = event.actor;
  } else if (event.action == Action::delivered && event.name == names::cqe) {
    ++queue.read;
  } else if (event.action == Action::delivered && event.name == names::completion) {
    const bool failed = event.values[completion_event::error] != 0;
    queue.latched = queue.latched || failed;
    if (!failed) ++queue.success_count;
    if ((event.values[completion_event::flags] & fi::send) != 0) ++queue.send_count;
  } else if (event.action == Action::called && event.name.starts_with(names::cq_read)) {
    reading = &queue;
    queue.with_sources = event.name == names::cq_readfrom;
    queue.success_count = queue.send_count = 0;
  } else if (event.action == Action::returned) {
    reading = nullptr;
    if (event.name == names::cq_readerr) queue.latched = false;
  } else if (event.action == Action::destroyed && event.object == queue.id) {
    reading = nullptr;
    queues.erase(event.object);
  }
}

void Facts::release(RingFacts& ring) {
  const Posting* posting = &ring.postings.front();
  for (const Extent& extent : posting->buffers)
    for (auto [claim, end] = claims_.equal_range(extent.block); claim != end;)
      claim = claim->second.posting == posting ? claims_.erase(claim) : std::next(claim);
  if (transmitted == posting) transmitted = nullptr;
  ring.postings.pop_front();
}

void Facts::forget(EndpointFacts& endpoint) {
  for (RingFacts* ring : {&endpoint.wq, &endpoint.rq})
    while (!ring->postings.empty()) release(*ring);
  endpoints.erase(ObjectId(endpoint.id));
}

}  // namespace fabscope::usnic
