#pragma once

#include "core/transports/scif/model/endpoint/transfers.h"

namespace fabscope::scif {

/// The most that a user's call hands to the driver at once.
inline constexpr std::size_t user_run_size = 4U << 20U;

/// Who has opened an endpoint.
struct Client {
  bool kernel = false;
  bool administrator = false;
  bool nonblocking = false;  ///< O_NONBLOCK, which only connect heeds.
};

/// `struct endpt`. Calls give what the user API gives, with a negative errno for -1. Each but
/// `close` has to run through `perform`.
class Endpoint final : public Resource {
 public:
  static constexpr std::string_view type_name = "scif.endpoint";

  struct Acceptance {
    std::string_view name;
    bool attach = true;  ///< False to stop after the first of the two ioctls.
    std::shared_ptr<Endpoint> endpoint;
  };

  /// `scif_open`. Null without memory.
  static std::shared_ptr<Endpoint> open(Driver& owner, const Client& opener, std::string_view name);
  Endpoint(Driver& owner, const Client& opener, std::string_view name);

  /// Runs one call, and keeps `close` waiting for it.
  Task<std::int64_t> perform(Task<std::int64_t> call);
  Task<> close();
  std::int64_t bind(Port port);
  std::int64_t listen(std::int64_t backlog);
  Task<std::int64_t> connect(PortId target);
  Task<std::int64_t> accept(std::uint32_t flags, Acceptance& acceptance);
  Task<std::int64_t> send(ByteView bytes, std::uint32_t flags);
  Task<std::int64_t> recv(MutableBytes bytes, std::uint32_t flags);
  /// Gives `revents`.
  Task<std::int64_t> poll(std::uint32_t events, Time timeout);
  /// What `poll` would give at once. It moves no shadow, and so is no event.
  [[nodiscard]] std::uint32_t peek(std::uint32_t events) const;

  Driver& driver;
  Client client;
  const Handle handle;
  EndpointState state = EndpointState::closed;
  PortId local;
  PortId remote_port;
  Handle remote_handle{};
  Peer* remote = nullptr;  ///< From when a connection is begun.
  bool stopped = false;    ///< The peer's node has been removed since.
  Path path;
  std::unique_ptr<QueuePair> queue_pair;
  WaitQueue changed;
  Windows windows{*this};
  Transfers transfers{*this};

  // For the rest of the driver.

  /// The endpoint with that handle, if its connection is to `from`.
  static Endpoint* find(const Driver& owner, const Peer& from, Handle wanted);
  static Task<> handle_connection(Driver& owner, Peer& from, Message message);
  std::shared_ptr<Endpoint> shared() {
    return std::static_pointer_cast<Endpoint>(shared_from_this());
  }
  void set_state(EndpointState next);
  [[nodiscard]] bool peer_alive() const { return remote != nullptr && remote->alive() && !stopped; }
  /// The check with which most calls begin.
  [[nodiscard]] int verify() const;
  /// Runs the call after that check, with the peer's node awake.
  Task<std::int64_t> while_connected(Task<std::int64_t> call);

  /// A message that starts with the peer's handle.
  [[nodiscard]] Message request(Opcode uop, std::uint64_t p1 = 0, std::uint64_t p2 = 0,
                                std::uint64_t p3 = 0) const {
    return {local, {}, uop, {raw(remote_handle), p1, p2, p3}};
  }
  Task<int> tell(Message message) { return driver.send(*remote, message, this); }
  Task<std::optional<Message>> ask(Message message, std::size_t slot) {
    return driver.ask(*remote, message, slot, this);
  }
  /// Waits for a reply's effect while the peer is alive.
  Task<> await(std::string_view what, std::function<bool()> done);

  /// That node is being removed.
  void lose(const Peer& peer);
  /// Its own node has been reset.
  void end_life();
  /// Something that a waiter or a zombie waits for may have happened.
  void settle();
  /// `micscif_teardown_ep`.
  void teardown_queue_pair();
  /// For a zombie.
  bool free_if_unused();

 private:
  /// `struct conreq`.
  struct Request {
    Peer* from;
    Message message;
  };

  [[nodiscard]] bool outlived() const;
  std::int64_t take_port(Port port);
  void release_port();

  void set_listed(bool listed);
  Task<> end_connection();
  Task<> disconnect();
  Task<> refuse_requests();
  void retire();

  void aim_at(Peer& peer, PortId target);
  Task<int> prepare(bool interruptible);
  Task<std::int64_t> connect_now(bool in_call);
  Task<int> handshake(bool in_call);
  static Task<> connect_later(std::shared_ptr<Endpoint> self);
  Request take_request(std::size_t index);
  Task<int> grant(Request pending);
  static Task<> handle_request(Driver& owner, Peer& from, Message message);
  static Task<> handle_disconnect(Driver& owner, Peer& from, Message message);
  void note_answer(const Message& message);

  Task<int> rouse_peer(bool block);
  [[nodiscard]] std::size_t run_left(std::size_t done, std::size_t size) const;
  /// Upstream's `sendlock` and `recvlock`, which keep the bytes of two threads' calls apart.
  Task<std::int64_t> in_turn(Index index, bool block, Task<std::int64_t> call);
  Task<std::int64_t> send_pieces(ByteView bytes, std::uint32_t flags);
  Task<std::int64_t> recv_pieces(MutableBytes bytes, bool block);
  Task<int> send_piece(ByteView bytes, bool blast);
  Task<int> recv_piece(MutableBytes bytes);
  Task<int> await_ring(Index index, std::size_t remaining);
  std::uint32_t events_now(std::uint32_t events);

  std::uint64_t life_;
  BlockPtr record_;
  Subject port_;  ///< Exists while it owns its port.
  unsigned call_count_ = 0;
  bool closing_ = false;
  bool listed_ = false;  ///< On the connected list.
  bool awaits_ack_ = false;

  bool sending_ = false;
  bool receiving_ = false;
  WaitQueue turn_ended_;

  bool accepted_ = false;
  bool confirmed_ = false;  ///< Its GNTACK has come.
  bool refused_ = false;    ///< A CNCT_REJ, TERM_ACK or GNTNACK has.
  BusAddress granted_queue_pair_ = BusAddress::none;
  bool connecting_later_ = false;
  std::optional<std::int64_t> later_result_;

  std::uint64_t backlog_ = 0;
  std::deque<Request> requests_;
  Subject request_ring_;
  RingPointer queued_;
  RingPointer taken_;
  bool has_waited_in_accept_ = false;
  std::vector<std::shared_ptr<Endpoint>> unattached_;
};

}  // namespace fabscope::scif
