#pragma once

#include <set>

#include "core/base/used_ranges.h"
#include "core/scenario/operation.h"
#include "core/transports/scif/model/link/queue_pair.h"

namespace fabscope::scif {

class Driver;
class Endpoint;
class Fabric;
struct Mapping;
struct Window;

/// One life of the node queue pair to a peer.
struct Link {
  Link(const Path& path, Subject link_port)
      : port(link_port), queue_pair(path, link_port, Handle{}) {}

  Subject port;
  QueuePair queue_pair;
  Doorbell own_doorbell = host_doorbell;
  Doorbell remote_doorbell = host_doorbell;
  bool online = true;  ///< False between cards until each has seen the other's ONLINE.
  std::uint64_t tests_sent = 0;
  /// The threads that wait for room. Upstream holds `qp_send_lock` meanwhile, so none is overtaken.
  std::deque<ObjectId> senders;
  std::deque<Message> history;  ///< The latest in either direction, for a liar to draw on.
};

/// `struct micscif_dev`: what a node knows of another, or of itself.
struct Peer {
  NodeId id{};
  Subject subject;
  DeviceState state = DeviceState::notpresent;
  std::shared_ptr<Link> link;
  unsigned references = 0;
  unsigned connections = 0;
  std::uint64_t mapped_pages = 0;
  OpState wake_up = OpState::idle;
  std::optional<std::uint64_t> numa_node;
  bool draining = false;

  [[nodiscard]] bool alive() const {
    return state == DeviceState::running || state == DeviceState::sleeping;
  }
};

/// A kernel client's interest in nodes that come and go.
struct EventHandler final : Resource {
  static constexpr std::string_view type_name = "scif.handler";

  Driver* driver = nullptr;
  std::function<Task<>(NodeEvent, NodeId)> run;
};

/// What is the same in the host's driver and a card's.
class Driver : public Station {
 public:
  Driver(Fabric& owner, Node& home, NodeId number, std::string_view label);

  Fabric& fabric;
  /// Counts resets. What an earlier life made gives -ENODEV.
  std::uint64_t life = 0;
  std::map<Handle, std::shared_ptr<Endpoint>> endpoints;
  std::map<Handle, std::shared_ptr<Window>> windows;
  std::map<Port, Endpoint*> ports;
  UsedRanges used_ports;  ///< The keys of `ports`.
  std::vector<std::shared_ptr<Mapping>> mappings;
  /// A liar on this node sees each message before it goes. It gives false when it has seen enough.
  std::function<bool(Peer&, const Message&)> eavesdropper;

  [[nodiscard]] bool is_host() const { return id == host_node; }
  /// The record of a node whose id is at most `max_node_id`.
  Peer& peer(NodeId node);
  [[nodiscard]] bool running() { return peer(id).state == DeviceState::running; }
  void set_state(Peer& peer, DeviceState state);

  /// Where a call enters. It waits for the machine's first boot, and while this node is hung.
  Task<> admit();
  [[nodiscard]] Time timeout() const;
  /// A wait that upstream repeats, or does not limit at all. It is given up only if the other node
  /// has had all the time to answer, which takes a lie.
  Task<> persist(NodeId other, WaitQueue& queue, Subject about, std::string_view what,
                 std::function<bool()> ready);

  /// The lowest free one, as an allocator would soon reuse an address.
  Handle take_handle();
  void give_back(Handle handle) { free_handles_.insert(handle); }

  // Node messages.

