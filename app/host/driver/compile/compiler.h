#pragma once

#include <filesystem>
#include <map>

#include "core/transports/nvp2p/wire/interface.h"

namespace fabscope::driver {

struct BuildRequest {
  /// C files, and headers that each of those is to read first.
  std::vector<std::string> sources;
  std::vector<std::string> include_folders;
  std::vector<std::string> definitions;
  nvp2p::Profile profile = nvp2p::Profile::current;
  std::string name = "module";  ///< For KBUILD_MODNAME.
  /// The preprocessor's options that a makefile gives to one of the C files.
  std::map<std::string, std::vector<std::string>> options_by_source;
};

struct BuiltModule {
  std::string contents;
  std::string warnings;  ///< The compiler's.
};

/// Compiles a driver against the stand-in kernel, with clang. Throws InputError.
[[nodiscard]] BuiltModule build_module(const BuildRequest& request);

}  // namespace fabscope::driver
