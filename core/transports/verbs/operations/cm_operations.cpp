// Connections through the connection manager, each in one call as with a synchronous identifier.

#include "core/transports/verbs/model/cm_id.h"
#include "core/transports/verbs/operations/operations.h"

namespace fabscope::verbs {
namespace {

/// An identifier with a channel of its own.
struct Endpoint : Resource {
  Endpoint(Adapter& adapter, const Naming& naming)
      : channel(adapter.make<CmChannel>(adapter, naming).object) {
    if (channel) subject = channel->subject;
  }
  /// `id` stays null if the adapter is full.
  void make_id() {
    if (channel)
      id = channel->adapter.make<CmId>(Naming{subject, "id"}, channel, PortSpace::tcp).object;
  }
  /// Gives 0 at that event, or an errno for any other.
  Task<int> expect(CmEvent wanted, Notice& notice) const {
    if (const int error = co_await channel->take(notice, true)) co_return error;
    const auto event = static_cast<CmEvent>(notice.type);
    if (event == wanted) co_return 0;
    if (event == CmEvent::rejected) co_return -ECONNREFUSED;
    co_return notice.status < 0 ? notice.status : -ECONNRESET;
  }
  [[nodiscard]] int close() const { return channel ? channel->destroy() : 0; }

  std::shared_ptr<CmChannel> channel;
  std::shared_ptr<CmId> id;
};

struct Listener final : Endpoint {
  static constexpr std::string_view type_name = "verbs.listener";
  using Endpoint::Endpoint;
};

struct Connection final : Endpoint {
  static constexpr std::string_view type_name = "verbs.connection";
  using Endpoint::Endpoint;

  /// Takes the queue pair to RTS.
  [[nodiscard]] int start() const {
    for (const QpState state : {QpState::init, QpState::rtr, QpState::rts}) {
      QpAttributes attributes{.state = state};
      AddressVector vector;
      if (pair->destroyed) return -EINVAL;
      if (const int error = id->attributes_for(attributes, vector)) return error;
      if (const int error = pair->modify(attributes, vector)) return error;
    }
    return 0;
  }
  [[nodiscard]] ConnectionParameters parameters() const {
    return {.qpn = pair->number,
            .responder_resources = limit::reads,
            .initiator_depth = limit::reads,
            .retry_count = 7,
            .rnr_retry = roce::unlimited_rnr_retry};
  }

  std::shared_ptr<QueuePair> pair;
};

constexpr Argument port_argument{.name = "port", .fallback = 7471, .max = UINT16_MAX, .stress = 2};

struct EndpointMaker : Maker {
  /// One that has failed is closed.
  [[nodiscard]] std::int64_t finish(const std::shared_ptr<Endpoint>& made, int error) const {
    if (error == 0)
      give(made);
    else
      static_cast<void>(made->close());
    return error;
  }
};

struct Listen : EndpointMaker {
  Hca* hca = take(own_handle("hca"));
  std::uint16_t port = take(port_argument);

  [[nodiscard]] std::int64_t run() const {
    const auto listener = std::make_shared<Listener>(*hca, naming_on(*hca));
    listener->make_id();
    const int error = listener->id ? listener->id->bind({.port = port}) : -ENOMEM;
    return finish(listener, error == 0 ? listener->id->listen(0) : error);
  }
};

struct Dialler : EndpointMaker {
  std::shared_ptr<QueuePair> pair = take(own_handle("qp"));

  static Task<int> connect(Connection& connection, SocketAddress to) {
    if (!connection.id) co_return -ENOMEM;
    CmId& id = *connection.id;
    Notice notice;
    int error = id.resolve_address({}, to);
    if (error == 0) error = co_await connection.expect(CmEvent::address_resolved, notice);
    if (error == 0) error = id.resolve_route();
    if (error == 0) error = co_await connection.expect(CmEvent::route_resolved, notice);
    if (error == 0) error = id.connect(connection.parameters(), {});
    if (error == 0) error = co_await connection.expect(CmEvent::connect_response, notice);
    if (error == 0) error = connection.start();
    co_return error == 0 ? id.establish() : error;
  }

