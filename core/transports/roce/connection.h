#pragma once

// Bare reliable connections between two nodes, for scenarios about the wire alone.

#include "core/scenario/operation.h"
#include "core/transports/roce/queue_pair.h"

namespace fabscope::roce {

enum class Side : std::uint8_t { near, far };

/// Two adapters and the cable between them.
class Cable final : public Resource {
 public:
  Cable(Machine& machine, std::string_view name, Node& near, Node& far, bool over_ipv4);

  [[nodiscard]] Port& port(Side side) { return side == Side::near ? near_ : far_; }
  [[nodiscard]] Address address(Side side);
  Qpn next_qpn() { return Qpn{next_qpn_++}; }
  /// A connection goes on working when no handle names it any more.
  ResourcePtr keep(ResourcePtr connection);

 private:
  Port near_;
  Port far_;
  bool over_ipv4_;
  std::uint32_t next_qpn_ = 0x11;
  std::vector<ResourcePtr> connections_;
};

/// One end of a bare connection. Its work queues are plain lists, and each send is a callback owed.
class Endpoint final : WorkQueues {
 public:
  Endpoint(Port& port, Subject connection, Qpn qpn);

  [[nodiscard]] QueuePair& queue_pair() { return queue_pair_; }
  void send(std::size_t size);
  void post_receives(std::size_t size, std::uint32_t count);
  /// Flushes what is outstanding, and ends its objects.
  void close();

 private:
  struct Receives {
    std::size_t size;
    std::uint32_t count;
  };

  Fetch fetch_send(Bytes& payload) override;
  void send_done(Status status) override;
  Receive fetch_receive() override;
  void store(std::size_t /*offset*/, ByteView /*bytes*/) override {}
  void receive_done(Status status, std::size_t size) override;
  void failed() override;

  Port& port_;
  QueuePair queue_pair_;
  Subject receive_callback_;
  std::deque<std::size_t> unsent_;
  std::deque<Subject> owed_;
  std::deque<Receives> receives_;
};

class Connection final : public Resource {
 public:
  /// `path` is the near end's; its addresses and numbers are filled in here.
  Connection(Cable& cable, std::string_view name, Path path);

  [[nodiscard]] Endpoint& end(Side side) { return side == Side::near ? near_ : far_; }
  void close();

 private:
  Subject create_subject(Cable& cable, std::string_view name);

  Tracer& tracer_;
  Endpoint near_;
  Endpoint far_;
};

}  // namespace fabscope::roce
