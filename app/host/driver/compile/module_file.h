#pragma once

// A module is a shared object, followed by a line with its interface, and one that says what it is
// and holds the hash of both.

#include <filesystem>

#include "app/host/driver/interface/interface.h"
#include "core/scenario/registry.h"

namespace fabscope::driver {

/// The stand-in's sources have this folder in a module's debugging information.
inline constexpr std::string_view stand_in_folder = "<fabscope>";

[[nodiscard]] std::string sealed_module(std::string shared_object, const Interface& interface);

/// Reads the file, and loads nothing. Throws InputError unless it is a whole module that this
/// version of Fabscope can run.
[[nodiscard]] ModuleFile identify_module(const std::filesystem::path& path);
/// Of a file that `identify_module` accepts. Throws InputError.
[[nodiscard]] Interface interface_of_module(const std::filesystem::path& path);

}  // namespace fabscope::driver
