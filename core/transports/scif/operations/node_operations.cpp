#include "core/scenario/core_operations.h"
#include "core/transports/scif/operations/operations.h"

namespace fabscope::scif {
namespace {

constexpr std::string_view card_type = "scif.card";
constexpr std::string_view handler_type = "scif.handler";
constexpr std::uint64_t second_ns = 1'000'000'000;
constexpr std::uint64_t day_ns = 86'400 * second_ns;

struct CardHandle final : Resource {
  explicit CardHandle(Card& target) : card(target) {
    subject = card.node.subject;
    implementer = card.fabric.host().subject.id;
  }
  Node* as_node() override { return &card.node; }
  Card& card;
};

ResourcePtr declare_fabric(Call& call) {
  return std::make_shared<Fabric>(
      *call.machine, call.node(0), call.name,
      Options{static_cast<std::uint16_t>(call.number(1)), call.duration(2),
              static_cast<Watchdog>(call.number(3)), call.number(4),
              static_cast<Port>(call.number(5)), call.number(6) != 0, call.number(7) != 0});
}

constexpr std::uint64_t unknown_numa = 255;

ResourcePtr declare_card(Call& call) {
  Card::Options options{.boots = call.number(1) == 0, .proxy = call.number(3) != 0};
  if (call.number(2) != unknown_numa) options.numa_node = call.number(2);
  return std::make_shared<CardHandle>(call.handle<Fabric>(0).add_card(call.name, options));
}

/// Runs `Body` for the card that is the first argument, as the host's tools would.
template <Task<int> (*Body)(Host&, Card&, const Call&)>
Task<std::int64_t> on_card(Call& call) {
  Card& card = call.handle<CardHandle>(0).card;
  co_await card.fabric.first_boot();
  co_return co_await Body(card.fabric.host(), card, call);
}

Task<int> boot_card(Host& host, Card& card, const Call& /*call*/) { return host.boot(card); }
Task<int> exit_card(Host& /*host*/, Card& card, const Call& /*call*/) { return card.exit(); }
Task<int> reset_card(Host& host, Card& card, const Call& call) {
  return host.lose(card, call.number(1) != 0);
}
Task<int> sleep_card(Host& host, Card& card, const Call& /*call*/) {
  return host.put_to_sleep(card);
}
Task<int> set_smpt(Host& host, Card& card, const Call& call) {
  return host.set_smpt(card, call.values[1], call.values[2]);
}
Task<int> hang_card(Host& /*host*/, Card& card, const Call& call) {
  co_return card.hang(call.values[1] == 0 ? std::nullopt : std::optional(call.duration(1)));
}

Task<std::int64_t> unload(Call& call) {
  auto& fabric = call.handle<Fabric>(0);
  co_await fabric.first_boot();
  const ActingAs driver(call.machine->tracer, fabric.host().subject.id);
  co_return fabric.host().unload();
}

Task<std::int64_t> hold_dma(Driver& driver, Call& call) {
  driver.tracer.inject(driver.subject, names::hold_dma, call.values[1]);
  driver.dma_held_until = std::max(driver.dma_held_until, driver.tracer.now + call.duration(1));
  co_return 0;
}

Task<std::int64_t> count_nodes(Driver& driver, Call& /*call*/) {
  const std::optional<std::uint64_t> mask = co_await driver.online_nodes();
  if (!mask) co_return -ENODEV;
  driver.tracer.emit(driver.subject, {.action = Action::delivered,
                                      .name = "node_ids",
                                      .shape = node_ids_shape,
                                      .values = {*mask, raw(driver.id)}});
  co_return std::popcount(*mask);
}

Task<> run_handler(CallbackBody body, EventHandler& handler) {
  if (body) co_await body(handler.shared_from_this());
}

Task<std::int64_t> register_events(Driver& driver, Call& call) {
  const std::optional<CallbackBody> body = call.callback(1);
  if (!body) co_return -EINVAL;
  const std::shared_ptr<EventHandler> handler = driver.register_events(call.name);
  handler->run = [body = *body, &self = *handler](NodeEvent, NodeId) {
    return run_handler(body, self);
  };
  call.made = handler;
  co_return 0;
}

std::int64_t unregister_events(Call& call) {
  const auto& handler = call.handle<EventHandler>(0);
  handler.driver->unregister_events(handler);
  return 0;
}

Task<std::int64_t> free_phys(Driver& driver, Call& call) {
  if (call.values[1] > max_node_id) co_return -ENODEV;
  const Message message{.uop = Opcode::free_phys};
  co_return co_await driver.send(driver.peer(static_cast<NodeId>(call.number(1))), message);
}

Task<std::int64_t> send_tests(Driver& driver, Call& call) {
  if (call.values[1] > max_node_id) co_return -ENODEV;
  co_return co_await driver.send_tests(driver.peer(static_cast<NodeId>(call.number(1))),
                                       call.values[2]);
}

using Type = Argument::Type;

constexpr Argument choice(std::string_view name, std::string_view summary, std::uint64_t fallback,
                          std::string_view words, std::span<const std::uint64_t> generated = {}) {
  return {.name = name,
          .type = Type::word,
          .summary = summary,
          .fallback = fallback,
          .words = words,
          .notable = generated};
}

std::vector<Operation> declarations() {
  static constexpr std::array<std::uint64_t, 2> watching{raw(Watchdog::stop),
                                                         raw(Watchdog::reboot)};
  static constexpr std::array<std::uint64_t, 2> cpu_models{45, 62};
  static constexpr std::array<std::uint64_t, 1> by_itself{0};
  static constexpr std::array<std::uint64_t, 3> numa_nodes{0, 1, unknown_numa};
  return {
      {.name = "scif",
       .summary = "The SCIF driver on a host",
       .arguments =
           {{.name = "on", .type = Type::handle, .summary = "the host", .words = handle_type::node},
            {.name = "version", .summary = "the host's", .fallback = version, .max = UINT16_MAX},
            {.name = "timeout",
             .type = Type::duration,
             .summary = "NODE_ALIVE_TIMEOUT",
             .fallback = 30 * second_ns,
             .min = second_ns / 1000,
             .max = day_ns},
            choice("watchdog", "what becomes of a silent card", raw(Watchdog::reboot),
                   "off stop reboot", watching),
            {.name = "cpu_model",
             .summary = "45 and 62 allow proxy DMA",
             .fallback = 0,
             .max = UINT8_MAX,
             .notable = cpu_models},
            {.name = "last_port",
             .summary = "the highest automatic port",
             .fallback = UINT16_MAX,
             .min = raw(first_automatic_port),
             .max = UINT16_MAX,
             .usual_max = raw(first_automatic_port) + 3},
            choice("cache", "whether use_cache keeps temporary windows", 0, "off on"),
            choice("tests", "a test build, which knows TEST", 0, "off on")},
       .makes = fabric_type,
       .declare = declare_fabric,
       .actor_suffixes = ".driver,.liar"},
      {.name = "mic",
       .summary = "A Xeon Phi card, as a node of that name",
       .arguments = {{.name = "on",
                      .type = Type::handle,
                      .summary = "the host's SCIF",
                      .words = fabric_type},
                     choice("boot", "when the run begins, or by scif.boot", 0, "auto manual",
                            by_itself),
                     {.name = "numa",
                      .summary = "its NUMA node; 255 if unknown",
                      .fallback = 0,
                      .max = unknown_numa,
                      .notable = numa_nodes},
                     choice("proxy", "whether it asks for proxy DMA", 1, "off on")},
       .makes = card_type,
       .declare = declare_card,
       .actor_suffixes = ".driver",
       .is_node = true,
       .runs_threads = true},
  };
}

}  // namespace

std::vector<Operation> node_operations() {
  static constexpr std::array<std::uint64_t, 4> outages{10'000, 6 * second_ns, 12 * second_ns,
                                                        40 * second_ns};
  const Argument card{.name = "card", .type = Type::handle, .words = card_type};
  std::vector<Operation> all = declarations();
  all.insert(
      all.end(),
      {{.name = "scif.boot",
        .summary = "Start a card",
        .arguments = {card},
        .run = on_card<boot_card>},
       {.name = "scif.exit",
        .summary = "Have a card leave in order",
        .arguments = {card},
        .run = on_card<exit_card>},
       {.name = "scif.reset",
        .summary = "Treat a card as lost",
        .arguments = {card, choice("then", "", 1, "stop reboot")},
        .run = on_card<reset_card>},
       {.name = "scif.sleep",
        .summary = "Put a card to sleep, unless a node uses it",
        .arguments = {card},
        .weight = 2,
        .run = on_card<sleep_card>},
       {.name = "scif.hang",
        .summary = "Make a card's driver fall silent",
        .arguments = {card,
                      {.name = "time",
                       .type = Type::duration,
                       .summary = "0 for until the machine heals",
                       .fallback = 0,
                       .max = day_ns,
                       .notable = outages}},
        .conduct = Conduct::fault,
        .run = on_card<hang_card>},
       {.name = "scif.hold_dma",
        .summary = "Stop the DMA engine of this thread's node for a time",
        .arguments = {fabric_argument,
                      {.name = "time", .type = Type::duration, .max = day_ns, .notable = outages}},
        .conduct = Conduct::fault,
        .run = on_driver<hold_dma>},
       {.name = "scif.unload",
        .summary = "Stop the cards and the host's driver",
        .arguments = {fabric_argument},
        .conduct = Conduct::teardown,
        .run = unload},
       {.name = "scif.get_node_ids",
        .summary = "Count the nodes that are online",
        .arguments = {fabric_argument},
        .run = on_driver<count_nodes>},
       {.name = "scif.event_register",
        .summary = "Have a callback run when a node is added or removed",
        .arguments =
            {fabric_argument,
             {.name = "handler", .type = Type::callback, .fallback = 0, .words = handler_type}},
        .makes = handler_type,
        .run = on_driver<register_events>},
       {.name = "scif.event_unregister",
        .summary = "Remove such a callback",
        .arguments = {{.name = "handler", .type = Type::handle, .words = handler_type}},
        .consumes = true,
        .run_at_once = unregister_events},
       {.name = "scif.set_smpt",
        .summary = "Send SMPT_SET, which only Knights Ferry gets upstream",
        .arguments = {card,
                      {.name = "entry", .usual_max = smpt_entries - 1, .stress = smpt_entries},
                      {.name = "address",
                       .max = UINT64_MAX,
                       .usual_max = UINT64_MAX,
                       .format = Format::address}},
        .run = on_card<set_smpt>},
       {.name = "scif.free_phys",
        .summary = "Send FREE_PHYS, which nobody does upstream",
        .arguments = {fabric_argument, node_argument},
        .run = on_driver<free_phys>},
       {.name = "scif.test",
        .summary = "Send the next TEST messages, in a test build",
        .arguments = {fabric_argument,
                      node_argument,
                      {.name = "count", .fallback = 1, .usual_max = 4}},
        .run = on_driver<send_tests>}});
  return all;
}

}  // namespace fabscope::scif
