#pragma once

// A process holds one module for good, so the file may come to differ from the code that runs.

#include <filesystem>

#include "core/scenario/registry.h"

namespace fabscope::gui {

/// Whether the file now holds other code than was loaded. Throws InputError if it holds no module.
[[nodiscard]] bool is_rebuilt(const ModuleFile& loaded);

/// A sentence if the file is no longer what was loaded, or else nothing.
[[nodiscard]] std::string module_warning(const ModuleFile& loaded);

/// Keeps that sentence up to date, and reads the file only when it has been written.
class ModuleWatch {
 public:
  /// Returns true if the sentence has changed.
  bool poll(const ModuleFile& loaded);
  [[nodiscard]] const std::string& warning() const { return warning_; }

 private:
  std::pair<std::filesystem::file_time_type, std::uintmax_t> stamp_;
  std::string warning_;
};

}  // namespace fabscope::gui
