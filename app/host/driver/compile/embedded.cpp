#include "app/host/driver/compile/embedded.h"

#include <array>

namespace fabscope::driver {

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
