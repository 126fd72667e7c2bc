#include "app/host/driver/search/learnt_names.h"

#include "app/host/driver/operations/ioctls.h"

namespace fabscope::driver {
namespace {

class Renamer {
 public:
  Renamer(Scenario& scenario, const Interface& interface) : scenario_(scenario) {
    for (const Statement& declaration : scenario.declarations) {
      if (declaration.operation->member_types.empty() || interface.commands.empty()) continue;
      const IoctlLayout layout = layout_of(declaration);
      const Command& command = command_for(layout.command, interface);
      const std::size_t variable = declaration.variable.value_or(0);
      scenario.variables[variable].name = command.name;
      for (const Member& member : declaration.members) {
        const auto field = std::ranges::find(
            command.fields, layout.structure.place_of(member.name).start, &CommandField::offset);
        names_[variable][member.name] = field == command.fields.end() ? "" : field->name;
      }
    }
  }

  void rename() {
    for (Scenario::ThreadPlan& thread : scenario_.threads) rename_given(thread.body);
    for (Scenario::ThreadPlan& thread : scenario_.threads) rename_results(thread.body);
  }

 private:
  /// The one with that number; or with its type and `_IOC_NR`; or else the one for all others.
  static const Command& command_for(std::uint32_t number, const Interface& interface) {
    for (const std::uint32_t mask : {0xffff'ffffU, 0xffffU})
      for (const Command& command : interface.commands)
        if (((command.number ^ number) & mask) == 0) return command;
    return interface.commands.back();
  }

  std::string name_in(std::size_t ioctl, const std::string& member) {
    const auto found = names_[ioctl].find(member);
    return found == names_[ioctl].end() ? member : found->second;
  }

  void rename_given(Statements& block) {
    for (Statement& statement : block) {
      rename_given(statement.body);
      if (statement.operation == nullptr || statement.operation->makes != IoctlResult::type_name)
        continue;
      const std::size_t ioctl = ioctl_called_by(statement);
      if (statement.variable) makers_[*statement.variable] = ioctl;
      for (Member& member : statement.members) member.name = name_in(ioctl, member.name);
    }
  }

  void rename_results(Statements& block) {
    for (Statement& statement : block) {
      rename_results(statement.body);
      for (Member& member : statement.members)
        if (member.variable && member.text.starts_with('.'))
          member.text = '.' + name_in(makers_[*member.variable], member.text.substr(1));
    }
  }

  Scenario& scenario_;
  std::map<std::size_t, std::map<std::string, std::string>> names_;  ///< Of members, by ioctl.
  std::map<std::size_t, std::size_t> makers_;                        ///< The ioctl of each result.
};

}  // namespace

void use_learnt_names(Scenario& scenario, const Interface& interface) {
  Renamer(scenario, interface).rename();
}

}  // namespace fabscope::driver
