#include "fuzz/generator.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/scenario/core_operations.h"

namespace fabscope {
namespace {

/// Every draw gives its lowest value once the bytes have run out.
class Draws {
 public:
  explicit Draws(ByteView bytes) : bytes_(bytes) {}

  [[nodiscard]] ByteView rest() const { return bytes_; }

  std::uint64_t between(std::uint64_t low, std::uint64_t high) {
    std::uint64_t value = 0;
    for (std::uint64_t span = high - low; span != 0 && !bytes_.empty(); span >>= 8U) {
      value = value << 8U | bytes_[0];
      bytes_ = bytes_.subspan(1);
    }
    return low + value % (high - low + 1);
  }
  bool one_in(std::uint64_t count) { return between(0, count - 1) == count - 1; }
  const auto& pick(const auto& items) { return items[between(0, items.size() - 1)]; }

  /// Often one of the two ends, where mistakes gather.
  std::uint64_t quantity(std::uint64_t low, std::uint64_t high) {
    const std::uint64_t way = between(0, 7);
    if (way >= 6) return way == 6 ? low : high;
    return between(low, high);
  }

 private:
  ByteView bytes_;
};

class Generator {
 public:
  Generator(const Registry& registry, std::string_view transport, ByteView bytes)
      : registry_(registry), transport_(transport), draws_(bytes), honest_(!draws_.one_in(2)) {}

  FuzzCase generate() {
    constexpr std::uint64_t max_statements = 24;
    constexpr std::uint64_t max_faults = 3;
    build_machine();
    for (std::uint64_t count = draws_.between(0, max_faults); count > 0; --count) add_fault();
    const std::vector<const Operation*> menu = operations_for(false);
    for (std::uint64_t count = draws_.between(1, max_statements); count > 0; --count) {
      const std::size_t thread = draws_.between(0, scenario_.threads.size() - 1);
      add_step(*draws_.pick(menu), {&scenario_.threads[thread].body, thread});
    }
    wind_up();
    return {std::move(scenario_), draws_.rest()};
  }

 private:
  /// What a correct caller has to know about a handle.
  struct Use {
    std::size_t maker = 0;
    bool shared = false;  ///< Another thread uses it, so it is released only at the end.
    bool released = false;
  };
  struct Place {
    Statements* body;
    std::size_t thread = 0;
    std::string_view self_type;  ///< Set in a callback.
  };

  [[nodiscard]] const Operation& core(std::string_view name) const {
    return *registry_.find_operation(name);
  }

  std::size_t add_variable(std::string_view type, std::size_t thread = 0) {
    scenario_.variables.push_back(
        {fmt::format("{}{}", type.substr(type.rfind('.') + 1), uses_.size()), type});
    uses_.push_back({thread});
    return uses_.size() - 1;
  }

  std::size_t declare(const Operation& declaration) {
    Statement statement{.operation = &declaration};
    for (std::size_t index = 0; const Argument& argument : declaration.arguments)
      statement.values[index++] =
          argument.type == Argument::Type::handle
              ? reference::first + declare(*registry_.find_declaration(argument.words))
              : plain_value(argument);
    const std::size_t variable = add_variable(declaration.makes);
    statement.variable = variable;
    scenario_.declarations.push_back(std::move(statement));
    return variable;
  }

  void build_machine() {
    for (const Operation* operation : registry_.operations())
      if (operation->transport == transport_ && operation->declare != nullptr)
        device_ = declare(*operation);
    lock_ = declare(*registry_.find_declaration(handle_type::lock));
    for (std::uint64_t count = draws_.between(1, 3); count > 0; --count) {
      const std::size_t variable = add_variable(handle_type::thread);
      scenario_.threads.push_back({variable, 0});
      if (!honest_) excuse(scenario_.variables[variable].name);
    }
    // A caller's mistake can kill one end, and the other then sees a dead network.
    if (!honest_) excuse(network_actor);
  }

