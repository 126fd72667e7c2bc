#pragma once

// Macros are gone from what the compiler gives. So a few lines are added to each source, which
// make variables of the values and types of those that may be commands.

#include <functional>

#include "app/host/driver/interface/types.h"

namespace fabscope::driver {

struct Translation {
  std::optional<std::string> output;  ///< Nothing if it failed.
  std::string messages;
};

/// The file that the compiler's messages name for the added lines.
inline constexpr std::string_view probe_file = "fabscope-probe.c";

/// Has clang read a source and then these lines, with these further options.
using Translator =
    std::function<Translation(std::string_view lines, const std::vector<std::string>& options)>;

/// The source, whose text is given, as an `ir::Unit` needs it. Throws InputError.
[[nodiscard]] std::string translate_with_probes(std::string_view source,
                                                const Translator& translate);

struct NamedConstant {
  std::string name;
  std::uint64_t value = 0;
  bool is_command = false;  ///< It is made by `_IO` or one of its kin.
  CType type;               ///< That it was given there.
};

/// Those that the probes have found.
[[nodiscard]] std::vector<NamedConstant> named_constants(const ir::Program& program);

}  // namespace fabscope::driver
