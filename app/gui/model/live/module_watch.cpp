#include "app/gui/model/live/module_watch.h"

#include "app/host/driver/compile/module_file.h"
#include "core/base/input_error.h"

namespace fabscope::gui {

bool is_rebuilt(const ModuleFile& loaded) {
  return !loaded.path.empty() && driver::identify_module(loaded.path).hash != loaded.hash;
}

std::string module_warning(const ModuleFile& loaded) {
  const std::string name = std::filesystem::path(loaded.path).filename();
  try {
    if (!is_rebuilt(loaded)) return {};
    return fmt::format("{} has been rebuilt, and this is still the old one; F5 loads it", name);
  } catch (const InputError&) {
    return fmt::format("{} is gone or damaged, and this is still the old one; build it again",
                       name);
  }
}

bool ModuleWatch::poll(const ModuleFile& loaded) {
  if (loaded.path.empty()) return false;
  std::error_code ignored;
  const std::pair stamp{std::filesystem::last_write_time(loaded.path, ignored),
                        std::filesystem::file_size(loaded.path, ignored)};
  if (std::exchange(stamp_, stamp) == stamp) return false;
  const std::string before = std::exchange(warning_, module_warning(loaded));
  return warning_ != before;
}

}  // namespace fabscope::gui
