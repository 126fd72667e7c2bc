#include "fuzz/generator.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/scenario/core_operations.h"
#include "fuzz/draws.h"
#include "fuzz/handle_uses.h"
#include "replay/record.h"

namespace fabscope {
namespace {

class Generator {
 public:
  Generator(const Registry& registry, const FuzzPlan& plan, ByteView bytes)
      : registry_(registry),
        plan_(plan),
        draws_(bytes),
        honest_(!draws_.one_in(2)),
        lying_(plan.lies == Lies::always || (plan.lies == Lies::sometimes && !honest_)),
        scenario_(draws_.pick(plan.stages)),
        uses_(scenario_, registry) {}

  FuzzCase generate() {
    constexpr std::uint64_t max_statements = 24;
    constexpr std::uint64_t max_faults = 3;
    vary_machine();
    for (std::uint64_t count = draws_.between(0, max_faults); count > 0; --count) add_fault();
    const std::vector<const Operation*> menu = operations_for(false);
    for (std::uint64_t count = draws_.between(1, max_statements); count > 0; --count) {
      const std::size_t thread = draws_.between(0, scenario_.threads.size() - 1);
      add_step(*draws_.pick(menu), {&scenario_.threads[thread].body, thread});
      if (draws_.rest().empty()) break;
    }
    wind_up();
    return {std::move(scenario_), draws_.rest()};
  }

 private:
  struct Place {
    Statements* body;
    std::size_t thread = 0;
    std::string_view self_type;  ///< Set in a callback.
  };

  [[nodiscard]] const Operation& core(std::string_view name) const {
    return *registry_.find_operation(name);
  }

  std::size_t add_thread(std::size_t home) {
    const std::size_t variable = uses_.add(handle_type::thread, {.home = home});
    scenario_.threads.push_back({variable, home});
    if (!honest_) excuse(scenario_.variables[variable].name);
    return scenario_.threads.size() - 1;
  }

  /// Draws the settings that the stage leaves at their defaults, and adds a lock and threads.
  void vary_machine() {
    for (Statement& declaration : scenario_.declarations)
      for (std::size_t index = 0; const Argument& argument : declaration.operation->arguments) {
        std::uint64_t& value = declaration.values[index++];
        if (argument.type != Argument::Type::handle && argument.type != Argument::Type::callback &&
            value == argument.fallback)
          value = plain_value(argument);
      }
    const Operation* lock = registry_.find_declaration(handle_type::lock);
    scenario_.declarations.push_back(
        {.operation = lock, .variable = uses_.add(handle_type::lock, {.made_by = lock})});
    if (!honest_) {
      for (const Scenario::ThreadPlan& thread : scenario_.threads)
        excuse(scenario_.variables[thread.variable].name);
      // A caller's mistake can kill one end, and the other then sees a dead network.
      excuse(network_actor);
    }
    for (std::uint64_t count = draws_.between(0, 2); count > 0; --count)
      add_thread(draws_.pick(scenario_.threads).home);
  }

  void excuse(std::string_view actor) {
    if (std::ranges::find(scenario_.excused, actor) == scenario_.excused.end())
      scenario_.excused.emplace_back(actor);
  }

  /// The liar belongs to the device that the statement names first, or else to any of its kind.
  void excuse_liar(const Statement& statement) {
    const Operation& lie = *statement.operation;
    const bool named = !lie.arguments.empty() && lie.arguments[0].type == Argument::Type::handle &&
                       statement.values[0] >= reference::first &&
                       !uses_[statement.values[0] - reference::first].maker;
    for (const Statement& declaration : scenario_.declarations) {
      const std::size_t device = declaration.variable.value_or(0);
      if (declaration.operation->transport == lie.transport &&
          declaration.operation->actor_suffixes.contains(lie.actor_suffixes) &&
          (!named || statement.values[0] == reference::first + device))
        excuse(fmt::format("{}{}", scenario_.variables[device].name, lie.actor_suffixes));
    }
  }

