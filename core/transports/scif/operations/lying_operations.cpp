// What a node can do to its peers by writing into their memory as it pleases.

#include <algorithm>

#include "core/transports/scif/operations/operations.h"

namespace fabscope::scif {
namespace {

/// Marks what follows as the work of the fabric's liar.
struct Lying : ActingAs {
  explicit Lying(Driver& driver) : ActingAs(driver.tracer, driver.fabric.liar) {
    driver.tracer.inject(driver.subject, lie_fault);
  }
};

/// Null unless there is a ring to it.
Peer* victim(Driver& driver, NodeId node) {
  if (raw(node) > max_node_id) return nullptr;
  Peer& peer = driver.peer(node);
  return peer.link && peer.link->queue_pair.joined() ? &peer : nullptr;
}

std::int64_t slip_in(Driver& driver, Peer& peer, const Message& message) {
  const Lying liar(driver);
  return driver.transmit(peer, message) ? 0 : -ENOMEM;
}

/// The first handles of three nodes, and the first windows.
constexpr auto likely_words = [] {
  std::array<std::uint64_t, 24> words{first_automatic_offset, remote_fence, 14, 1, 2, UINT64_MAX};
  for (std::size_t index = 6; index < words.size(); ++index)
    words[index] = (index / 3 - 1) << 4U | index % 3;
  return words;
}();

constexpr Argument payload_word(std::string_view name) {
  return {.name = name,
          .fallback = 0,
          .max = UINT64_MAX,
          .usual_max = UINT64_MAX,
          .notable = likely_words,
          .format = Format::address};
}

struct Forge : ToNode {
  static constexpr std::array<std::uint64_t, 4> routes{
      0x0001'0440'0000'0802, 0x0000'0440'0001'0802, 0x0002'0000'0001'0000, 0x0001'0000'0002'0000};

  Opcode uop = take({.name = "uop", .usual_max = raw(Opcode::test) + 2, .stress = UINT32_MAX});
  std::array<std::uint64_t, 4> payload{take(payload_word("p0")), take(payload_word("p1")),
                                       take(payload_word("p2")), take(payload_word("p3"))};
  std::uint64_t route =
      take({.name = "route",
            .summary = "src.node, src.port, dst.node and dst.port, four hex digits each",
            .fallback = 0,
            .max = UINT64_MAX,
            .usual_max = UINT64_MAX,
            .notable = routes,
            .format = Format::address});

  Task<std::int64_t> perform(Driver& driver) const {
    Peer* peer = victim(driver, node);
    if (peer == nullptr) co_return -ENODEV;
    const auto port_in = [](std::uint64_t bits) {
      return PortId{static_cast<NodeId>(bits >> 16U), static_cast<Port>(bits)};
    };
    co_return slip_in(driver, *peer, {port_in(route >> 32U), port_in(route), uop, payload});
  }
};

struct ForgeCopy : ToNode {
  static constexpr std::size_t no_payload = 4;

  std::size_t back = take({.name = "back",
                           .summary = "0 for the latest, in either direction",
                           .fallback = 0,
                           .usual_max = 15});
  Opcode uop = take(
      {.name = "uop", .summary = "0 to keep it", .fallback = 0, .usual_max = raw(Opcode::test)});
  std::size_t change =
      take({.name = "change", .fallback = no_payload, .words = "p0 p1 p2 p3 nothing"});
  std::uint64_t value = take(payload_word("value"));
  int shift = take({.name = "shift",
                    .summary = "first, move each payload word on by this many",
                    .fallback = 0,
                    .max = 3,
                    .usual_max = 3});

  Task<std::int64_t> perform(Driver& driver) const {
    Peer* peer = victim(driver, node);
    if (peer == nullptr || peer->link->history.empty()) co_return -ENODEV;
    Message message = peer->link->history[back % peer->link->history.size()];
    if (uop != Opcode::bad) message.uop = uop;
    std::ranges::rotate(message.payload, message.payload.end() - shift);
    if (change != no_payload) message.payload[change] = value;
    co_return slip_in(driver, *peer, message);
  }
};

struct ForgeAhead : OnDriver {
  std::size_t change = take({.name = "change", .words = "p0 p1 p2 p3"});
  std::uint64_t value = take(payload_word("value"));
  std::uint32_t skip = take(
      {.name = "skip", .summary = "messages to leave alone first", .fallback = 0, .usual_max = 15});
  std::uint32_t count = take({.name = "count", .fallback = 1, .min = 1, .usual_max = 8});

  Task<std::int64_t> perform(Driver& driver) const {
    driver.eavesdropper = [&driver, word = change, forged = value, spared = skip, left = count](
                              Peer& to, Message message) mutable {
      if (spared != 0) return spared-- != 0;
      if (std::exchange(message.payload[word], forged) != forged) slip_in(driver, to, message);
      return --left != 0;
    };
    co_return 0;
  }
};

constexpr std::array<std::uint64_t, 5> likely_indices{0, message_size, endpoint_qp_size - 1,
                                                      node_qp_size, UINT32_MAX};

template <class Target>
struct ForgeIndex : Target {
  bool reads = this->take({.name = "index", .words = "write read"});
  std::uint32_t value =
      this->take({.name = "value", .usual_max = node_qp_size, .notable = likely_indices});

  std::int64_t write_to(Driver& driver, const QueuePair* pair) const {
    if (pair == nullptr || !pair->joined()) return -ENODEV;
    const Lying liar(driver);
    pair->set_remote(reads ? qp::local_read : qp::local_write, value);
    return 0;
  }
};

struct ForgeNodeIndex : ForgeIndex<ToNode> {
  Task<std::int64_t> perform(Driver& driver) const {
    const Peer* peer = victim(driver, node);
    if (peer == nullptr) co_return -ENODEV;
    const Link& link = *peer->link;
    write_to(driver, &link.queue_pair);
    const ActingAs liar(driver.tracer, driver.fabric.liar);
    link.queue_pair.path().ring(link.remote_doorbell);
    co_return 0;
  }
};

struct ForgeStreamIndex : ForgeIndex<OnEndpoint> {
  Task<std::int64_t> perform() const {
    co_return write_to(endpoint->driver, endpoint->queue_pair.get());
  }
};

}  // namespace

std::vector<Operation> lies() {
  std::vector all{
      operation<Forge>({.name = "scif.forge",
                        .summary = "Put any message into the ring to a node",
                        .weight = 8}),
      operation<ForgeCopy>(
          {.name = "scif.forge_copy",
           .summary = "Send a node an earlier message of that link, perhaps altered",
           .weight = 12}),
      operation<ForgeAhead>(
          {.name = "scif.forge_ahead",
           .summary = "Send an altered copy ahead of each of this node's next messages",
           .weight = 12}),
      operation<ForgeNodeIndex>(
          {.name = "scif.forge_index",
           .summary = "Write any index into a node's queue pair, and ring its doorbell"}),
      operation<ForgeStreamIndex>(
          {.name = "scif.forge_stream_index",
           .summary = "Write any index into the queue pair of an endpoint's peer",
           .weight = 2}),
  };
  for (Operation& lie : all) {
    lie.conduct = Conduct::lie;
    lie.actor_suffixes = ".liar";
  }
  return all;
}

}  // namespace fabscope::scif
