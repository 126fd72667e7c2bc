#pragma once

#include "core/scenario/registry.h"
#include "replay/files.h"
#include "replay/store/metadata.h"

namespace fabscope {

/// The views that `--view` names, in the order of their tabs.
inline constexpr std::array<std::string_view, 4> view_names{"rings", "queues", "mappings",
                                                            "callbacks"};

/// What the command line asks of the window.
struct WindowRequest {
  std::string
      file;  ///< A capture, pcap, scenario or built-in scenario; empty for the start screen.
  std::optional<std::uint64_t> at;
  std::string view;
  std::string filter;
  std::string screenshot;
  Overwrite overwrite = Overwrite::refuse;
  Recipe recipe;  ///< For a scenario: its seed, settings and defects.
  int width = 1440;
  int height = 900;
};

}  // namespace fabscope
