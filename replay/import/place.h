#pragma once

#include <cstdint>
#include <string>

namespace fabscope {

/// Where a finding is.
struct Place {
  std::string file;        ///< The imported file that it is in, or else the capture.
  std::uint64_t line = 0;  ///< In imported text.

  /// "dmesg.txt:12", as editors read it.
  [[nodiscard]] std::string text() const {
    return line == 0 ? file : file + ':' + std::to_string(line);
  }
};

}  // namespace fabscope
