#include "replay/minimize/scenario_edits.h"

#include <algorithm>
#include <set>

#include "core/base/text.h"

namespace fabscope {
namespace {

/// The declarations, then the bodies of threads, callbacks and repeats. A copy has the same order.
template <class Whole>
auto blocks_of(Whole& scenario) {
  std::vector blocks{&scenario.declarations};
  for (auto& thread : scenario.threads) blocks.push_back(&thread.body);
  for (auto& callback : scenario.callbacks) blocks.push_back(&callback.body);
  for (std::size_t index = 1; index < blocks.size(); ++index)
    for (auto& statement : *blocks[index])
      if (!statement.body.empty()) blocks.push_back(&statement.body);
  return blocks;
}

template <class T>
void erase_at(std::vector<T>& items, std::size_t first, std::size_t count = 1) {
  const auto begin = items.begin() + static_cast<std::ptrdiff_t>(first);
  items.erase(begin, begin + static_cast<std::ptrdiff_t>(std::min(count, items.size() - first)));
}

class EditList {
 public:
  EditList(const Scenario& scenario, const Registry& registry)
      : scenario_(scenario),
        wait_(*registry.find_operation("wait")),
        blocks_(blocks_of(scenario)) {}

  std::vector<ScenarioEdit> list() {
    scale_down();
    drop_each(&Scenario::expectations);
    if (module_line(scenario_) && !scenario_.excused.empty())
      edits_.emplace_back([](Scenario& it) { it.excused.clear(); });
    drop_each(&Scenario::faults);
    drop_each(&Scenario::threads);
    for (std::size_t block = 1; block < blocks_.size(); ++block) drop_statements(block);
    drop_each(&Scenario::declarations);
    join_threads();
    for (std::size_t block = 0; block < blocks_.size(); ++block)
      for (std::size_t index = 0; index < blocks_[block]->size(); ++index) simplify(block, index);
    for (std::size_t index = 0; index < scenario_.faults.size(); ++index) simplify_fault(index);
    drop_each(&Scenario::excused);
    return std::move(edits_);
  }

 private:
  template <class T>
  void drop_each(std::vector<T> Scenario::* items) {
    for (std::size_t index = (scenario_.*items).size(); index-- > 0;)
      edits_.emplace_back([=](Scenario& it) { erase_at(it.*items, index); });
  }

  /// Divides the counts of repeats and waits and the places of faults alike, since a late fault
  /// needs a long repeat to reach it. This comes first, because every later run is then short.
  void scale_down() {
    constexpr std::uint64_t short_count = 8;
    std::uint64_t longest = 0;
    for (const Statements* block : blocks_)
      for (const Statement& statement : *block)
        if (!statement.body.empty()) longest = std::max(longest, statement.count);
    for (std::uint64_t divisor = longest / short_count; divisor > 1; divisor /= 2)
      edits_.emplace_back([=](Scenario& it) {
        const auto divide = [=](std::uint64_t& count) { count /= count < divisor ? 1 : divisor; };
        for (Statements* block : blocks_of(it))
          for (Statement& statement : *block) divide(statement.count);
        for (FaultSpec& fault : it.faults) divide(fault.first);
      });
  }

  void drop_statements(std::size_t block) {
    const std::size_t size = blocks_[block]->size();
    // A repeat goes with its last statement, by an edit of the block around it.
    const bool in_repeat = block > scenario_.threads.size() + scenario_.callbacks.size();
    for (std::size_t count = std::bit_floor(size); count > 0; count /= 2)
      for (std::size_t part = (size + count - 1) / count;
           part-- > 0 && (count < size || !in_repeat);)
        edits_.emplace_back(
            [=](Scenario& it) { erase_at(*blocks_of(it)[block], part * count, count); });
  }

  /// One thread takes over the statements of another, which saves the waits between them.
  void join_threads() {
    // In a short scenario, every place is worth a try.
    constexpr std::size_t short_count = 24;
    const bool anywhere = operation_count(scenario_) <= short_count;
    for (std::size_t first = 0; first < scenario_.threads.size(); ++first) {
      const std::size_t size = scenario_.threads[first].body.size();
      for (std::size_t second = 0; second < scenario_.threads.size(); ++second)
        for (std::size_t at = size + 1; first != second && at-- > (anywhere ? 0 : size);)
          edits_.emplace_back([=](Scenario& it) { take_over(it, first, second, at); });
    }
  }

  static void take_over(Scenario& scenario, std::size_t first, std::size_t second, std::size_t at) {
    Statements& body = scenario.threads[first].body;
    const Statements& taken = scenario.threads[second].body;
    body.insert(body.begin() + static_cast<std::ptrdiff_t>(at), taken.begin(), taken.end());
    std::erase_if(body, [&](const Statement& it) {
      if (it.operation == nullptr || it.operation->name != "join") return false;
      const std::vector<Argument>& arguments = it.operation->arguments;
      const auto index =
          std::ranges::find(arguments, "thread", &Argument::name) - arguments.begin();
      return it.values[static_cast<std::size_t>(index)] ==
             reference::first + scenario.threads[first].variable;
    });
    erase_at(scenario.threads, second);
  }

