// Both ends of each byte ring, seen together.

#include <algorithm>
#include <bit>

#include "core/transports/scif/rules/facts.h"
#include "core/transports/scif/rules/rules.h"

namespace fabscope::scif {
namespace {

constexpr Rule ring_range{
    "scif.ring-range", Severity::error, "A ring's size or one of its indices is impossible",
    "A size must be a power of two, and every index below it. Upstream takes the peer's indices on "
    "trust, and would copy outside the ring; the reference ignores such an index."};
constexpr Rule ring_order{
    "scif.ring-order", Severity::error, "A ring's six pointers are out of order",
    "Going round the ring, the producer's copy of the read index, the published read index, the "
    "consumer's own, its copy of the write index, the published write index and the producer's own "
    "lie in that order, within one lap. Otherwise stale bytes are read, or unread ones "
    "overwritten.",
    Premise::honest_peers};
constexpr Rule ring_publication{
    "scif.ring-publication", Severity::error, "An index is published too early, or by a stranger",
    "Only the other end of a queue pair writes its indices. Data must be in place before the write "
    "index covers it, and that index before the doorbell rings. Look for a missing barrier.",
    Premise::honest_peers};
constexpr Rule remote_read{"scif.remote-read", Severity::error,
                           "A queue pair is read across PCIe after its set-up",
                           "Each index lives with the side that reads it, because a read across "
                           "PCIe stalls the processor for microseconds.",
                           Premise::honest_peers};
constexpr Rule stream_differs{"scif.stream-differs", Severity::error,
                              "The bytes read from a ring are not those written",
                              "Bytes must come out in order and once, and on a node ring in whole "
                              "messages of 44. Look at the copy that wraps at the ring's end.",
                              Premise::honest_peers};
constexpr Rule unchecked_qp{
    "scif.unchecked-qp", Severity::error, "A queue pair is used before its magic was read",
    "The magic is the only sign that the address which the peer sent is a queue pair at all."};
constexpr Rule lost_wakeup{
    "scif.lost-wakeup", Severity::error, "A caller sleeps although what it waits for is there",
    "Nothing is left to run, yet a blocked send has room, a blocked recv has its data or a full "
    "ring, or the connection has ended. A CLIENT_SENT or CLIENT_RCVD was lost or woke the wrong "
    "endpoint, or the driver waits for too much.",
    Premise::honest_peers};

class RingRules final : public Judge {
 public:
  explicit RingRules(const Court& court) : Judge(court) {
    on(own(Action::created).about(ObjectType::queue_pair), &RingRules::add_pair);
    on(own(Action::created).about(ObjectType::ring), &RingRules::check_size);
    on(own(Action::destroyed), &RingRules::pair_at, &RingRules::forget_pair);
    on(own(Action::changed).named(names::ready), &RingRules::pair_at, &RingRules::pair_up);
    on(own(Kind::ring), &RingRules::move_pointer);
    on(own(Action::landed), &RingRules::note_landing);
    on(own(Action::dma_read), &RingRules::check_read);
    on(own(Action::delivered).named(names::doorbell), &RingRules::pair_at,
       &RingRules::check_doorbell);
    on(own(Kind::message).named(names::data), &RingRules::count_moved);
    on(own(Action::sent).named(names::data), &RingRules::pair_at, &RingRules::note_written);
    on(own(Action::delivered).named(names::data), &RingRules::pair_at, &RingRules::check_bytes);
    on(node_message_sent, &RingRules::pair_of_link, &RingRules::note_written);
    on(node_message_delivered, &RingRules::pair_of_link, &RingRules::check_bytes);
    on(own(Kind::call), &RingRules::note_call);
    on(own(Action::waiting), &RingRules::note_wait);
    on(own(Action::resumed), [this](const Event& event) { callers_[event.thread].wait.reset(); });
    on(machine_becomes(machine_state::idle), &Facts::all_awake, &RingRules::check_sleepers);
  }

 private:
  /// In their order round a ring. The middle three are of the inbound ring.
  enum Pointer : std::uint8_t {
    cached_read,
    published_read,
    read,
    cached_write,
    published_write,
    write
  };
  static constexpr std::array pointer_names{names::cached_read,  names::local_read,  names::read,
                                            names::cached_write, names::local_write, names::write};

  struct Pair {
    ObjectId parent = ObjectId::none;
    ObjectId peer = ObjectId::none;
    bool ready = false;
    bool magic_read = false;
    bool broken = false;  ///< One finding on a pair's pointers is enough.
    bool garbled = false;
    std::array<std::uint64_t, 6> totals{};  ///< The bytes that each pointer has passed.
    std::optional<std::uint64_t> first_start;
    std::uint64_t landed = 0;
    std::uint64_t publications = 0;
    std::uint64_t doorbells = 0;
    Bytes unread;
  };
  struct Caller {
    std::uint64_t remaining = 0;
    ObjectId waits_on = ObjectId::none;
    std::optional<bool> wait;  ///< True for data, false for space.
  };

