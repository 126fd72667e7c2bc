#pragma once

// What a driver's Kbuild or Makefile says, as GNU make evaluates it for the kernel's build.

#include <filesystem>
#include <span>
#include <vector>

#include "app/host/driver/compile/compiler.h"

namespace fabscope::driver {

/// One of `obj-m`.
struct KbuildModule {
  /// Its name, its C files, and for each the preprocessor's options.
  BuildRequest request;
  /// It exports NVIDIA's own functions, only for the real driver to be linked against.
  bool is_dummy = false;
};

struct Kbuild {
  std::vector<KbuildModule> modules;          ///< Never none.
  std::vector<std::filesystem::path> inputs;  ///< The makefiles, and the sources of all modules.
  std::vector<std::string> notes;             ///< On what was left out.

  [[nodiscard]] std::vector<std::string> module_names() const;
};

/// Whether a word of a command line is a NAME=VALUE for make.
[[nodiscard]] bool is_assignment(std::string_view word);

/// Runs no recipe, and works in a folder of its own. Throws InputError.
[[nodiscard]] Kbuild read_kbuild(const std::filesystem::path& folder,
                                 std::span<const std::string> assignments);

}  // namespace fabscope::driver
