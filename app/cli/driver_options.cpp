#include "app/cli/driver_options.h"

#include <fmt/format.h>

#include "app/cli/report/output.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

nvp2p::Profile find_profile(std::string_view name) {
  const std::vector<std::string_view> names = split(nvp2p::profile_words, ' ');
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw InputError("--profile takes {}, not '{}'", fmt::join(names, ", "), name);
  return static_cast<nvp2p::Profile>(found - names.begin());
}

void choose_modules(driver::Kbuild& kbuild, std::span<const std::string> only) {
  const std::vector<std::string> names = kbuild.module_names();
  for (const std::string& name : only)
    if (std::ranges::count(names, name) == 0)
      throw InputError("--only {}: obj-m has {}", name, fmt::join(names, ", "));
  const bool has_driver = !std::ranges::all_of(kbuild.modules, &driver::KbuildModule::is_dummy);
  std::erase_if(kbuild.modules, [&](const driver::KbuildModule& module) {
    const std::string& name = module.request.name;
    if (!only.empty()) return std::ranges::count(only, name) == 0;
    if (module.is_dummy && has_driver)
      kbuild.notes.push_back(name + " is left out: it only stands in for NVIDIA's driver");
    return module.is_dummy && has_driver;
  });
}

}  // namespace

void DriverOptions::declare(Command& command) {
  command.takes("-I DIR", include_folders, "Look for headers here, too");
  command.takes("-D NAME[=VALUE]", definitions, "Define a macro");
  command.takes("--profile NAME", profile, "Of nv-p2p.h: legacy, r515 or current (the default)");
  command.takes("--only NAME", only, "Of the modules in the folder's obj-m");
}

bool DriverOptions::has_folder() const {
  std::error_code unreadable;
  return std::filesystem::is_directory(words.at(0), unreadable);
}

driver::Kbuild DriverOptions::modules() const {
  const nvp2p::Profile chosen = find_profile(profile);
  driver::Kbuild kbuild{.modules = {{}}};
  std::vector<std::string> sources = words;
  if (has_folder()) {
    std::vector<std::string> assignments;
    sources.clear();
    for (const std::string& word : std::span(words).subspan(1))
      (driver::is_assignment(word) ? assignments : sources).push_back(word);
    kbuild = driver::read_kbuild(words[0], assignments);
    choose_modules(kbuild, only);
  } else if (!only.empty()) {
    throw InputError("--only chooses among the modules of a folder, and {} is none", words[0]);
  }
  for (const std::string& note : kbuild.notes) print_progress(note);
  for (auto& [request, is_dummy] : kbuild.modules) {
    request.sources.insert(request.sources.end(), sources.begin(), sources.end());
    request.include_folders = include_folders;
    request.definitions = definitions;
    request.profile = chosen;
  }
  return kbuild;
}

}  // namespace fabscope::cli
