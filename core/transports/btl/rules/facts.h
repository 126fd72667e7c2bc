#pragma once

#include <map>

#include "core/rules/subscriber.h"
#include "core/transports/btl/wire/descriptors.h"
#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {

constexpr Interest own(Interest it) { return it.from(transport_name); }

/// One side of a bridge.
struct Side {
  ObjectId device = ObjectId::none;
  std::endian order = std::endian::little;
  ObjectId endpoint = ObjectId::none;
  ObjectId starter = ObjectId::none;  ///< Who called init.
  ObjectId send_fifo = ObjectId::none;
  ObjectId recv_fifo = ObjectId::none;
  std::uint64_t slots = 0;
  std::uint64_t pool_limit = 0;
  bool open = false;
  bool was_open = false;
  const Side* peer = nullptr;

  /// Whether the pools can have more under way than the FIFO holds.
  [[nodiscard]] bool undersized() const { return pool_limit == 0 || slots < 4 * pool_limit; }

  /// Whoever opened either side with a FIFO that is too short, or else `otherwise`.
  [[nodiscard]] ObjectId sizer_or(ObjectId otherwise) const {
    for (const Side* side : {this, peer})
      if (side->was_open && side->undersized()) return side->starter;
    return otherwise;
  }
};

class Facts final : public Subscriber {
 public:
  explicit Facts(const Court& court);

  /// The side below which the event happens. Null unless it and its peer are linked.
  [[nodiscard]] const Side* side_of(const Event& event) const;
  /// The same, if the event's bytes are a whole entry.
  [[nodiscard]] const Side* side_of_entry(const Event& event) const {
    return event.bytes.size() == sma::word_size ? side_of(event) : nullptr;
  }

  /// False once an entry is lost, refused or forged. That has its finding, and what follows from
  /// it needs none.
  [[nodiscard]] bool in_step(const Side& side) const { return !state_.is_halted(side.device); }
  [[nodiscard]] std::uint64_t credits_taken(const Side& side) const;
  /// Who made the call in which the event happens.
  [[nodiscard]] ObjectId caller_of(const Event& event) const;

 private:
  [[nodiscard]] const Side* find_side(ObjectId device) const;
  [[nodiscard]] const Side* side_above(const Event& event) const;
  [[nodiscard]] Side* side_to_edit(const Event& event);
  void add_side(const Event& event);
  void add_endpoint(const Event& event, Side& side) const;
  void link(const Event& event, Side& side) const {
    side.peer = find_side(event.as<StateChange>().peer);
  }
  void add_fifo(const Event& event, Side& side);
  void note_state(const Event& event, Side& side);

  std::map<ObjectId, Side> sides_;
};

}  // namespace fabscope::btl