  void simplify(std::size_t block, std::size_t index) {
    const Statement& statement = (*blocks_[block])[index];
    const auto change = [&](auto how) {
      edits_.emplace_back([=](Scenario& it) { how((*blocks_of(it)[block])[index]); });
    };
    if (!statement.body.empty())
      for (const std::uint64_t count :
           std::set{std::uint64_t{1}, statement.count / 2, statement.count - 1})
        if (count != 0 && count < statement.count) change([=](Statement& it) { it.count = count; });
    // A call that is there only to let others go first says so better as a wait.
    if (statement.operation != nullptr && statement.operation != &wait_ && block != 0 &&
        !statement.variable)
      change([wait = &wait_](Statement& it) { it = {wait}; });
    if (statement.expected) change([](Statement& it) { it.expected.reset(); });
    if (statement.operation != nullptr && statement.operation->member_types.empty())
      for (std::size_t at = statement.members.size(); at-- > 0;)
        change([=](Statement& it) { erase_at(it.members, at); });
    // The options of a module say how its runs are judged, not what happens in them.
    if (statement.operation == nullptr || statement.operation->name == "module") return;
    for (std::size_t at = 0; at < statement.operation->arguments.size(); ++at)
      for (const std::uint64_t value :
           plainer_values(statement.operation->arguments[at], statement.values[at]))
        change([=](Statement& it) { it.values[at] = value; });
  }

  /// The default; or a smaller number, and at last one with a single significant digit. A
  /// driver counts in pages, so its sizes only go down to whole ones, or powers of two.
  [[nodiscard]] std::vector<std::uint64_t> plainer_values(const Argument& argument,
                                                          std::uint64_t value) const {
    std::vector<std::uint64_t> values;
    if (value == argument.fallback) return values;
    if (argument.fallback) values.push_back(*argument.fallback);
    if (argument.type != Argument::Type::duration &&
        (argument.type != Argument::Type::number || argument.format != Format::decimal))
      return values;
    const std::uint64_t least =
        std::max({argument.min, std::uint64_t{1},
                  value > argument.fallback ? argument.fallback.value_or(0) : 0});
    constexpr std::uint64_t gpu_page = 65536;
    const auto suits_a_driver = [&](std::uint64_t it) {
      return value >= gpu_page ? it % gpu_page == 0 : it == least || std::has_single_bit(it);
    };
    for (const std::uint64_t smaller :
         {least, std::bit_floor(value / 2), value / 2, value - value / 8 - 1})
      if (smaller >= least && smaller < value && std::ranges::count(values, smaller) == 0 &&
          (suits_a_driver(smaller) || !module_line(scenario_)))
        values.push_back(smaller);
    std::uint64_t unit = 1;
    while (value / unit >= 10) unit *= 10;
    if (const std::uint64_t round = value / unit * unit;
        round != value && !module_line(scenario_) && round >= argument.min &&
        !std::has_single_bit(value))
      values.push_back(round);
    return values;
  }

  void simplify_fault(std::size_t index) {
    constexpr std::uint64_t max_nth = 48;
    const FaultSpec& fault = scenario_.faults[index];
    if (fault.rate.millionths < Probability::certain) {
      for (std::uint64_t nth = 1; nth <= max_nth; ++nth)
        edits_.emplace_back([=](Scenario& it) {
          it.faults[index].rate = {};
          it.faults[index].first = nth;
          it.faults[index].times = 1;
        });
    } else if (fault.times != 1) {
      for (const std::uint64_t times : {std::uint64_t{1}, fault.times / 2, fault.times - 1})
        if (times != 0 && times != UINT64_MAX)
          edits_.emplace_back([=](Scenario& it) { it.faults[index].times = times; });
    }
    for (const std::uint64_t first : std::set{std::uint64_t{1}, fault.first / 2, fault.first - 1})
      if (first != 0 && first < fault.first)
        edits_.emplace_back([=](Scenario& it) { it.faults[index].first = first; });
  }

