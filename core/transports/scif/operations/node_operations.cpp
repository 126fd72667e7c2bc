#include <bit>

#include "core/scenario/age.h"
#include "core/transports/scif/operations/operations.h"

namespace fabscope::scif {
namespace {

constexpr std::uint64_t second_ns = 1'000'000'000;
constexpr std::uint64_t day_ns = 86'400 * second_ns;
constexpr std::array<std::uint64_t, 4> outages{10'000, 6 * second_ns, 12 * second_ns,
                                               40 * second_ns};

struct CardHandle final : Resource {
  static constexpr std::string_view type_name = "scif.card";

  explicit CardHandle(Card& target) : card(target) {
    subject = card.node.subject;
    implementer = card.fabric.host().subject.id;
  }
  Node* as_node() override { return &card.node; }
  Card& card;
};

constexpr Argument choice(std::string_view name, std::string_view summary, std::uint64_t fallback,
                          std::string_view words, std::span<const std::uint64_t> generated = {}) {
  return {
      .name = name, .summary = summary, .fallback = fallback, .words = words, .notable = generated};
}

struct DeclareFabric : Arguments {
  static constexpr std::array watching{raw(Watchdog::stop), raw(Watchdog::reboot)};
  static constexpr std::array<std::uint64_t, 2> cpu_models{45, 62};
  static constexpr std::array<std::uint64_t, 2> small_rings{256, 1024};

  Node* host = take({.name = "on", .summary = "the host"});
  Options options{
      .host_version = take(
          {.name = "version", .summary = "the host's", .fallback = version, .max = UINT16_MAX}),
      .timeout = take({.name = "timeout",
                       .summary = "NODE_ALIVE_TIMEOUT",
                       .fallback = 30 * second_ns,
                       .min = second_ns / 1000,
                       .max = day_ns}),
      .watchdog = take(choice("watchdog", "what becomes of a silent card", raw(Watchdog::reboot),
                              "off stop reboot", watching)),
      .cpu_model = take({.name = "cpu_model",
                         .summary = "45 and 62 allow proxy DMA",
                         .fallback = 0,
                         .max = UINT8_MAX,
                         .notable = cpu_models}),
      .last_port = take({.name = "last_port",
                         .summary = "the highest automatic port",
                         .fallback = UINT16_MAX,
                         .min = raw(first_automatic_port),
                         .max = UINT16_MAX,
                         .usual_max = raw(first_automatic_port) + 3}),
      .caching = take(choice("cache", "whether use_cache keeps temporary windows", 0, "off on")),
      .tests = take(choice("tests", "a test build, which knows TEST", 0, "off on")),
      .node_ring_size = take({.name = "node_ring",
                              .summary = "the bytes of a ring between nodes, a power of two",
                              .fallback = node_qp_size,
                              .min = 256,
                              .max = node_qp_size,
                              .notable = small_rings}),
      .age = take(age_argument("how many bytes each new ring has had"))};

  [[nodiscard]] ResourcePtr run() const {
    if (!std::has_single_bit(options.node_ring_size))
      throw InputError("node_ring is {}, which is no power of two", options.node_ring_size);
    return std::make_shared<Fabric>(machine(), *host, name(), options);
  }
};

struct DeclareCard : Arguments {
  static constexpr std::uint64_t unknown_numa = 255;
  static constexpr std::array<std::uint64_t, 1> by_itself{0};
  static constexpr std::array<std::uint64_t, 3> numa_nodes{0, 1, unknown_numa};

  Fabric* fabric = take({.name = "on", .summary = "the host's SCIF"});
  bool manual =
      take(choice("boot", "when the run begins, or by scif.boot", 0, "auto manual", by_itself));
  std::uint64_t numa = take({.name = "numa",
                             .summary = "its NUMA node; 255 if unknown",
                             .fallback = 0,
                             .max = unknown_numa,
                             .notable = numa_nodes});
  bool proxy = take(choice("proxy", "whether it asks for proxy DMA", 1, "off on"));

  [[nodiscard]] ResourcePtr run() const {
    Card::Options options{.boots = !manual, .proxy = proxy};
    if (numa != unknown_numa) options.numa_node = numa;
    return std::make_shared<CardHandle>(fabric->add_card(name(), options));
  }
};

/// Its `perform` runs as the host's tools would.
struct OnCard : Arguments {
  CardHandle* target = take({.name = "card"});

  Task<std::int64_t> run(this const auto& self) {
    Card& card = self.target->card;
    co_await card.fabric.first_boot();
    co_return co_await self.perform(card);
  }
};

struct BootCard : OnCard {
  static Task<int> perform(Card& card) { return card.fabric.host().boot(card); }
};

struct ExitCard : OnCard {
  static Task<int> perform(Card& card) { return card.exit(); }
};

struct ResetCard : OnCard {
  bool reboots = take(choice("then", "", 1, "stop reboot"));

  Task<int> perform(Card& card) const { return card.fabric.host().lose(card, reboots); }
};

struct SleepCard : OnCard {
  static Task<int> perform(Card& card) { return card.fabric.host().put_to_sleep(card); }
};

struct HangCard : OnCard {
  Time time = take({.name = "time",
                    .summary = "0 for until the machine heals",
                    .fallback = 0,
                    .max = day_ns,
                    .notable = outages});

