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

/// The node in the second argument, if there is a ring to it.
Peer* victim(Driver& driver, const Call& call) {
  if (call.values[1] > max_node_id) return nullptr;
  Peer& peer = driver.peer(static_cast<NodeId>(call.number(1)));
  return peer.link && peer.link->queue_pair.joined() ? &peer : nullptr;
}

std::int64_t slip_in(Driver& driver, Peer& peer, const Message& message) {
  const Lying liar(driver);
  return driver.transmit(peer, message) ? 0 : -ENOMEM;
}

Task<std::int64_t> forge_message(Driver& driver, Call& call) {
  Peer* peer = victim(driver, call);
  if (peer == nullptr) co_return -ENODEV;
  const auto part = [&](unsigned index) { return call.values[7] >> (48 - 16 * index); };
  co_return slip_in(driver, *peer,
                    {{static_cast<NodeId>(part(0)), static_cast<Port>(part(1))},
                     {static_cast<NodeId>(part(2)), static_cast<Port>(part(3))},
                     Opcode{call.number(2)},
                     {call.values[3], call.values[4], call.values[5], call.values[6]}});
}

constexpr std::uint64_t no_payload = 4;

Task<std::int64_t> forge_copy(Driver& driver, Call& call) {
  Peer* peer = victim(driver, call);
  if (peer == nullptr || peer->link->history.empty()) co_return -ENODEV;
  const std::deque<Message>& history = peer->link->history;
  Message message = history[call.values[2] % history.size()];
  if (call.number(3) != 0) message.uop = Opcode{call.number(3)};
  std::ranges::rotate(message.payload, message.payload.end() - call.number(6));
  if (call.values[4] != no_payload) message.payload[call.values[4]] = call.values[5];
  co_return slip_in(driver, *peer, message);
}

Task<std::int64_t> forge_ahead(Driver& driver, Call& call) {
  driver.eavesdropper = [&driver, word = call.values[1], value = call.values[2],
                         skip = call.values[3],
                         left = call.values[4]](Peer& to, Message message) mutable {
    if (skip != 0) return skip-- != 0;
    if (std::exchange(message.payload[word], value) != value) slip_in(driver, to, message);
    return --left != 0;
  };
  co_return 0;
}

std::int64_t write_index(Driver& driver, const QueuePair* pair, const Call& call,
                         std::size_t first) {
  if (pair == nullptr || !pair->joined()) return -ENODEV;
  const Lying liar(driver);
  pair->set_remote(call.number(first) == 0 ? qp::local_write : qp::local_read,
                   call.values[first + 1]);
  return 0;
}

Task<std::int64_t> forge_node_index(Driver& driver, Call& call) {
  const Peer* peer = victim(driver, call);
  if (peer == nullptr) co_return -ENODEV;
  const Link& link = *peer->link;
  write_index(driver, &link.queue_pair, call, 2);
  const ActingAs liar(driver.tracer, driver.fabric.liar);
  link.queue_pair.path().ring(link.remote_doorbell);
  co_return 0;
}

Task<std::int64_t> forge_stream_index(Endpoint& endpoint, Call& call) {
  co_return write_index(endpoint.driver, endpoint.queue_pair.get(), call, 1);
}

/// The first handles of three nodes, and the first windows.
constexpr auto likely_words = [] {
  std::array<std::uint64_t, 24> words{first_automatic_offset, remote_fence, 14, 1, 2, UINT64_MAX};
  for (std::size_t index = 6; index < words.size(); ++index)
    words[index] = (index / 3 - 1) << 4U | index % 3;
  return words;
}();

}  // namespace

std::vector<Operation> lies() {
  using Type = Argument::Type;
  static constexpr std::array<std::uint64_t, 4> routes{
      0x0001'0440'0000'0802, 0x0000'0440'0001'0802, 0x0002'0000'0001'0000, 0x0001'0000'0002'0000};
  static constexpr std::array<std::uint64_t, 5> indices{0, message_size, endpoint_qp_size - 1,
                                                        node_qp_size, UINT32_MAX};
  const auto word = [](std::string_view name) {
    return Argument{.name = name,
                    .fallback = 0,
                    .max = UINT64_MAX,
                    .usual_max = UINT64_MAX,
                    .notable = likely_words,
                    .format = Format::address};
  };
  const Argument index{.name = "index", .type = Type::word, .words = "write read"};
  const Argument value{.name = "value", .usual_max = node_qp_size, .notable = indices};
  std::vector<Operation> all{
      {.name = "scif.forge",
       .summary = "Put any message into the ring to a node",
       .arguments = {fabric_argument,
                     node_argument,
                     {.name = "uop", .usual_max = raw(Opcode::test) + 2, .stress = UINT32_MAX},
                     word("p0"),
                     word("p1"),
                     word("p2"),
                     word("p3"),
                     {.name = "route",
                      .summary = "src.node, src.port, dst.node and dst.port, four hex digits each",
                      .fallback = 0,
                      .max = UINT64_MAX,
                      .usual_max = UINT64_MAX,
                      .notable = routes,
                      .format = Format::address}},
       .weight = 8,
       .run = on_driver<forge_message>},
      {.name = "scif.forge_copy",
       .summary = "Send a node an earlier message of that link, perhaps altered",
       .arguments = {fabric_argument,
                     node_argument,
                     {.name = "back",
                      .summary = "0 for the latest, in either direction",
                      .fallback = 0,
                      .usual_max = 15},
                     {.name = "uop",
                      .summary = "0 to keep it",
                      .fallback = 0,
                      .usual_max = raw(Opcode::test)},
                     {.name = "change",
                      .type = Type::word,
                      .fallback = no_payload,
                      .words = "p0 p1 p2 p3 nothing"},
                     word("value"),
                     {.name = "shift",
                      .summary = "first, move each payload word on by this many",
                      .fallback = 0,
                      .max = 3,
                      .usual_max = 3}},
       .weight = 12,
       .run = on_driver<forge_copy>},
      {.name = "scif.forge_ahead",
       .summary = "Send an altered copy ahead of each of this node's next messages",
       .arguments = {fabric_argument,
                     {.name = "change", .type = Type::word, .words = "p0 p1 p2 p3"},
                     word("value"),
                     {.name = "skip",
                      .summary = "messages to leave alone first",
                      .fallback = 0,
                      .usual_max = 15},
                     {.name = "count", .fallback = 1, .min = 1, .usual_max = 8}},
       .weight = 12,
       .run = on_driver<forge_ahead>},
      {.name = "scif.forge_index",
       .summary = "Write any index into a node's queue pair, and ring its doorbell",
       .arguments = {fabric_argument, node_argument, index, value},
       .run = on_driver<forge_node_index>},
      {.name = "scif.forge_stream_index",
       .summary = "Write any index into the queue pair of an endpoint's peer",
       .arguments = {endpoint_argument, index, value},
       .weight = 2,
       .run = on_endpoint<forge_stream_index>},
  };
  for (Operation& operation : all) {
    operation.conduct = Conduct::lie;
    operation.actor_suffixes = ".liar";
  }
  return all;
}

}  // namespace fabscope::scif
