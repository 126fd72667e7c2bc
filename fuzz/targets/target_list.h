#pragma once

#include "core/scenario/registry.h"
#include "fuzz/targets/target.h"

namespace fabscope {

struct TargetInfo {
  std::string name;
  std::string_view transport;
  std::string summary;
  std::string_view layout;          ///< Set for a decoder.
  const FuzzTarget* own = nullptr;  ///< Set for those that a transport supplies.
};

/// The targets that each transport supplies, `<layout>-decoder` for its messages, and
/// `parse-<what>` for each parser.
[[nodiscard]] std::vector<TargetInfo> list_targets(const Registry& registry);

/// The target that searches the calls of a user's module, with no scenario.
inline constexpr std::string_view module_target = "module";
using TargetMaker =
    std::function<std::unique_ptr<Target>(const Registry&, std::vector<std::string> defects)>;
/// Whoever loads a module's code into this process says how that target is made.
void set_module_target(TargetMaker maker);

/// It borrows the registry. Throws InputError if the name is neither a target's nor a scenario's.
[[nodiscard]] std::unique_ptr<Target> make_target(const Registry& registry,
                                                  const std::string& name_or_scenario,
                                                  std::vector<std::string> defects = {});

}  // namespace fabscope
