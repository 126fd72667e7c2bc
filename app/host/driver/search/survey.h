#pragma once

// What only running a module can tell: whether it loads, and what there is to open.

#include "app/host/driver/interface/interface.h"
#include "core/scenario/registry.h"
#include "core/transports/nvp2p/wire/interface.h"

namespace fabscope::driver {

/// What the scenarios of a search call the module.
inline constexpr std::string_view module_variable = "driver";

struct Survey {
  struct Device {
    std::uint64_t index = 0;
    std::uint64_t minor = 0;
    std::int64_t result = 0;  ///< Of opening it.
  };

  /// The declarations of a machine with the module, for each choice of its switches with which it
  /// loads. The first has their defaults.
  std::vector<std::string> machines;
  std::vector<Device> devices;
  std::uint64_t entry_count = 0;  ///< Of /proc, debugfs and sysfs.

  /// Throws InputError, with the reason, if the module does not load.
  static Survey take(const Registry& registry, const Interface& interface, nvp2p::Profile profile);
};

}  // namespace fabscope::driver
