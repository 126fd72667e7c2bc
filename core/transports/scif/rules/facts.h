#pragma once

// What the rules know of a fabric, from its events alone.

#include <algorithm>
#include <map>
#include <set>

#include "core/rules/subscriber.h"
#include "core/transports/scif/wire/events.h"
#include "core/transports/scif/wire/message.h"

namespace fabscope::scif {

constexpr Interest own(Interest it) { return it.from(transport_name); }

inline constexpr Interest node_message_sent = own(Action::sent).named(names::nodemsg);
inline constexpr Interest node_message_delivered = own(Action::delivered).named(names::nodemsg);

/// What a `created` event makes, if that is a part of SCIF.
[[nodiscard]] std::optional<Part> created_part(const Event& event);

class Facts final : public Subscriber {
 public:
  struct Driver {
    ObjectId fabric = ObjectId::none;
    std::uint64_t node = 0;
    std::uint64_t last_port = 0;
    std::uint64_t version = 0;
    bool tests = false;
    std::map<std::uint64_t, ObjectId> peers;
    std::map<Handle, ObjectId> handles;
    Seq last_reset = Seq::none;
  };
  struct Peer {
    ObjectId driver = ObjectId::none;
    std::uint64_t node = 0;
    DeviceState state = DeviceState::notpresent;
    std::uint64_t connections = 0;
    std::uint64_t link = 0;  ///< The serial of its latest link.
    Seq linked = Seq::none;

    [[nodiscard]] bool alive() const {
      return state == DeviceState::running || state == DeviceState::sleeping;
    }
  };
  struct Endpoint {
    ObjectId driver = ObjectId::none;
    Handle handle{};
    EndpointState state = EndpointState::closed;
    bool accepted = false;
    std::uint64_t port = 0;
    std::uint64_t peer_node = 0;
    std::uint64_t peer_port = 0;
    Handle peer_handle{};
    std::uint64_t link = 0;  ///< Over which its connection was begun.
  };
  struct Window {
    Part part = Part::self_window;
    ObjectId endpoint = ObjectId::none;
    Handle handle{};
    std::uint64_t pages = 0;
    std::uint64_t offset = 0;
    std::uint64_t protection = 0;
    std::uint64_t address = 0;
    bool listed = false;

    [[nodiscard]] std::uint64_t size() const { return pages * page_size; }
  };

  /// A node message at one end of a link.
  struct Passage {
    Message message;
    ObjectId driver;    ///< At this end.
    ObjectId opposite;  ///< At the other.
    std::uint64_t node;
    std::uint64_t other_node;
    std::uint64_t link;
    ObjectId endpoint;  ///< That a sent message concerns.
  };

  explicit Facts(const Court& court);

  // What an event is about, for subscriptions.
  [[nodiscard]] std::optional<Passage> passage(const Event& event) const;
  [[nodiscard]] const Peer* peer(const Event& event) const {
    return entry_or_null(peers, event.object);
  }
  [[nodiscard]] const Endpoint* endpoint(const Event& event) const {
    return entry_or_null(endpoints, event.object);
  }
  [[nodiscard]] const Window* window(const Event& event) const {
    return entry_or_null(windows, event.object);
  }
  /// The values of a creation, if it is of the part that they are for.
  template <class Values>
  [[nodiscard]] std::optional<Values> made(const Event& event) const {
    if (created_part(event) != *Values().part) return std::nullopt;
    return event.as<Values>();
  }
  /// These facts, unless a node is hung. An idle machine owes nothing while one is.
  [[nodiscard]] const Facts* all_awake(const Event& event) const;

  /// False once either end has given the link up, or has lost a message.
  [[nodiscard]] bool intact(std::uint64_t link) const { return intact_links_.contains(link); }
  [[nodiscard]] ObjectId driver_of(ObjectId sibling, std::uint64_t node) const;
  [[nodiscard]] const Peer* peer_of(ObjectId driver, std::uint64_t node) const;
  [[nodiscard]] ObjectId named(ObjectId driver, Handle handle) const;
  /// The other end of its connection, while that is connected to it.
  [[nodiscard]] const Endpoint* partner_of(const Endpoint& endpoint) const;
  /// The listed windows of that part that overlap the range, by offset.
  [[nodiscard]] std::vector<std::pair<ObjectId, const Window*>> listed(ObjectId endpoint, Part part,
                                                                       std::uint64_t offset,
                                                                       std::uint64_t size) const;
  /// The message that the thread has most recently been delivered.
  [[nodiscard]] const Message* handling(ObjectId thread) const {
    return entry_or_null(handling_, thread);
  }

  std::map<ObjectId, Driver> drivers;
  std::map<ObjectId, Peer> peers;
  std::map<ObjectId, Endpoint> endpoints;
  std::map<ObjectId, Window> windows;
  /// Endpoints that their listener's close has dropped. Their peers are not told.
  std::set<std::tuple<std::uint64_t, Handle>> orphans;  // By link.

 private:
  struct LinkEnd {
    ObjectId peer;
    std::uint64_t serial;
  };

  void add_driver(const Event& event, const DriverCreation& made);
  void add_peer(const Event& event, const PeerCreation& made);
  void add_link(const Event& event, const LinkCreation& made);
  void add_endpoint(const Event& event, const EndpointCreation& made);
  void add_window(const Event& event);
  void change(const Event& event);
  void change_peer(const Event& event, Peer& peer);
  void change_window(const Event& event, Window& window);
  void change_endpoint(const Event& event, Endpoint& endpoint);
  void destroy(const Event& event);
  void note_loss(const Event& event, const Peer& peer);
  void note_delivery(const Event& event);

  std::map<ObjectId, LinkEnd> link_ends_;
  std::set<std::uint64_t> intact_links_;
  std::uint64_t newest_link_ = 0;
  std::map<std::tuple<ObjectId, Part, std::uint64_t>, ObjectId> listed_;
  std::map<ObjectId, Message> handling_;
};

/// The state that a name stands for, or the first of the enumeration.
template <class T>
[[nodiscard]] T state_named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  return static_cast<T>(found == names.end() ? 0 : found - names.begin());
}

}  // namespace fabscope::scif
