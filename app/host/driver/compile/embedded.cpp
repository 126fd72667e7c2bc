#include "app/host/driver/compile/embedded.h"

#include <array>

namespace fabscope::driver {

// A literal with its length saves the compiler counting that.
using std::string_view_literals::operator""sv;

std::span<const EmbeddedFile> stand_in_files() {
  static constexpr auto files = std::to_array<EmbeddedFile>({
#include "stand_in.inc"
  });
  return files;
}

std::span<const EmbeddedFile> example_files() {
  static constexpr auto files = std::to_array<EmbeddedFile>({
#include "examples.inc"
  });
  return files;
}

}  // namespace fabscope::driver
