#pragma once

// A module is a shared object, followed by a line that says what it is and holds its hash.

#include <filesystem>

#include "core/scenario/registry.h"

namespace fabscope::driver {

/// The stand-in's sources have this folder in a module's debugging information.
inline constexpr std::string_view stand_in_folder = "<fabscope>";

[[nodiscard]] std::string sealed_module(std::string shared_object);

/// Reads the file, and loads nothing. Throws InputError unless it is a whole module that this
/// version of Fabscope can run.
[[nodiscard]] ModuleFile identify_module(const std::filesystem::path& path);

}  // namespace fabscope::driver
