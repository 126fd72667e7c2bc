#pragma once

// What the rules know of endpoints, their requests and their queues: only what events have said.

#include <cassert>
#include <map>
#include <ranges>

#include "core/rules/judge.h"
#include "core/transports/usnic/wire/descriptors.h"
#include "core/transports/usnic/wire/events.h"

namespace fabscope::usnic {

constexpr Interest own(Interest it) { return it.from(transport_name); }

inline constexpr Interest completion_delivered = own(Action::delivered).named(names::completion);

[[nodiscard]] inline std::int64_t result_of(const Event& event) {
  return event.as<CallReturn>().result;
}

/// One of a caller's buffers.
struct Extent {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t offset = 0;
  ObjectId block = ObjectId::none;

  [[nodiscard]] bool overlaps(std::uint64_t start, std::uint64_t count) const {
    return size != 0 && count != 0 && start < offset + size && offset < start + count;
  }
};

/// A frame that reached a NIC.
struct Arrival {
  SocketAddress source;
  std::uint64_t payload_size = 0;
  std::uint32_t checksum = 0;
  bool checksums_ok = false;
  bool lengths_agree = false;
};

/// A request, from its call until its credits return.
struct Posting {
  Evidence call;
  ObjectId caller = ObjectId::none;
  ObjectId nic = ObjectId::none;
  Verb verb = Verb::recv;
  PostCall arguments;
  std::vector<Extent> buffers;
  bool registered = true;
  std::optional<Station> destination;  ///< If its handle was live.
  std::uint64_t first = 0;             ///< How many descriptors the ring had had before.
  std::vector<Descriptor> descriptors;
  bool disturbed =
      false;  ///< Something else writes its buffers, so their bytes are anyone's guess.
  bool completed = false;
  std::optional<Arrival> arrival;

  [[nodiscard]] std::uint64_t length() const { return arguments.length; }
  [[nodiscard]] std::uint64_t end() const { return first + descriptors.size(); }
  [[nodiscard]] std::string_view name() const { return verb_names[raw(verb)]; }
  [[nodiscard]] bool signalled() const {
    return !sends(verb) || (!descriptors.empty() && wq::cq_entry.get(descriptors.back()) != 0);
  }
};

struct EndpointFacts;

/// A WQ or RQ. The counts are of descriptors, and never wrap.
struct RingFacts {
  ObjectId id = ObjectId::none;
  EndpointFacts* endpoint = nullptr;
  std::uint64_t size = 1;
  std::uint64_t iov_limit = 1;
  std::uint64_t posted = 0;
  std::uint64_t announced = 0;
  std::uint64_t fetched = 0;
  std::uint64_t reclaimed = 0;
  std::uint64_t settled = 0;  ///< The entries for these have had all the time to reach the CQ.
  std::deque<Posting> postings;

  [[nodiscard]] std::int64_t credits() const {
    return static_cast<std::int64_t>(size - 1 - (posted - reclaimed));
  }
  /// How far a ring event moves its pointer.
  [[nodiscard]] std::uint64_t step(const Event& event) const {
    const auto move = event.as<RingMove>();
    return (move.to + size - move.from) % size;
  }
  /// The request that has that descriptor, or null.
  [[nodiscard]] Posting* holder_of(std::uint64_t descriptor);
  /// The oldest request that is owed a completion, or null.
  [[nodiscard]] const Posting* next_owed() const;
};

struct EndpointFacts {
  ObjectId id = ObjectId::none;
  ObjectId provider = ObjectId::none;
  bool enabled = false;
  Station station;
  std::uint64_t mtu = 0;
  std::uint64_t prefix = 0;
  bool selective = false;
  std::uint64_t op_flags = 0;
  ObjectId tx_cq = ObjectId::none;
  ObjectId rx_cq = ObjectId::none;
  ObjectId av = ObjectId::none;
  ObjectId nic = ObjectId::none;
  Extent copy_slots;
  Extent header_slots;
  RingFacts wq;
  RingFacts rq;
  std::optional<Posting> call;     ///< The post that is in progress.
  bool reclaimed_in_call = false;  ///< Some post has taken back credits by itself.

