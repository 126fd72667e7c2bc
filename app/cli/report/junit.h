#pragma once

#include "core/rules/verdict.h"

namespace fabscope::cli {

/// One question of a command: a scenario, a capture or a fuzz target.
struct TestCase {
  std::string name;
  std::string summary;
  Verdict verdict;
  std::string source;         ///< The name of its scenario, if that is not `name`.
  bool is_skipped = false;    ///< Its turn never came.
  bool is_own_fault = false;  ///< Fabscope itself kept it from an answer.
};

/// The XML of one test suite, named after the command. A case without an answer is an error.
[[nodiscard]] std::string junit_xml(std::string_view command, std::span<const TestCase> cases);

}  // namespace fabscope::cli