  void excuse(std::string_view actor) {
    if (std::ranges::find(scenario_.excused, actor) == scenario_.excused.end())
      scenario_.excused.emplace_back(actor);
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

  /// The data path is listed more than once, as it has the most states to reach.
  [[nodiscard]] std::vector<const Operation*> operations_for(bool callback) const {
    std::vector<const Operation*> menu;
    for (const Operation* operation : registry_.operations()) {
      const Conduct conduct = operation->conduct;
      const bool own = operation->transport == transport_;
      const bool proper =
          conduct == Conduct::reentrant || operation->name == handle_type::lock ||
          (!callback && (conduct == Conduct::ordinary || conduct == Conduct::fault));
      if ((!own && operation->transport != core_transport) || operation->declare != nullptr ||
          conduct == Conduct::manual || (honest_ && !proper) ||
          (callback && !operation->makes.empty()))
        continue;
      menu.insert(menu.end(), own && conduct == Conduct::reentrant ? 6 : 1, operation);
    }
    return menu;
  }

  std::uint64_t plain_value(const Argument& argument) {
    if (argument.type == Argument::Type::word)
      return draws_.between(0, static_cast<std::uint64_t>(std::ranges::count(argument.words, ' ')));
    if (argument.fallback && !draws_.one_in(2)) return *argument.fallback;
    if (!honest_ && draws_.one_in(4))
      return draws_.quantity(argument.stress_min, std::max(argument.stress_min, argument.stress));
    return draws_.quantity(argument.usual_min, std::max(argument.usual_min, argument.usual_max));
  }

  /// Makes a handle of the type first if there is none to use.
  std::uint64_t handle_value(const Argument& argument, bool consumed, const Place& place) {
    if (argument.words == place.self_type && (honest_ || !draws_.one_in(4))) return reference::self;
    if (argument.fallback && (honest_ || !draws_.one_in(4))) return reference::absent;
    const bool careful = honest_ || !draws_.one_in(8);
    std::vector<std::size_t> fitting;
    for (std::size_t index = 0; index < uses_.size(); ++index) {
      const Use& use = uses_[index];
      const bool safe =
          !use.released && (!consumed || !honest_ || (!use.shared && use.maker == place.thread));
      if (registry_.serves_as(scenario_.variables[index].type, argument.words) &&
          (safe || !careful))
        fitting.push_back(index);
    }
    if (fitting.empty()) {
      const auto operations = registry_.operations();
      add_operation(**std::ranges::find(operations, argument.words, &Operation::makes), place);
      fitting.push_back(place.body->back().variable.value_or(0));
    }
    const std::size_t chosen = draws_.pick(fitting);
    uses_[chosen].shared |= uses_[chosen].maker != place.thread;
    uses_[chosen].released |= consumed && place.self_type.empty();
    return reference::first + chosen;
  }

  std::uint64_t callback_value(const Argument& argument) {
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
        {fmt::format("callback{}", index), draws_.between(1, 4), {}, argument.words});
    const std::vector<const Operation*> menu = operations_for(true);
    Statements body;
    for (std::uint64_t count = draws_.between(1, 2); count > 0; --count)
      add_step(*draws_.pick(menu), {&body, 0, argument.words});
    scenario_.callbacks[index].body = std::move(body);
    return reference::first + index;
  }

  void add_operation(const Operation& operation, const Place& place) {
    Statement statement{.operation = &operation};
    for (std::size_t index = 0; index < operation.arguments.size(); ++index) {
      const Argument& argument = operation.arguments[index];
      if (argument.type == Argument::Type::handle)
        statement.values[index] = handle_value(argument, operation.consumes && index == 0, place);
      else
        statement.values[index] = argument.type == Argument::Type::callback
                                      ? callback_value(argument)
                                      : plain_value(argument);
    }
    if (!operation.makes.empty()) statement.variable = add_variable(operation.makes, place.thread);
    if (operation.conduct == Conduct::fault) excuse(network_actor);
    if (operation.conduct == Conduct::lie)
      excuse(fmt::format("{}{}", scenario_.variables[device_].name, operation.actor_suffixes));
    place.body->push_back(std::move(statement));
  }

  void add_step(const Operation& operation, const Place& place) {
    constexpr std::uint64_t max_repeats = 70;
    add_operation(operation, place);
    Statements& body = *place.body;
    if (operation.name == handle_type::lock && honest_) {
      add_operation(core("sleep"), place);
      body.push_back({.operation = &core("unlock"), .values = {reference::first + lock_}});
    } else if (operation.transport == transport_ && operation.makes.empty() &&
               !operation.consumes && place.self_type.empty() && draws_.one_in(4)) {
      Statement repeat{.count = draws_.between(2, draws_.one_in(8) ? max_repeats : 8)};
      repeat.body.push_back(std::move(body.back()));
      body.back() = std::move(repeat);
    }
  }

  void wind_up() {
    Statements& body = scenario_.threads[0].body;
    const auto add = [&](const Operation& operation, std::size_t variable) {
      body.push_back({.operation = &operation, .values = {reference::first + variable}});
    };
    for (const Scenario::ThreadPlan& thread : std::span(scenario_.threads).subspan(1))
      add(core("join"), thread.variable);
    body.push_back({.operation = &core("heal")});
    body.push_back({.operation = &core("wait")});
    for (std::size_t index = uses_.size(); index-- > 0;)
      if (const Operation* consumer = registry_.find_consumer(scenario_.variables[index].type);
          consumer != nullptr && !uses_[index].released)
        add(*consumer, index);
    for (const Operation* operation : registry_.operations())
      if (operation->transport == transport_ && operation->conduct == Conduct::teardown)
        add(*operation, device_);
  }

  const Registry& registry_;
  std::string_view transport_;
  Draws draws_;
  bool honest_;
  Scenario scenario_;
  std::vector<Use> uses_;  ///< One for each variable.
  std::size_t device_ = 0;
  std::size_t lock_ = 0;
};

}  // namespace

FuzzCase generate_case(const Registry& registry, std::string_view transport, ByteView bytes) {
  return Generator(registry, transport, bytes).generate();
}

}  // namespace fabscope
