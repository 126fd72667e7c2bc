#pragma once

// A module is a shared object, followed by a line with its interface, the stamps of its sources,
// and a line that says what it is and holds the hash of the first two. The stamps stay out of the
// hash, so that a build in another folder is the same module.

#include <filesystem>

#include "app/host/driver/interface/interface.h"
#include "core/scenario/registry.h"
#include "replay/io/source_file.h"

namespace fabscope::driver {

/// The stand-in's sources have this folder in a module's debugging information.
inline constexpr std::string_view stand_in_folder = "<fabscope>";

[[nodiscard]] std::string sealed_module(std::string shared_object, const Interface& interface,
                                        std::span<const SourceStamp> sources);

/// Reads the file, and loads nothing. Throws InputError unless it is a whole module that this
/// version of Fabscope can run.
[[nodiscard]] ModuleFile identify_module(const std::filesystem::path& path);
/// Of a file that `identify_module` accepts. Throws InputError.
[[nodiscard]] Interface interface_of_module(const std::filesystem::path& path);

}  // namespace fabscope::driver