  const Scenario& scenario_;
  const Operation& wait_;
  std::vector<const Statements*> blocks_;
  std::vector<ScenarioEdit> edits_;
};

std::set<std::size_t> made_variables(const Scenario& scenario) {
  std::set<std::size_t> made;
  for (const Statements* block : blocks_of(scenario))
    for (const Statement& statement : *block)
      if (statement.variable) made.insert(*statement.variable);
  for (const Scenario::ThreadPlan& thread : scenario.threads) made.insert(thread.variable);
  return made;
}

/// Leaves out the optional arguments that are gone. False if it cannot do without one.
bool mend_arguments(Statement& statement, const Scenario& scenario,
                    const std::set<std::size_t>& made) {
  for (std::size_t index = 0; index < statement.operation->arguments.size(); ++index) {
    const Argument& argument = statement.operation->arguments[index];
    std::uint64_t& value = statement.values[index];
    const bool gone =
        value >= reference::first &&
        ((argument.type == Argument::Type::handle && !made.contains(value - reference::first)) ||
         (argument.type == Argument::Type::callback &&
          scenario.callbacks[value - reference::first].body.empty()));
    if (gone && !argument.fallback) return false;
    if (gone) value = reference::absent;
  }
  return std::ranges::all_of(statement.members, [&](const Member& member) {
    return !member.variable || made.contains(*member.variable);
  });
}

void prune_block(Statements& block, const Scenario& scenario, const std::set<std::size_t>& made) {
  Statements kept;
  for (Statement& statement : block) {
    const bool was_repeat = statement.operation == nullptr && !statement.body.empty();
    prune_block(statement.body, scenario, made);
    if (was_repeat && (statement.count == 1 || statement.body.empty()))
      std::ranges::move(statement.body, std::back_inserter(kept));
    else if (statement.operation == nullptr || mend_arguments(statement, scenario, made))
      kept.push_back(std::move(statement));
  }
  block = std::move(kept);
}

void drop_unused_callbacks(Scenario& scenario) {
  std::vector<std::uint64_t*> uses;
  for (Statements* block : blocks_of(scenario))
    for (Statement& statement : *block)
      for (std::size_t index = 0;
           statement.operation != nullptr && index < statement.operation->arguments.size(); ++index)
        if (statement.operation->arguments[index].type == Argument::Type::callback)
          uses.push_back(&statement.values[index]);
  for (std::size_t index = scenario.callbacks.size(); index-- > 0;) {
    const std::uint64_t value = reference::first + index;
    if (std::ranges::any_of(uses, [&](const std::uint64_t* use) { return *use == value; }))
      continue;
    for (std::uint64_t* use : uses) *use -= *use > value ? 1 : 0;
    erase_at(scenario.callbacks, index);
    // Some of the uses were in its body.
    drop_unused_callbacks(scenario);
    return;
  }
}

std::string_view owner_in(std::string_view actor) { return actor.substr(0, actor.find('.')); }

}  // namespace

std::vector<ScenarioEdit> shrinking_edits(const Scenario& scenario, const Registry& registry) {
  return EditList(scenario, registry).list();
}

void prune(Scenario& scenario) {
  std::set<std::size_t> made;
  for (std::size_t before = SIZE_MAX;;) {
    made = made_variables(scenario);
    const std::size_t size = made.size() + operation_count(scenario);
    if (std::exchange(before, size) == size) break;
    std::erase_if(scenario.threads,
                  [&](const auto& thread) { return !made.contains(thread.home); });
    prune_block(scenario.declarations, scenario, made);
    for (Scenario::Callback& callback : scenario.callbacks)
      prune_block(callback.body, scenario, made);
    for (Scenario::ThreadPlan& thread : scenario.threads) prune_block(thread.body, scenario, made);
    drop_unused_callbacks(scenario);
  }
  std::erase_if(scenario.excused, [&](const std::string& actor) {
    return actor != network_actor && std::ranges::none_of(made, [&](std::size_t variable) {
             return scenario.variables[variable].name == owner_in(actor);
           });
  });
}

std::vector<std::pair<std::string, std::string>> renumber(Scenario& scenario) {
  std::vector<std::pair<std::string, std::string>> changes;
  std::map<std::string, unsigned> counts;
  // A structure's name is from its user's header.
  std::set<std::string> fixed;
  for (const Statement& declaration : scenario.declarations)
    if (!declaration.operation->member_types.empty())
      fixed.insert(scenario.variables[declaration.variable.value_or(0)].name);
  for (Scenario::Variable& variable : scenario.variables) {
    const std::size_t cut = variable.name.rfind('_');
    if (fixed.contains(variable.name) || cut == std::string::npos ||
        !parse_number(variable.name.substr(cut + 1)))
      continue;
    const std::string stem = variable.name.substr(0, cut);
    changes.emplace_back(variable.name, fmt::format("{}_{}", stem, ++counts[stem]));
    variable.name = changes.back().second;
  }
  for (std::string& actor : scenario.excused) {
    const auto change =
        std::ranges::find(changes, owner_in(actor), &decltype(changes)::value_type::first);
    if (change != changes.end()) actor.replace(0, change->first.size(), change->second);
  }
  return changes;
}

bool uses_a_transport(const Scenario& scenario) {
  for (const Statements* block : blocks_of(scenario))
    for (const Statement& statement : *block)
      if (statement.operation != nullptr && statement.operation->declare == nullptr &&
          statement.operation->transport != core_transport)
        return true;
  return false;
}

std::optional<std::size_t> module_line(const Scenario& scenario) {
  for (const Statement& declaration : scenario.declarations)
    if (declaration.operation->name == "module") return declaration.line;
  return std::nullopt;
}

std::size_t operation_count(const Scenario& scenario) {
  std::size_t count = 0;
  for (const Statements* block : blocks_of(scenario))
    for (const Statement& statement : *block) count += statement.body.empty() ? 1U : 0U;
  return count - scenario.declarations.size();
}

}  // namespace fabscope