  Task<std::int64_t> dial(SocketAddress to) const {
    const auto connection = std::make_shared<Connection>(pair->adapter, naming_on(pair->adapter));
    connection->pair = pair;
    connection->make_id();
    const int error = co_await connect(*connection, to);
    co_return finish(connection, error);
  }
};

struct Dial : Dialler {
  Hca* target = take({.name = "to"});
  std::uint16_t port = take(port_argument);

  Task<std::int64_t> run() const { return dial({.ip = target->plug.ip, .port = port}); }
};

struct DialOutside : Dialler {
  std::uint32_t host = take(outside_host_argument);
  std::uint16_t port = take(port_argument);

  Task<std::int64_t> run() const { return dial({.ip = Switch::subnet | host, .port = port}); }
};

struct Accept : EndpointMaker {
  Listener* listener = take(own_handle("listener"));
  std::shared_ptr<QueuePair> pair = take(own_handle("qp"));

  Task<std::int64_t> run() const {
    Notice notice;
    if (const int error = co_await listener->expect(CmEvent::connect_request, notice))
      co_return error;
    Adapter& adapter = listener->id->adapter;
    const auto connection = std::make_shared<Connection>(adapter, naming_on(adapter));
    if (!connection->channel) co_return -ENOMEM;
    connection->pair = pair;
    connection->id = notice.newcomer->shared_as<CmId>();
    connection->id->migrate(connection->channel);
    int error = &pair->adapter == &adapter ? connection->start() : -EINVAL;
    if (error == 0) error = connection->id->accept(connection->parameters(), {});
    if (error == 0) error = co_await connection->expect(CmEvent::established, notice);
    co_return finish(connection, error);
  }
};

struct Reject : Arguments {
  Listener* listener = take(own_handle("listener"));

  Task<std::int64_t> run() const {
    Notice notice;
    if (const int error = co_await listener->expect(CmEvent::connect_request, notice))
      co_return error;
    const int result = notice.newcomer->shared_as<CmId>()->reject(0, {});
    notice.newcomer->destroy();
    co_return result;
  }
};

struct Disconnect : Arguments {
  Connection* connection = take(own_handle("connection"));

  Task<std::int64_t> run() const {
    QueuePair& pair = *connection->pair;
    if (!pair.destroyed && pair.state() != QpState::reset)
      pair.modify({.mask = attribute::state, .state = QpState::error}, {});
    connection->id->disconnect();
    Notice notice;
    const int error = connection->id->state() == CmState::disconnect_sent
                          ? co_await connection->expect(CmEvent::disconnected, notice)
                          : 0;
    static_cast<void>(connection->close());
    co_return error;
  }
};

struct Unlisten : Arguments {
  Listener* listener = take(own_handle("listener"));

  [[nodiscard]] std::int64_t run() const { return listener->close(); }
};

}  // namespace

Operation dial_outside_operation() {
  return operation<DialOutside>(
      {.name = "verbs.dial_outside",
       .summary = "Connect a new RC queue pair to a listener on the wire, and wait for that",
       .makes = Connection::type_name,
       .conduct = Conduct::manual,
       .needs_partner = true});
}

std::vector<Operation> cm_operations() {
  return {
      operation<Listen>({.name = "verbs.listen",
                         .summary = "Listen on a port of the connection manager",
                         .makes = Listener::type_name}),
      operation<Unlisten>({.name = "verbs.unlisten",
                           .summary = "Stop listening, and reject the requests that are waiting",
                           .consumes = true}),
      operation<Dial>({.name = "verbs.dial",
                       .summary = "Connect a new RC queue pair to a listener, and wait for that",
                       .makes = Connection::type_name,
                       .needs_partner = true}),
      operation<Accept>({.name = "verbs.accept",
                         .summary = "Wait for a request, and connect a new RC queue pair to it",
                         .makes = Connection::type_name,
                         .needs_partner = true}),
      operation<Reject>({.name = "verbs.reject",
                         .summary = "Wait for a request, and reject it",
                         .needs_partner = true}),
      operation<Disconnect>({.name = "verbs.disconnect",
                             .summary = "Flush the queue pair, and wait for the peer to disconnect",
                             .consumes = true})};
}

}  // namespace fabscope::verbs