  void note_call(const Event& event) {
    callers_[event.thread] = {event.by_name<StreamArguments>().size};
  }

  void note_wait(const Event& event) {
    Caller& caller = callers_[event.thread];
    caller.waits_on = event.object;
    caller.wait = event.name == names::data || event.name == names::space
                      ? std::optional(event.name == names::data)
                      : std::nullopt;
  }

  void count_moved(const Event& event) {
    if (Caller* caller = entry_or_null(callers_, event.thread))
      caller->remaining -= event.bytes.size();
  }

  void check_sleepers(const Event& event, const Facts& facts) {
    for (auto& [thread, caller] : callers_) {
      const Pair* pair = pair_under(caller.waits_on);
      const Facts::Endpoint* endpoint = entry_or_null(facts.endpoints, caller.waits_on);
      if (!caller.wait || pair == nullptr || endpoint == nullptr || state_.is_halted(thread))
        continue;
      const std::uint64_t capacity = endpoint_qp_size - 1;
      const std::uint64_t there =
          *caller.wait ? pair->totals[published_write] - pair->totals[read]
                       : capacity - (pair->totals[write] - pair->totals[published_read]);
      const std::uint64_t enough = *caller.wait ? std::min(caller.remaining, capacity) : 1;
      if (endpoint->state == EndpointState::connected && there < enough) continue;
      report(lost_wakeup, {event.seq, caller.waits_on}, endpoint->driver,
             "{} sleeps on {}, which is {} and has {} bytes for it", state_.name(thread),
             state_.name(caller.waits_on), endpoint_state_names[raw(endpoint->state)], there);
      caller.wait.reset();
    }
  }

  [[nodiscard]] ObjectId parent_of(ObjectId id) const {
    const Object* object = state_.find(id);
    return object == nullptr ? ObjectId::none : object->parent;
  }
  Pair* pair_under(ObjectId parent) {
    const ObjectId* pair = entry_or_null(pair_of_, parent);
    return pair == nullptr ? nullptr : entry_or_null(pairs_, *pair);
  }

  Pair* pair_at(const Event& event) { return entry_or_null(pairs_, event.object); }
  Pair* pair_of_link(const Event& event) { return pair_under(event.object); }

  void add_pair(const Event& event) {
    const ObjectId parent = event.as<Creation>().parent;
    pairs_[event.object] = {parent};
    pair_of_[parent] = event.object;
  }

  void forget_pair(const Event& event, const Pair& pair) {
    pair_of_.erase(pair.parent);
    pairs_.erase(event.object);
  }

  void check_size(const Event& event) {
    const auto ring = event.as<RingCreation>();
    Pair* pair = entry_or_null(pairs_, ring.parent);
    if (pair == nullptr) return;
    if (!std::has_single_bit(*ring.slots))
      report(ring_range, event, "a ring has {} bytes", *ring.slots);
    if (event.name != names::inbound) return;
    if (!pair->first_start) pair->first_start = ring.start;
    for (const Pointer pointer : {read, cached_write, published_write})
      pair->totals[pointer] = (ring.start - *pair->first_start) & (ring.slots - 1);
  }

  void pair_up(const Event& event, Pair& pair) {
    pair.ready = true;
    pair.peer = event.as<StateChange>().peer;
    Pair* other = entry_or_null(pairs_, pair.peer);
    if (other == nullptr) return;
    if (!other->ready) other->peer = event.object;
    if (!other->magic_read)
      report(unchecked_qp, event, "{} is joined without a look at its magic",
             state_.path(pair.peer));
  }

  void move_pointer(const Event& event) {
    const ObjectId id = parent_of(event.object);
    Pair* pair = entry_or_null(pairs_, id);
    const auto* ring = state_.find<RingState>(event.object);
    const auto* name = std::ranges::find(pointer_names, event.name);
    if (pair == nullptr || ring == nullptr || name == pointer_names.end()) return;
    const auto pointer = static_cast<Pointer>(name - pointer_names.begin());
    const std::uint64_t to = event.as<RingMove>().to;
    if (to >= ring->slots) {
      // A ring that is set up shows, as its own news, what its peer wrote earlier.
      const bool is_lie = event.action == Action::published && court_.liar != ObjectId::none;
      report(ring_range, event, is_lie ? court_.liar : event.actor,
             "{} of {} becomes {}, in a ring of {} bytes", event.name, state_.path(id), to,
             ring->slots);
      pair->broken = true;
    }
    if (pointer == write && !pair->ready)
      report(unchecked_qp, event, "{} is written before its set-up", state_.path(id));
    pair->totals[pointer] += ring->distance(event.as<RingMove>().from, to);
    if (pointer == published_write) ++pair->publications;
    const Pair* other = entry_or_null(pairs_, pair->peer);
    if (pair->broken || other == nullptr || other->broken) return;
    const bool inbound = pointer >= read && pointer <= published_write;
    pair->broken =
        !in_order(event, inbound ? *other : *pair, inbound ? *pair : *other, ring->slots);
    if (!pair->broken && event.action == Action::published && pair->ready)
      check_publisher(event, *pair, pointer);
  }

