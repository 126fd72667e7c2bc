#pragma once

#include "tests/support/shell.h"

namespace fabscope::test {

class Fuzzing : public Shell {
 protected:
  static constexpr const char* unmap_rule = "mapping.unmap-mismatch";
  static constexpr const char* fuzz_defect =
      "fabscope fuzz --defect mlx5.unmap-size --seed 1 mlx5 ";

  void SetUp() override {
    if (sh("command -v fabscope-worker").status != 0)
      GTEST_SKIP() << "the worker is not built; './dev build' makes it";
  }

  /// Shell code that waits for a condition, or for two minutes.
  static std::string until(const std::string& condition) {
    return " until ((SECONDS > 120)) || { " + condition + "; } 2>/dev/null; do sleep 0.05; done; ";
  }
};

}  // namespace fabscope::test
