#pragma once

#include <span>
#include <string_view>

namespace fabscope::driver {

struct EmbeddedFile {
  std::string_view name;
  std::string_view text;
};

// As they were at build time, so that an installed program needs no other files.
/// The files below kernel/.
[[nodiscard]] std::span<const EmbeddedFile> stand_in_files();
/// Those of captures/drivers/.
[[nodiscard]] std::span<const EmbeddedFile> example_files();

}  // namespace fabscope::driver