  bool in_order(const Event& event, const Pair& producer, const Pair& consumer,
                std::uint64_t size) {
    std::array<std::uint64_t, 6> totals = producer.totals;
    for (const Pointer pointer : {read, cached_write, published_write})
      totals[pointer] = consumer.totals[pointer];
    if (std::ranges::is_sorted(totals) && totals[write] - totals[cached_read] < size) return true;
    std::string all;
    for (std::size_t index = 0; index < totals.size(); ++index)
      all += fmt::format(" {}={}", pointer_names[index], totals[index]);
    report(ring_order, event, "after {} moves, the bytes passed are{}", event.name, all);
    return false;
  }

  void check_publisher(const Event& event, const Pair& pair, Pointer pointer) {
    const Object* other = state_.find(pair.peer);
    if (other != nullptr && other->creator != event.actor)
      report(ring_publication, event, "{} writes {}, which only {} may", state_.name(event.actor),
             event.name, state_.name(other->creator));
    if (pointer != published_write) return;
    if (pair.totals[pointer] > pair.landed)
      report(ring_publication, event, "{} covers {} bytes, but {} have landed", event.name,
             pair.totals[pointer], pair.landed);
    else if (!facts_.endpoints.contains(pair.parent) && pair.totals[pointer] % message_size != 0)
      report(stream_differs, event, "a part of a node message is committed");
  }

  void note_landing(const Event& event) {
    const Object* memory = state_.find(event.object);
    Pair* pair = memory == nullptr ? nullptr : entry_or_null(pairs_, memory->parent);
    if (pair == nullptr) return;
    const auto access = event.as<MemoryAccess>();
    if (memory->name == names::ring) pair->landed += access.size;
    // A blast stands in for a write index.
    if (memory->name == names::qp && access.offset == qp::blast.offset) ++pair->publications;
  }

  void check_read(const Event& event) {
    const Object* memory = state_.find(event.object);
    Pair* pair = memory == nullptr ? nullptr : entry_or_null(pairs_, memory->parent);
    if (pair == nullptr) return;
    const std::uint64_t size = event.as<DmaAccess>().size;
    const auto* mapping = memory->as<MappingState>();
    const std::uint64_t offset =
        mapping == nullptr ? 0 : event.as<DmaAccess>().address - mapping->address;
    pair->magic_read |= memory->name == names::qp && offset <= qp::magic.offset &&
                        offset + size >= qp::magic.offset + qp::magic.size;
    if (const Pair* reader = entry_or_null(pairs_, pair->peer);
        reader != nullptr && reader->ready && state_.find(pair->peer) != nullptr &&
        state_.find(pair->peer)->creator == event.actor && pair->ready)
      report(remote_read, event, "{} reads {} bytes of {}", state_.name(event.actor), size,
             state_.path(event.object));
  }

  void check_doorbell(const Event& event, Pair& pair) const {
    if (++pair.doorbells > pair.publications && !std::exchange(pair.broken, true))
      report(ring_publication, event, "the doorbell rings before the write index has landed");
  }

  void note_written(const Event& event, const Pair& pair) {
    if (Pair* other = entry_or_null(pairs_, pair.peer); other != nullptr && !other->garbled)
      other->unread.insert(other->unread.end(), event.bytes.begin(), event.bytes.end());
  }

  void check_bytes(const Event& event, Pair& pair) const {
    if (pair.garbled) return;
    const auto [read_end, written_end] = std::ranges::mismatch(event.bytes, pair.unread);
    pair.garbled = read_end != event.bytes.end();
    if (pair.garbled)
      report(stream_differs, event, "byte {} of the {} read {}", read_end - event.bytes.begin(),
             event.bytes.size(),
             written_end == pair.unread.end() ? "was never written" : "is not the one written");
    pair.unread.erase(pair.unread.begin(), written_end);
  }

  const Facts& facts_ = facts<Facts>();
  std::map<ObjectId, Pair> pairs_;
  std::map<ObjectId, ObjectId> pair_of_;  ///< By its link or endpoint.
  std::map<ObjectId, Caller> callers_;
};

}  // namespace

RuleSet ring_rules() {
  return {{&ring_range, &ring_order, &ring_publication, &remote_read, &stream_differs,
           &unchecked_qp, &lost_wakeup},
          make_judge<RingRules>,
          transport_name};
}

}  // namespace fabscope::scif
