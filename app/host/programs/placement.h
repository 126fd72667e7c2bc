#pragma once

#include <filesystem>

#include "core/scenario/scenario.h"
#include "replay/store/metadata.h"

namespace fabscope::host {

inline constexpr std::size_t max_commands = 64;

/// Ends the configuration's text with a `process` for each command, the Nth on the Nth node. A text
/// that declares no node first gets a machine. Gives the nodes' names. Throws InputError.
std::vector<std::string> place_commands(RunConfig& config, std::span<const std::string> commands,
                                        const Registry& registry);

/// Of a configuration that has been through that. None for any other.
[[nodiscard]] std::vector<std::string> nodes_of_commands(const RunConfig& config,
                                                         const Registry& registry);

/// Where the provider, libscif and `include/scif.h` are. Throws InputError.
[[nodiscard]] std::filesystem::path library_folder();

}  // namespace fabscope::host
