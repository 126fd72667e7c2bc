#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace fabscope::cli {

struct JunitCase {
  /// An error is a case that could not be tried.
  enum class Result : std::uint8_t { passed, failure, error };

  std::string name;
  Result result = Result::passed;
  std::string summary;
  std::vector<std::string> details;
};

/// The XML of one test suite, named after the command.
[[nodiscard]] std::string junit_xml(std::string_view command, std::span<const JunitCase> cases);

}  // namespace fabscope::cli
