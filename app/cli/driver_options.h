#pragma once

// How `driver build` and `driver check` are told what to build.

#include "app/cli/command.h"
#include "app/host/driver/compile/kbuild.h"

namespace fabscope::cli {

struct DriverOptions {
  /// C files and headers; or a folder, and then any of those and NAME=VALUE for its makefile.
  std::vector<std::string> words;
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;
  std::string profile = "current";
  std::vector<std::string> only;

  /// All but `words`.
  void declare(Command& command);
  [[nodiscard]] bool has_folder() const;
  /// Each module that is asked for; at least one. It prints what the makefile has that is left out.
  /// Throws InputError.
  [[nodiscard]] driver::Kbuild modules() const;
};

}  // namespace fabscope::cli
