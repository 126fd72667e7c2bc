// Both ends of each byte ring, seen together.

#include <algorithm>
#include <bit>

#include "core/transports/scif/rules/watch.h"

namespace fabscope::scif {
namespace {

constexpr Rule ring_range{
    "scif.ring-range", Severity::error, "A ring's size or one of its indices is impossible",
    "A size must be a power of two, and every index below it. Upstream takes the peer's indices "
    "on trust, and would copy outside the ring; the reference ignores such an index."};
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
constexpr Rule remote_read{
    "scif.remote-read", Severity::error, "A queue pair is read across PCIe after its set-up",
    "Each index lives with the side that reads it, because a read across PCIe stalls the processor "
    "for microseconds.",
    Premise::honest_peers};
constexpr Rule stream_differs{
    "scif.stream-differs", Severity::error, "The bytes read from a ring are not those written",
    "Bytes must come out in order and once, and on a node ring in whole messages of 44. Look at "
    "the copy that wraps at the ring's end.",
    Premise::honest_peers};
constexpr Rule unchecked_qp{
    "scif.unchecked-qp", Severity::error, "A queue pair is used before its magic was read",
    "The magic is the only sign that the address which the peer sent is a queue pair at all."};
constexpr Rule lost_wakeup{"scif.lost-wakeup", Severity::error,
                           "A caller sleeps although what it waits for is there",
                           "Nothing is left to run, yet a blocked send has room, a blocked recv "
                           "has its data or a full ring, or the "
                           "connection has ended. A CLIENT_SENT or CLIENT_RCVD was lost or woke "
                           "the wrong endpoint, or the "
                           "driver waits for too much.",
                           Premise::honest_peers};

class RingRules final : public Watch {
 public:
  using Watch::Watch;

  void see(const Event& event) override {
    switch (event.kind()) {
      case Kind::object: track_objects(event); break;
      case Kind::state: pair_up(event); break;
      case Kind::ring: move_pointer(event); break;
      case Kind::mapping:
      case Kind::memory: track_access(event); break;
      case Kind::message: track_message(event); break;
      case Kind::call: callers_[event.thread] = {event.value("bytes").value_or(0)}; break;
      case Kind::wait:
        callers_[event.thread].waits_on =
            event.action == Action::waiting ? event.object : ObjectId::none;
        callers_[event.thread].wait = event.name == names::data || event.name == names::space
                                          ? std::optional(event.name == names::data)
                                          : std::nullopt;
        break;
      default: break;
    }
  }

