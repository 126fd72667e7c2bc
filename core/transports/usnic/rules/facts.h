#pragma once

// What the rules know of endpoints, their requests and their queues: only what events have said.

#include <map>
#include <ranges>

#include "core/rules/judge.h"
#include "core/transports/usnic/wire/descriptors.h"
#include "core/transports/usnic/wire/events.h"

namespace fabscope::usnic {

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
  EventValues values{};  ///< Those of its call.
  std::vector<Extent> buffers;
  bool registered = true;
  std::optional<Station> destination;  ///< If its handle was live.
  std::uint64_t first = 0;             ///< How many descriptors the ring had had before.
  std::vector<Descriptor> descriptors;
  bool disturbed =
      false;  ///< Something else writes its buffers, so their bytes are anyone's guess.
  bool completed = false;
  std::optional<Arrival> arrival;

  [[nodiscard]] std::uint64_t length() const { return values[post_call::length]; }
  [[nodiscard]] std::uint64_t end() const { return first + descriptors.size(); }
  [[nodiscard]] std::string_view name() const { return verb_names[raw(verb)]; }
  [[nodiscard]] bool signalled() const {
    return !sends(verb) || (!descriptors.empty() && wq::cq_entry.get(descriptors.back()) != 0);
  }
};

/// A WQ or RQ. The counts are of descriptors, and never wrap.
struct RingFacts {
  ObjectId id = ObjectId::none;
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
    return (event.values[ring_move::to] + size - event.values[ring_move::from]) % size;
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

  [[nodiscard]] RingFacts& ring_for(Verb verb) { return sends(verb) ? wq : rq; }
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

class Facts {
 public:
  /// What an event is about, as far as the ledger knows it.
  struct Scene {
    EndpointFacts* endpoint = nullptr;  ///< Also for its rings.
    RingFacts* ring = nullptr;
    QueueFacts* queue = nullptr;  ///< Also for its ring.
  };
  struct Claim {
    Extent extent;
    Posting* posting;
  };

  [[nodiscard]] Scene locate(const Event& event, const State& state);
  void apply(const Event& event, const Scene& scene, const State& state);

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
  void apply_elsewhere(const Event& event, const State& state);
  void apply_to_endpoint(const Event& event, EndpointFacts& endpoint);
  void apply_to_ring(const Event& event, EndpointFacts& endpoint, RingFacts& ring);
  void apply_to_queue(const Event& event, QueueFacts& queue);
  void note_machine_state(const Event& event, const State& state);
  void note_creation(const Event& event, const State& state);
  void note_mapping(const Event& event);
  [[nodiscard]] bool is_registered(const Extent& extent, std::uint64_t from) const;
  void begin_post(const Event& event, EndpointFacts& endpoint, Verb verb);
  void accept_post(EndpointFacts& endpoint, Posting posting);
  void disturb_claims(const Event& event);
  void release(RingFacts& ring);
  void forget(EndpointFacts& endpoint);

  std::map<std::pair<ObjectId, std::uint64_t>, std::uint64_t>
      registrations_;  ///< Sizes by block and address.
  std::multimap<ObjectId, Claim> claims_;
  std::optional<Arrival> arrival_;
  bool healed_ = false;
};

/// One event before the rules, with the ledger as it was before it.
struct Hearing : Facts::Scene {
  const Judge& judge;
  const State& state;
  const Facts& facts;
  const Event& event;

  [[nodiscard]] bool is(Action action, std::string_view name) const {
    return event.action == action && event.name == name;
  }
  [[nodiscard]] std::int64_t result() const {
    return static_cast<std::int64_t>(event.values[call_return::result]);
  }
  void charge(const Rule& rule, ObjectId blame, std::string message) const {
    judge.report(rule, Evidence::of(event), blame, std::move(message));
  }
};

/// Rules that share the ledger.
struct RuleGroup {
  std::vector<const Rule*> rules;
  void (*hear)(const Hearing& hearing);
};

[[nodiscard]] RuleGroup post_rules();
[[nodiscard]] RuleGroup ring_rules();
[[nodiscard]] RuleGroup buffer_rules();
[[nodiscard]] RuleGroup wire_rules();
[[nodiscard]] RuleGroup completion_rules();
[[nodiscard]] RuleGroup queue_rules();
[[nodiscard]] RuleGroup address_rules();

}  // namespace fabscope::usnic