  /// For one that `Facts::poster` has found.
  [[nodiscard]] const Posting& post() const {
    assert(call);
    return *call;
  }
  [[nodiscard]] auto& ring_for(this auto& self, Verb verb) {
    return sends(verb) ? self.wq : self.rq;
  }
};

struct QueueFacts {
  ObjectId id = ObjectId::none;
  ObjectId owner = ObjectId::none;
  ObjectId provider = ObjectId::none;
  ObjectId nic = ObjectId::none;
  std::uint64_t size = 1;
  std::uint64_t written = 0;
  std::uint64_t read = 0;
  bool latched = false;
  bool overflowed = false;
  // Of the call in progress.
  bool with_sources = false;
  std::uint64_t success_count = 0;
  std::uint64_t send_count = 0;
};

struct AddressFacts {
  ObjectId vector = ObjectId::none;
  ObjectId provider = ObjectId::none;
  Station station;
};

class Facts final : public Subscriber {
 public:
  struct Claim {
    Extent extent;
    Posting* posting;
  };

  explicit Facts(const Court& court);

  // What an event is about, for subscriptions.
  [[nodiscard]] const EndpointFacts* endpoint(const Event& event) const;
  /// The same, if a post on it is in progress.
  [[nodiscard]] const EndpointFacts* poster(const Event& event) const;
  [[nodiscard]] const RingFacts* ring(const Event& event) const;
  /// Also for an event of its ring.
  [[nodiscard]] const QueueFacts* queue(const Event& event) const;
  [[nodiscard]] const AddressFacts* address(const Event& event) const;

  /// The buffers of that block that the NIC may still use.
  [[nodiscard]] auto claims_on(ObjectId block) const {
    const auto [first, end] = claims_.equal_range(block);
    return std::ranges::subrange(first, end);
  }

  std::map<ObjectId, EndpointFacts> endpoints;
  std::map<ObjectId, QueueFacts> queues;
  std::map<ObjectId, AddressFacts> addresses;
  QueueFacts* reading = nullptr;  ///< The queue on which a read is in progress.
  std::uint64_t removing = 0;     ///< The handle that a remove in progress names.
  /// Since the latest call began, which may therefore end in EFAULT. A general rule reports it.
  bool reached_revoked = false;
  /// The send whose last descriptor a NIC has just read.
  EndpointFacts* sender = nullptr;
  Posting* transmitted = nullptr;

 private:
  EndpointFacts* endpoint_at(const Event& event);
  RingFacts* ring_at(const Event& event);
  QueueFacts* queue_at(const Event& event);
  [[nodiscard]] ObjectId queue_id(const Event& event) const;

  void follow_objects();
  void follow_posts();
  void follow_queues();
  void follow_memory();

  void note_idle(const Event& event);
  void note_creation(const Event& event);
  void note_ring(const Event& event);
  void note_settings(const Event& event);
  void note_end(const Event& event);
  void note_mapping(const Event& event);
  void note_unmapping(const Event& event);
  void note_frame(const Event& event);
  void note_descriptor(const Event& event);
  void note_fetch(const Event& event, RingFacts& ring);
  void note_reclaim(const Event& event, RingFacts& ring);
  void note_completion(const Event& event);
  void note_entry(const Event& event);
  void begin_read(const Event& event, QueueFacts& queue);
  void end_read(const Event& event, QueueFacts& queue);
  [[nodiscard]] bool is_registered(const Extent& extent, std::uint64_t from) const;
  void begin_post(const Event& event, Verb verb);
  void end_post(const Event& event, EndpointFacts& endpoint);
  void disturb_claims(const Event& event) const;
  void release(RingFacts& ring);
  void forget(const Event& event, EndpointFacts& endpoint);

  std::map<ObjectId, RingFacts*> rings_;

  std::map<std::pair<ObjectId, std::uint64_t>, std::uint64_t>
      registrations_;  ///< Sizes by block and address.
  std::multimap<ObjectId, Claim> claims_;
  std::optional<Arrival> arrival_;
  bool healed_ = false;
};

}  // namespace fabscope::usnic