  /// `micscif_nodeqp_nextmsg`, which reads no message. Null without a link.
  [[nodiscard]] static QueuePair* queue_pair_of(const Peer& peer);
  /// `micscif_nodeqp_send`. Gives 0 or -ENODEV.
  Task<int> send(Peer& to, Message message, const Endpoint* about = nullptr);
  /// Sends at once and without any check. False if the ring is full.
  bool transmit(Peer& to, const Message& message, const Endpoint* about = nullptr);
  /// Sends a request with a fresh handle in `payload[slot]`, and waits for the reply.
  Task<std::optional<Message>> ask(Peer& to, Message request, std::size_t slot,
                                   Endpoint* about = nullptr);
  void on_doorbell(NodeId from, Doorbell doorbell) override;
  int setup_loopback();
  void destroy_loopback();
  /// `micscif_nodeqp_intrhandler`: drains the ring.
  Task<> handle_interrupt(Peer& peer);
  /// The first stage. Gives -ENOMEM if it has to leave a message in the ring.
  int handle_loopback_messages();
  /// Sends the next `count` TEST messages.
  Task<int> send_tests(Peer& to, std::uint64_t count);

  // Other nodes.

  /// Counts a reference, even on failure, and wakes the node if it sleeps.
  Task<int> take_reference(Peer& other);
  /// Links the nodes first, where that is done on demand.
  virtual Task<int> reach(Peer& peer) = 0;
  /// `scif_get_nodeIDs`: a bit for each node that is online.
  virtual Task<std::optional<std::uint64_t>> online_nodes() = 0;
  /// Adds to the pages mapped of a node, and tells the host when they leave or reach 0.
  Task<> count_mapped(Peer& other, std::int64_t pages);

  std::shared_ptr<EventHandler> register_events(std::string_view label);
  void unregister_events(const EventHandler& handler);

  /// `micscif_add_epd_to_zombie_list`.
  void add_zombie(Endpoint& endpoint);
  void reap_soon() { reaper_.wake(); }
  /// Stops everything, as when the power goes.
  virtual void reset();
  void wake_waiters();
  /// Lets the workers go on after a hang.
  virtual void resume();

 protected:
  /// The node management messages of this kind of node.
  virtual Task<> manage(Peer& from, Message message) = 0;
  /// Any message has come.
  virtual void hear(Peer& from) = 0;

  /// Makes the link's queue pair, which is not yet set up.
  Link& add_link(Peer& peer);
  void unlink(Peer& peer);
  /// Puts the node out of reach of every endpoint.
  void stop(Peer& peer, DeviceState state);
  /// Sends the ACK of a NODE_REMOVE, after `remove` or `may_sleep`.
  Task<> handle_remove(Peer& from, Message message);
  virtual void remove(Peer& peer) = 0;
  /// The nodes that a power NODE_REMOVE lists, if they can be told.
  virtual std::optional<std::uint64_t> sleepers(const Message& message) = 0;
  virtual bool in_use(const Peer& other);
  void announce(NodeEvent event, NodeId node);

  std::map<NodeId, Peer> peers_;

 private:
  struct Request {
    Opcode uop;
    const Peer* peer;
    WaitQueue* waiters;
    std::optional<Message> reply;
  };
  /// `struct loopb_msg`.
  struct LoopbackMessage {
    BlockPtr block;
    Message message;
  };

  void kick(Peer& peer);

  Task<> drain_loopback();
  Task<> run_loopback_list();
  Task<> deliver(Peer& from, Message message);
  Task<> dispatch(Peer& from, Message message);
  void complete(const Peer& from, const Message& reply, std::size_t slot, Opcode request);
  void note_wake_up(const Peer& from, const Message& reply);
  bool put_to_sleep(std::uint64_t nodes);
  Task<> run_handlers();
  void reap();

  std::set<Handle> free_handles_;
  std::uint64_t handle_count_ = 0;
  std::map<Handle, Request> requests_;
  std::uint64_t request_count_ = 0;
  std::deque<LoopbackMessage> loopback_list_;
  bool running_loopback_ = false;
  std::vector<std::shared_ptr<EventHandler>> handlers_;
  std::deque<std::pair<NodeEvent, NodeId>> announcements_;
  std::vector<Handle> zombies_;
  Timer reaper_;
};

}  // namespace fabscope::scif
