#pragma once

// Which of a module's code comes from which line of the user's source.

#include <filesystem>
#include <vector>

namespace fabscope::driver {

/// Read from a module's file, of which nothing is run. The stand-in's own code is left out.
struct ModuleCode {
  struct Place {
    std::size_t file = 0;  ///< Among `files`.
    unsigned line = 0;
    unsigned column = 0;
  };
  /// Instructions that run one after the other.
  struct Block {
    std::uint64_t start = 0;
    std::uint64_t end = 0;
    std::vector<Place> places;  ///< Those whose code begins in it.
  };
  struct Function {
    std::string name;
    Place place;
    std::vector<Block> blocks;  ///< It is entered at the first.
  };

  std::vector<std::filesystem::path> files;  ///< As the compiler was given them.
  /// One that a header defines comes once for each C file that uses it.
  std::vector<Function> functions;

  /// Throws InputError.
  static ModuleCode of(const std::filesystem::path& module);
};

}  // namespace fabscope::driver