  Task<int> perform(Card& card) const {
    co_return card.hang(time == Time() ? std::nullopt : std::optional(time));
  }
};

struct SetSmpt : OnCard {
  std::uint64_t entry =
      take({.name = "entry", .usual_max = smpt_entries - 1, .stress = smpt_entries});
  std::uint64_t address = take(
      {.name = "address", .max = UINT64_MAX, .usual_max = UINT64_MAX, .format = Format::address});

  Task<int> perform(Card& card) const { return card.fabric.host().set_smpt(card, entry, address); }
};

struct HoldDma : OnDriver {
  Time time = take({.name = "time", .max = day_ns, .notable = outages});

  Task<std::int64_t> perform(Driver& driver) const {
    driver.tracer.inject(driver.subject, names::hold_dma, static_cast<std::uint64_t>(time.count()));
    driver.dma_held_until = std::max(driver.dma_held_until, driver.tracer.now + time);
    co_return 0;
  }
};

struct Unload : OnDriver {
  Task<std::int64_t> run() const {
    co_await fabric->first_boot();
    const ActingAs driver(machine().tracer, fabric->host().subject.id);
    co_return fabric->host().unload();
  }
};

struct CountNodes : OnDriver {
  static Task<std::int64_t> perform(Driver& driver) {
    const std::optional<std::uint64_t> mask = co_await driver.online_nodes();
    if (!mask) co_return -ENODEV;
    driver.tracer.emit(driver.subject, {.action = Action::delivered, .name = "node_ids"},
                       NodeIds{.online = *mask, .self = driver.id});
    co_return std::popcount(*mask);
  }
};

Task<> run_handler(CallbackBody body, EventHandler& handler) {
  if (body) co_await body(handler.shared_from_this());
}

struct RegisterEvents : OnDriver {
  std::optional<CallbackBody> body =
      take({.name = "handler", .fallback = 0, .words = EventHandler::type_name});

  Task<std::int64_t> perform(Driver& driver) const {
    if (!body) co_return -EINVAL;
    const std::shared_ptr<EventHandler> handler = driver.register_events(name());
    handler->run = [statements = *body, &self = *handler](NodeEvent, NodeId) {
      return run_handler(statements, self);
    };
    give(handler);
    co_return 0;
  }
};

struct UnregisterEvents : Arguments {
  EventHandler* handler = take({.name = "handler"});

  void run() const { handler->driver->unregister_events(*handler); }
};

struct FreePhys : ToNode {
  Task<std::int64_t> perform(Driver& driver) const {
    if (raw(node) > max_node_id) co_return -ENODEV;
    co_return co_await driver.send(driver.peer(node), {.uop = Opcode::free_phys});
  }
};

struct SendTests : ToNode {
  std::uint64_t count = take({.name = "count", .fallback = 1, .usual_max = 4});

  Task<std::int64_t> perform(Driver& driver) const {
    if (raw(node) > max_node_id) co_return -ENODEV;
    co_return co_await driver.send_tests(driver.peer(node), count);
  }
};

}  // namespace

std::vector<Operation> node_operations() {
  return {
      operation<DeclareFabric>({.name = "scif",
                                .summary = "The SCIF driver on a host",
                                .makes = Fabric::type_name,
                                .actor_suffixes = ".driver,.liar"}),
      operation<DeclareCard>({.name = "mic",
                              .summary = "A Xeon Phi card, as a node of that name",
                              .makes = CardHandle::type_name,
                              .actor_suffixes = ".driver",
                              .is_node = true,
                              .runs_threads = true}),
      operation<BootCard>({.name = "scif.boot", .summary = "Start a card"}),
      operation<ExitCard>({.name = "scif.exit", .summary = "Have a card leave in order"}),
      operation<ResetCard>({.name = "scif.reset", .summary = "Treat a card as lost"}),
      operation<SleepCard>({.name = "scif.sleep",
                            .summary = "Put a card to sleep, unless a node uses it",
                            .weight = 2}),
      operation<HangCard>({.name = "scif.hang",
                           .summary = "Make a card's driver fall silent",
                           .conduct = Conduct::fault}),
      operation<HoldDma>({.name = "scif.hold_dma",
                          .summary = "Stop the DMA engine of this thread's node for a time",
                          .conduct = Conduct::fault}),
      operation<Unload>({.name = "scif.unload",
                         .summary = "Stop the cards and the host's driver",
                         .conduct = Conduct::teardown}),
      operation<CountNodes>(
          {.name = "scif.get_node_ids", .summary = "Count the nodes that are online"}),
      operation<RegisterEvents>({.name = "scif.event_register",
                                 .summary = "Have a callback run when a node is added or removed",
                                 .makes = EventHandler::type_name}),
      operation<UnregisterEvents>(
          {.name = "scif.event_unregister", .summary = "Remove such a callback", .consumes = true}),
      operation<SetSmpt>({.name = "scif.set_smpt",
                          .summary = "Send SMPT_SET, which only Knights Ferry gets upstream"}),
      operation<FreePhys>(
          {.name = "scif.free_phys", .summary = "Send FREE_PHYS, which nobody does upstream"}),
      operation<SendTests>(
          {.name = "scif.test", .summary = "Send the next TEST messages, in a test build"}),
  };
}

}  // namespace fabscope::scif
