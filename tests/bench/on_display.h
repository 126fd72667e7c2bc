#pragma once

#include <unistd.h>

#include <cstdio>
#include <system_error>

namespace fabscope {

/// The `main` of a benchmark of the window, which starts itself again under an Xvfb of its own.
inline int run_on_a_display(int argc, char** argv, int (*measure)()) try {
  if (argc > 1) return measure();
  execlp("xvfb-run", "xvfb-run", "-a", "-s", "-noreset -screen 0 1440x900x24", argv[0],
         "--on-this-display", nullptr);
  throw std::system_error(errno, std::generic_category(), "xvfb-run");
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "%s\n", error.what()));
  return 2;
}

}  // namespace fabscope
