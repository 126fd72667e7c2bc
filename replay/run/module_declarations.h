#pragma once

#include "core/scenario/registry.h"

namespace fabscope {

/// A scenario's text, followed by those of the module's declarations that it names and lacks. Its
/// own lines keep their numbers.
[[nodiscard]] std::string with_declarations_of(const ModuleFile& module, std::string text);

}  // namespace fabscope
