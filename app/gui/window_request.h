#pragma once

#include "core/scenario/registry.h"
#include "replay/io/files.h"
#include "replay/store/metadata.h"

namespace fabscope {

inline constexpr std::array<std::string_view, 2> theme_names{"dark", "light"};

/// What the command line asks of the window.
struct WindowRequest {
  /// A capture, pcap, log, scenario or campaign's folder; empty for the start screen.
  std::string file;
  std::string other;  ///< To compare it with.
  std::optional<std::uint64_t> at;
  std::string view;
  std::string filter;
  std::vector<std::string> source_folders;  ///< In which source files may be read.
  std::string screenshot;
  Overwrite overwrite = Overwrite::refuse;
  RunConfig config;           ///< For a scenario: its seed, settings and defects.
  std::uint64_t explore = 0;  ///< How many of its schedules to try for one that fails.
  std::string theme;
  std::optional<unsigned> scale_percent;
  std::string transcript;  ///< A file that is kept up to date with the text on the screen.
  std::optional<int> width;
  std::optional<int> height;
};

}  // namespace fabscope
