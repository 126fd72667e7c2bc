#include "app/host/driver/interface/commands.h"

#include <fmt/format.h>

#include <algorithm>

#include "app/host/driver/interface/fields.h"
#include "app/host/driver/interface/probe.h"

namespace fabscope::driver {
namespace {

// The parts of a command, as `_IOC` lays them out.
constexpr std::uint32_t number_mask = 0xff;
constexpr unsigned type_shift = 8;
constexpr unsigned size_shift = 16;
constexpr std::uint32_t size_mask = 0x3fff;
constexpr std::uint32_t both_directions = 3U << 30U;

class CommandList {
 public:
  CommandList(const ir::Program& program, const Flows& flows,
              std::span<const ir::Function* const> handlers)
      : program_(program),
        flows_(flows),
        handlers_(handlers),
        compared_(Dispatch::follow(program, handlers, std::nullopt)),
        constants_(named_constants(program)) {}

  void add_to(Interface& interface) {
    for (const NamedConstant& constant : constants_)
      if (constant.is_command)
        add(constant.name, static_cast<std::uint32_t>(constant.value), constant.type);
    for (const std::uint32_t number : compared_.commands)
      if (!has(number, UINT32_MAX)) add(name_for(number, "command"), number, {});
    std::set<std::uint32_t> types = compared_.types;
    if (types.empty())
      types = {commands_.empty() ? 0 : commands_.front().number >> type_shift & number_mask};
    for (const std::uint32_t type : types)
      for (const std::uint32_t number : compared_.numbers)
        if (!has(type << type_shift | number, 0xffff))
          compose(name_for(number, "number"), type << type_shift | number);
    std::uint32_t number = number_mask;
    while (number > 1 && has(number, number_mask)) --number;
    compose("any_other", *types.begin() << type_shift | number);
    interface.structures = structures();
    interface.commands = std::move(commands_);
  }

 private:
  /// Each of these may point to further ones.
  std::vector<Command> structures() {
    std::map<std::string, Command> known;
    while (known.size() != pointees_.size())
      for (const auto& [name, type] : Pointees(pointees_))
        if (!known.contains(name))
          known[name] = {.name = scenario_name(name, names_),
                         .is_copied = true,
                         .fields = fields_of({}, type, 0, flows_, pointees_)};
    const auto rename = [&](Command& command) {
      for (CommandField& field : command.fields)
        if (!field.points_to.empty()) field.points_to = known.at(field.points_to).name;
    };
    std::vector<Command> all;
    all.reserve(known.size());
    for (const auto& [name, structure] : known) all.push_back(structure);
    std::ranges::for_each(all, rename);
    std::ranges::for_each(commands_, rename);
    return all;
  }

  [[nodiscard]] bool has(std::uint32_t number, std::uint32_t mask) const {
    return std::ranges::any_of(commands_,
                               [&](const Command& it) { return (it.number & mask) == number; });
  }

  /// The source's, unless several of its names have that value.
  [[nodiscard]] std::string name_for(std::uint32_t number, std::string_view noun) const {
    const auto fits = [&](const NamedConstant& it) {
      return static_cast<std::uint32_t>(it.value) == number;
    };
    if (std::ranges::count_if(constants_, fits) == 1)
      return std::ranges::find_if(constants_, fits)->name;
    return fmt::format("{}_{:#x}", noun, number);
  }

  void add(std::string_view name, std::uint32_t number, const CType& declared) {
    const Dispatch dispatch = Dispatch::follow(program_, handlers_, number);
    const bool has_size = (number & both_directions) != 0;
    Command command{
        .name = scenario_name(name, names_),
        .number = number,
        .is_handled =
            compared_.commands.contains(number) || compared_.numbers.contains(number & number_mask),
        .is_copied = !dispatch.copies.empty(),
        .fields = fields_of(dispatch, declared, has_size ? number >> size_shift & size_mask : 0,
                            flows_, pointees_)};
    for (const ir::Function* handler : handlers_) {
      Hints hints = flows_.hints_for(Flows::value(*handler, handler->parameters.back()));
      command.argument.uses.merge(hints.uses);
      command.argument.constants.merge(hints.constants);
    }
    commands_.push_back(std::move(command));
  }

  /// A command with that type and `_IOC_NR`, and with the size of what it copies.
  void compose(std::string_view name, std::uint32_t number) {
    for (const Dispatch::Copy& copy : Dispatch::follow(program_, handlers_, number).copies)
      if (const std::uint64_t size = copy.size.value_or(0) != 0 ? *copy.size : copy.type.size();
          copy.is_whole && size <= size_mask && (number & both_directions) == 0)
        number |= both_directions | static_cast<std::uint32_t>(size) << size_shift;
    add(name, number, {});
  }

  const ir::Program& program_;
  const Flows& flows_;
  std::span<const ir::Function* const> handlers_;
  Dispatch compared_;
  std::vector<NamedConstant> constants_;
  /// With those of the scenarios that a search writes.
  std::set<std::string> names_{"host",  "card", "driver", "user",
                               "guest", "app",  "other",  "visitor"};
  std::vector<Command> commands_;
  Pointees pointees_;
};

}  // namespace

void learn_commands(Interface& interface, const ir::Program& program, const Flows& flows,
                    std::span<const ir::Function* const> handlers) {
  if (!handlers.empty()) CommandList(program, flows, handlers).add_to(interface);
}

}  // namespace fabscope::driver