  void on_idle(const Event& event) override {
    for (auto& [thread, caller] : callers_) {
      const Pair* pair = pair_under(caller.waits_on);
      const Facts::Endpoint* endpoint = entry_of(facts_.endpoints, caller.waits_on);
      if (!caller.wait || pair == nullptr || endpoint == nullptr || state_.is_halted(thread))
        continue;
      const std::uint64_t capacity = endpoint_qp_size - 1;
      const std::uint64_t there =
          *caller.wait ? pair->totals[published_write] - pair->totals[read]
                       : capacity - (pair->totals[write] - pair->totals[published_read]);
      const std::uint64_t enough = *caller.wait ? std::min(caller.remaining, capacity) : 1;
      if (endpoint->state == EndpointState::connected && there < enough) continue;
      charge(lost_wakeup, event, caller.waits_on, endpoint->driver,
             fmt::format("{} sleeps on {}, which is {} and has {} bytes for it",
                         state_.name(thread), state_.name(caller.waits_on),
                         endpoint_state_names[raw(endpoint->state)], there));
      caller.wait.reset();
    }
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

  [[nodiscard]] ObjectId parent_of(ObjectId id) const {
    const Object* object = state_.find(id);
    return object == nullptr ? ObjectId::none : object->parent;
  }
  Pair* pair_under(ObjectId parent) {
    const ObjectId* pair = entry_of(pair_of_, parent);
    return pair == nullptr ? nullptr : entry_of(pairs_, *pair);
  }

  void track_objects(const Event& event) {
    if (event.action == Action::destroyed) {
      if (const Pair* pair = entry_of(pairs_, event.object)) pair_of_.erase(pair->parent);
      pairs_.erase(event.object);
      return;
    }
    const ObjectId parent = event.object_at(creation::parent);
    if (event.values[creation::type] == raw(ObjectType::queue_pair)) {
      pairs_[event.object] = {parent};
      pair_of_[parent] = event.object;
    }
    Pair* pair = entry_of(pairs_, parent);
    if (event.values[creation::type] != raw(ObjectType::ring) || pair == nullptr) return;
    if (!std::has_single_bit(event.values[ring_creation::slots]))
      judge_.report(ring_range, event,
                    fmt::format("a ring has {} bytes", event.values[ring_creation::slots]));
    if (event.name == names::inbound)
      for (const Pointer pointer : {read, cached_write, published_write})
        pair->totals[pointer] = event.values[ring_creation::start];
  }

  void pair_up(const Event& event) {
    Pair* pair = entry_of(pairs_, event.object);
    if (pair == nullptr || event.name != names::ready) return;
    pair->ready = true;
    pair->peer = event.object_at(state_change::peer);
    Pair* other = entry_of(pairs_, pair->peer);
    if (other == nullptr) return;
    if (!other->ready) other->peer = event.object;
    if (!other->magic_read)
      judge_.report(
          unchecked_qp, event,
          fmt::format("{} is joined without a look at its magic", state_.path(pair->peer)));
  }

  void move_pointer(const Event& event) {
    const ObjectId id = parent_of(event.object);
    Pair* pair = entry_of(pairs_, id);
    const auto* ring = state_.find<RingState>(event.object);
    const auto* name = std::ranges::find(pointer_names, event.name);
    if (pair == nullptr || ring == nullptr || name == pointer_names.end()) return;
    const auto pointer = static_cast<Pointer>(name - pointer_names.begin());
    const std::uint64_t to = event.values[ring_move::to];
    if (to >= ring->slots) {
      judge_.report(ring_range, event,
                    fmt::format("{} of {} becomes {}, in a ring of {} bytes", event.name,
                                state_.path(id), to, ring->slots));
      pair->broken = true;
    }
    if (pointer == write && !pair->ready)
      judge_.report(unchecked_qp, event,
                    fmt::format("{} is written before its set-up", state_.path(id)));
    pair->totals[pointer] += ring->distance(event.values[ring_move::from], to);
    if (pointer == published_write) ++pair->publications;
    const Pair* other = entry_of(pairs_, pair->peer);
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
    judge_.report(ring_order, event,
                  fmt::format("after {} moves, the bytes passed are{}", event.name, all));
    return false;
  }

  void check_publisher(const Event& event, const Pair& pair, Pointer pointer) {
    const Object* other = state_.find(pair.peer);
    if (other != nullptr && other->creator != event.actor)
      judge_.report(ring_publication, event,
                    fmt::format("{} writes {}, which only {} may", state_.name(event.actor),
                                event.name, state_.name(other->creator)));
    if (pointer != published_write) return;
    if (pair.totals[pointer] > pair.landed)
      judge_.report(ring_publication, event,
                    fmt::format("{} covers {} bytes, but {} have landed", event.name,
                                pair.totals[pointer], pair.landed));
    else if (!facts_.endpoints.contains(pair.parent) && pair.totals[pointer] % message_size != 0)
      judge_.report(stream_differs, event, "a part of a node message is committed");
  }

  void track_access(const Event& event) {
    if (event.action != Action::landed && event.action != Action::dma_read) return;
    const Object* memory = state_.find(event.object);
    Pair* pair = memory == nullptr ? nullptr : entry_of(pairs_, memory->parent);
    if (pair == nullptr) return;
    const std::uint64_t size = event.values[memory_access::size];
    if (event.action == Action::landed) {
      if (memory->name == names::ring) pair->landed += size;
      // A blast stands in for a write index.
      if (memory->name == names::qp && event.values[memory_access::offset] == qp::blast.offset)
        ++pair->publications;
      return;
    }
    const auto* mapping = memory->as<MappingState>();
    const std::uint64_t offset =
        mapping == nullptr ? 0 : event.values[mapping_use::address] - mapping->address;
    pair->magic_read |= memory->name == names::qp && offset <= qp::magic.offset &&
                        offset + size >= qp::magic.offset + qp::magic.size;
    if (const Pair* reader = entry_of(pairs_, pair->peer);
        reader != nullptr && reader->ready && state_.find(pair->peer) != nullptr &&
        state_.find(pair->peer)->creator == event.actor && pair->ready)
      judge_.report(remote_read, event,
                    fmt::format("{} reads {} bytes of {}", state_.name(event.actor), size,
                                state_.path(event.object)));
  }

  void track_message(const Event& event) {
    const bool of_link = event.name == names::nodemsg;
    Pair* pair = of_link ? pair_under(event.object) : entry_of(pairs_, event.object);
    if (pair == nullptr) return;
    if (event.name == names::doorbell) {
      if (++pair->doorbells > pair->publications && !std::exchange(pair->broken, true))
        judge_.report(ring_publication, event,
                      "the doorbell rings before the write index has landed");
      return;
    }
    if (Caller* caller = of_link ? nullptr : entry_of(callers_, event.thread))
      caller->remaining -= event.bytes.size();
    if (event.action == Action::sent) {
      if (Pair* other = entry_of(pairs_, pair->peer); other != nullptr && !other->garbled)
        other->unread.insert(other->unread.end(), event.bytes.begin(), event.bytes.end());
      return;
    }
    if (pair->garbled) return;
    const auto [read_end, written_end] = std::ranges::mismatch(event.bytes, pair->unread);
    pair->garbled = read_end != event.bytes.end();
    if (pair->garbled)
      judge_.report(
          stream_differs, event,
          fmt::format(
              "byte {} of the {} read {}", read_end - event.bytes.begin(), event.bytes.size(),
              written_end == pair->unread.end() ? "was never written" : "is not the one written"));
    pair->unread.erase(pair->unread.begin(), written_end);
  }

  std::map<ObjectId, Pair> pairs_;
  std::map<ObjectId, ObjectId> pair_of_;  ///< By its link or endpoint.
  std::map<ObjectId, Caller> callers_;
};

}  // namespace

WatchSet ring_rules() {
  return {{&ring_range, &ring_order, &ring_publication, &remote_read, &stream_differs,
           &unchecked_qp, &lost_wakeup},
          make_watch<RingRules>};
}

}  // namespace fabscope::scif
