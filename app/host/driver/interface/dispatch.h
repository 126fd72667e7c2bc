#pragma once

// Follows the command and the argument of an ioctl through a driver's functions.

#include "app/host/driver/interface/flows.h"
#include "app/host/driver/interface/types.h"

namespace fabscope::driver {

struct Dispatch {
  /// A copy from or to the address that the argument holds.
  struct Copy {
    CType type;  ///< Of the kernel's side.
    Flows::Place place;
    std::optional<std::uint64_t> size;
    bool to_user = false;
    bool is_whole = true;  ///< It starts at that address, and not at a member.
  };

  // What the command is compared with: all of it, `_IOC_NR` and `_IOC_TYPE`.
  std::set<std::uint32_t> commands;
  std::set<std::uint32_t> numbers;
  std::set<std::uint32_t> types;
  std::vector<Copy> copies;
  CType cast;  ///< The structure that the argument is taken to point at, if a member is named.
  /// Those that the kernel's copy, or a part of it, is then taken to be. The outermost comes first.
  std::vector<CType> views;

  /// Takes only the branches that the command leads to, or all if none is given.
  static Dispatch follow(const ir::Program& program, std::span<const ir::Function* const> handlers,
                         std::optional<std::uint32_t> command);
};

}  // namespace fabscope::driver
