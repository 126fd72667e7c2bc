#pragma once

// How much of the user's source a search has run.

#include <map>

#include "app/host/driver/report/module_source.h"
#include "core/base/bytes.h"

namespace fabscope::driver {

struct FileCoverage {
  struct Function {
    std::string name;
    bool is_reached = false;
  };
  /// A statement that gives an error or leaves for a function's cleanup.
  struct ErrorPath {
    unsigned line = 0;
    std::string function;
    std::string exit;  ///< Such as "-ENOMEM" or "goto fail".
    bool is_reached = false;
  };

  std::string name;
  std::filesystem::path path;
  std::map<unsigned, bool> lines;               ///< Whether each line that has code was reached.
  std::multimap<unsigned, Function> functions;  ///< By their first lines.
  /// Of the functions that were reached. They are unknown unless the file was found.
  std::vector<ErrorPath> error_paths;
};

struct CoverageCount {
  std::size_t reached = 0;
  std::size_t total = 0;

  void add(bool is_reached) {
    reached += is_reached ? 1 : 0;
    ++total;
  }
};

struct CoverageTally {
  CoverageCount lines;
  CoverageCount functions;
  CoverageCount error_paths;

  static CoverageTally of(std::span<const FileCoverage> files);
};

/// `marks` are those that the module's runs have left, as FABSCOPE_MARKS_START describes them.
[[nodiscard]] std::vector<FileCoverage> coverage_of(const ModuleSource& source, ByteView marks);

/// A tracefile. Each count is 1 or 0.
[[nodiscard]] std::string lcov_text(std::span<const FileCoverage> files);

}  // namespace fabscope::driver