  void add_fault() {
    constexpr std::array<std::uint32_t, 3> rates{20'000, 100'000, 400'000};
    constexpr std::uint64_t max_delay_ns = 100'000;
    FaultSpec fault{.type = static_cast<FaultType>(draws_.between(0, fault_names.size() - 1))};
    if (draws_.one_in(2)) {
      fault.rate = {draws_.pick(rates)};
    } else {
      fault.first = draws_.between(1, 40);
      fault.times = draws_.one_in(4) ? draws_.between(1, 40) : 1;
    }
    if (fault.type == FaultType::delay || fault.type == FaultType::reorder)
      fault.delay = Time(draws_.between(1, max_delay_ns));
    if (fault.type == FaultType::fail_command)
      fault.status = static_cast<std::uint8_t>(draws_.between(1, 0x51));
    scenario_.faults.push_back(std::move(fault));
    excuse(network_actor);
  }

  [[nodiscard]] bool allows(const Operation& operation, bool callback) const {
    if (callback && (!operation.makes.empty() || operation.needs_partner)) return false;
    switch (operation.conduct) {
      case Conduct::reentrant: return true;
      case Conduct::ordinary:
      case Conduct::fault: return !honest_ || !callback;
      case Conduct::teardown:
      case Conduct::misuse: return !honest_ || operation.name == handle_type::lock;
      case Conduct::lie: return lying_ && (!honest_ || !callback);
      default: return false;
    }
  }

  [[nodiscard]] std::vector<const Operation*> operations_for(bool callback) const {
    std::vector<const Operation*> menu;
    for (const Operation* operation : plan_.operations)
      if (allows(*operation, callback)) menu.insert(menu.end(), operation->weight, operation);
    return menu;
  }

  std::uint64_t plain_value(const Argument& argument) {
    if (argument.type == Argument::Type::word && argument.notable.empty())
      return draws_.between(0, static_cast<std::uint64_t>(std::ranges::count(argument.words, ' ')));
    if (argument.fallback && !draws_.one_in(2)) return *argument.fallback;
    if (!honest_ && argument.stress != 0 && draws_.one_in(4))
      return draws_.quantity(argument.stress_min, std::max(argument.stress_min, argument.stress));
    if (!argument.notable.empty() && (argument.usual_max == 0 || !draws_.one_in(2)))
      return draws_.pick(argument.notable);
    if (argument.usual_max == 0) return argument.fallback.value_or(argument.usual_min);
    return draws_.quantity(argument.usual_min, std::max(argument.usual_min, argument.usual_max));
  }

  /// Makes a handle of the type first if there is none to use. Nothing if none can be made.
  std::optional<std::uint64_t> handle_value(const Argument& argument, bool consumed,
                                            const Place& place, unsigned depth) {
    constexpr unsigned max_depth = 6;
    const bool in_callback = !place.self_type.empty();
    if (argument.words == place.self_type && (honest_ || !draws_.one_in(4))) return reference::self;
    if (argument.fallback && ((honest_ && !argument.harmless) || !draws_.one_in(4)))
      return reference::absent;
    const bool careful = honest_ || !draws_.one_in(8);
    std::vector<std::size_t> fitting =
        uses_.fitting(argument, {place.thread, careful, consumed && honest_});
    // A callback may run at any time, so a correct one relies only on what is never released.
    if (in_callback && honest_)
      std::erase_if(fitting, [&](std::size_t variable) { return uses_[variable].maker; });
    if (fitting.empty()) {
      const auto maker = std::ranges::find(plan_.operations, argument.words, &Operation::makes);
      if (maker == plan_.operations.end() || in_callback || depth == max_depth ||
          !add_operation(**maker, place, depth + 1))
        return std::nullopt;
      fitting.push_back(place.body->back().variable.value_or(0));
    }
    const std::size_t chosen = draws_.pick(fitting);
    uses_.note_use(chosen, place.thread, false);
    return reference::first + chosen;
  }

  std::uint64_t callback_value(const Argument& argument, const Place& place) {
    constexpr std::size_t max_callbacks = 3;
    const std::uint64_t way = draws_.between(0, 15);
    if (way < 10) return reference::absent;
    if (way == 15) return reference::self;
    const std::size_t index =
        draws_.between(0, std::min(scenario_.callbacks.size(), max_callbacks - 1));
    if (index < scenario_.callbacks.size())
      return scenario_.callbacks[index].self_type == argument.words ? reference::first + index
                                                                    : reference::absent;
    // A limit on its runs ends any chain of callbacks that cause each other.
    scenario_.callbacks.push_back(
        {fmt::format("callback_{}", index), draws_.between(1, 4), {}, argument.words});
    const std::vector<const Operation*> menu = operations_for(true);
    Statements body;
    for (std::uint64_t count = draws_.between(1, 2); count > 0; --count)
      add_step(*draws_.pick(menu), {&body, place.thread, argument.words});
    scenario_.callbacks[index].body = std::move(body);
    return reference::first + index;
  }

  /// False if there is no handle for it.
  bool add_operation(const Operation& operation, const Place& place, unsigned depth = 0) {
    Statement statement{.operation = &operation};
    for (std::size_t index = 0; index < operation.arguments.size(); ++index) {
      const Argument& argument = operation.arguments[index];
      std::optional<std::uint64_t> value;
      if (argument.type == Argument::Type::handle)
        value = handle_value(argument, operation.consumes && index == 0, place, depth);
      else
        value = argument.type == Argument::Type::callback ? callback_value(argument, place)
                                                          : plain_value(argument);
      if (!value) return false;
      statement.values[index] = *value;
    }
    if (operation.consumes && place.self_type.empty())
      uses_.note_use(statement.values[0] - reference::first, place.thread, true);
    if (!operation.makes.empty())
      statement.variable = uses_.add(
          operation.makes, {scenario_.threads[place.thread].home, place.thread, &operation});
    if (operation.conduct == Conduct::fault) excuse(network_actor);
    if (operation.conduct == Conduct::lie) excuse_liar(statement);
    place.body->push_back(std::move(statement));
    return true;
  }

  void add_step(const Operation& operation, const Place& place) {
    constexpr std::uint64_t max_repeats = 70;
    if (!add_operation(operation, place)) return;
    Statements& body = *place.body;
    if (operation.name == handle_type::lock && honest_) {
      const EventValues lock = body.back().values;
      add_operation(core("sleep"), place);
      body.push_back({.operation = &core("unlock"), .values = lock});
    } else if (operation.transport != core_transport && operation.makes.empty() &&
               !operation.consumes && place.self_type.empty() && draws_.one_in(4)) {
      Statement repeat{.count = draws_.between(2, draws_.one_in(8) ? max_repeats : 8)};
      repeat.body.push_back(std::move(body.back()));
      body.back() = std::move(repeat);
    }
  }

  void append(std::size_t thread, const Operation& operation, std::size_t variable) {
    Statement statement{.operation = &operation};
    for (std::size_t index = 0; index < operation.arguments.size(); ++index)
      statement.values[index] = operation.arguments[index].fallback.value_or(0);
    if (!operation.arguments.empty() && operation.arguments[0].type == Argument::Type::handle)
      statement.values[0] = reference::first + variable;
    scenario_.threads[thread].body.push_back(std::move(statement));
  }

  /// A random program may wait for a call that no thread makes. That is nobody's fault, so such
  /// waits are ended by signals, but only once the rules have seen the machine idle.
  void end_lonely_waits(std::size_t steward) {
    if (std::ranges::none_of(plan_.operations, &Operation::needs_partner)) return;
    const Operation& wait = core("wait");
    std::size_t wait_count = 0;
    for (const Scenario::ThreadPlan& thread : scenario_.threads)
      wait_count +=
          static_cast<std::size_t>(std::ranges::count(thread.body, &wait, &Statement::operation));
    for (std::size_t round = 0; round <= wait_count; ++round) append(steward, wait, 0);
    for (std::size_t thread = 0; thread < steward; ++thread) {
      append(steward, core("signal"), scenario_.threads[thread].variable);
      scenario_.threads[steward].body.back().values[1] = UINT32_MAX;
    }
  }

  void wind_up() {
    const std::size_t steward = add_thread(uses_.node_of(scenario_.threads[0].home));
    end_lonely_waits(steward);
    for (std::size_t thread = 0; thread < steward; ++thread)
      append(steward, core("join"), scenario_.threads[thread].variable);
    append(steward, core("heal"), 0);
    append(steward, core("wait"), 0);

    // Handles go newest first, each on its own node where it has to.
    std::size_t closer = steward;
    const auto release = [&](const Operation& operation, std::size_t variable) {
      const std::size_t home = uses_[variable].home;
      if (operation.arguments[0].local && scenario_.threads[closer].home != home) {
        const std::size_t previous = scenario_.threads[closer].variable;
        closer = add_thread(home);
        append(closer, core("join"), previous);
      }
      append(closer, operation, variable);
    };
    const std::size_t variable_count = uses_.size();
    for (std::size_t variable = variable_count; variable-- > 0;)
      if (const Operation* consumer = registry_.find_consumer(scenario_.variables[variable].type);
          consumer != nullptr && !uses_[variable].released &&
          !uses_.is_process(uses_[variable].home))
        release(*consumer, variable);
    for (const Operation* operation : plan_.operations)
      for (std::size_t variable = 0; variable < variable_count; ++variable)
        if (operation->conduct == Conduct::teardown &&
            operation->arguments[0].words == scenario_.variables[variable].type)
          release(*operation, variable);
  }

  const Registry& registry_;
  const FuzzPlan& plan_;
  Draws draws_;
  bool honest_;
  bool lying_;
  Scenario scenario_;
  HandleUses uses_;
};

void forget_results(Statements& body) {
  for (Statement& statement : body) {
    statement.expected.reset();
    forget_results(statement.body);
  }
}

}  // namespace

FuzzPlan::FuzzPlan(const Registry& registry, std::string_view transport, const FuzzTarget& target)
    : lies(target.lies) {
  for (const std::string_view text : target.stages) {
    Scenario& stage = stages.emplace_back(parse_scenario(
        text.contains('\n') ? std::string(text) : find_scenario(std::string(text)).text,
        target.name, registry));
    // Faults and further operations change what comes of a stage.
    stage.expectations.clear();
    for (Scenario::ThreadPlan& thread : stage.threads) forget_results(thread.body);
    for (Scenario::Callback& callback : stage.callbacks) forget_results(callback.body);
  }
  for (const Operation* operation : registry.operations())
    if (operation->declare == nullptr &&
        (operation->transport == transport || operation->transport == core_transport ||
         std::ranges::find(target.other_transports, operation->transport) !=
             target.other_transports.end()))
      operations.push_back(operation);
}

FuzzCase generate_case(const Registry& registry, const FuzzPlan& plan, ByteView bytes) {
  return Generator(registry, plan, bytes).generate();
}

}  // namespace fabscope
