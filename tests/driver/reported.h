#pragma once

// A folder with reported.c, and a scenario for that.

#include "tests/support/shell.h"

namespace fabscope::test {

class Reported : public Shell {
 protected:
  void SetUp() override {
    if (sh("command -v fabscope-worker").status != 0)
      GTEST_SKIP() << "the worker is not built; './dev build' makes it";
    must("mkdir src && cp '" FABSCOPE_SOURCE_DIR "/tests/driver/reported.c' src");
    write("it.fab",
          "node host\ngpu card on host\nmodule reported on card callbacks=optional\n"
          "ioctl make command=0x5201\nioctl drop command=0x5202\nioctl first command=0x5203\n"
          "ioctl second command=0x5204\nioctl warn command=0x5205\n"
          "thread app on host\n  file = driver.open reported\n  driver.ioctl file warn\n"
          "  driver.ioctl file make\n  driver.ioctl file drop\n"
          "thread one on host\n  driver.ioctl file first\n"
          "thread two on host\n  driver.ioctl file second\n");
  }

  /// The number of the first line of reported.c that holds the text.
  [[nodiscard]] int line_with(std::string_view text) const {
    const std::string source = read("src/reported.c");
    const std::size_t at = source.find(text);
    EXPECT_NE(at, std::string::npos) << text;
    return static_cast<int>(std::ranges::count(source.substr(0, at), '\n')) + 1;
  }
};

}  // namespace fabscope::test
