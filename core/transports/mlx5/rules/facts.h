#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "core/rules/judge.h"
#include "core/transports/mlx5/wire/descriptors.h"
#include "core/transports/mlx5/wire/events.h"

namespace fabscope::mlx5 {

[[nodiscard]] constexpr Interest own(Interest it) { return it.from(transport_name); }

inline constexpr Interest connection_destroyed = own(Action::destroyed).about(ObjectType::endpoint);

template <class T>
using ByConnection = boost::unordered_flat_map<ObjectId, T>;

/// The objects that make up a connection.
struct Parts {
  ObjectId connection = ObjectId::none;
  ObjectId sq = ObjectId::none;
  ObjectId rq = ObjectId::none;
  ObjectId cq = ObjectId::none;
  ObjectId backlog = ObjectId::none;
  ObjectId host_queue_pair = ObjectId::none;
  std::uint64_t rq_start = 0;
};

/// The connections whose creation the trace shows.
class Facts final : public Subscriber {
 public:
  explicit Facts(const Court& court);

  [[nodiscard]] const Parts* find(ObjectId connection) const;
  /// The connection that the event is about, or about a child of.
  [[nodiscard]] const Parts* locate(const Event& event) const;
  /// The same, if it is about one of those parts.
  template <ObjectId Parts::*... Part>
  [[nodiscard]] const Parts* locate_at(const Event& event) const {
    const Parts* parts = locate(event);
    return parts != nullptr && ((parts->*Part == event.object) || ...) ? parts : nullptr;
  }

  [[nodiscard]] bool is_active(const Parts& parts) const;
  /// An empty ring where there is none.
  [[nodiscard]] const RingState& ring(ObjectId id) const;

 private:
  template <ObjectId Parts::* Part>
  void add_ring(const Event& event, const Parts& parts);
  void add_queue_pair(const Event& event, const Parts& parts);

  ByConnection<Parts> connections_;
  RingState no_ring_;
};

}  // namespace fabscope::mlx5
