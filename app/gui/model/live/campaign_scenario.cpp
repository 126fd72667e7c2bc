#include "app/gui/model/live/campaign_scenario.h"

#include <algorithm>

#include "fuzz/targets/target_list.h"

namespace fabscope::gui {
namespace {

bool is_as_stored(const RunConfig& config) try {
  // A capture may give its scenario any name, such as that of a pipe.
  std::error_code ignored;
  return config.settings.empty() && !std::filesystem::is_other(config.name, ignored) &&
         find_scenario(config.name).text == config.text;
} catch (const InputError&) {
  return false;
}

}  // namespace

std::string campaign_label(const RunConfig& config) {
  std::string label = std::filesystem::path(config.name).filename();
  for (const auto& [name, value] : config.settings) label += fmt::format(" {}={}", name, value);
  return label;
}

std::string campaign_target(const RunConfig& config, const Registry& registry,
                            const std::filesystem::path& folder) {
  const bool names_a_target =
      std::ranges::count(list_targets(registry), config.name, &TargetInfo::name) != 0;
  if (!names_a_target && is_as_stored(config)) return config.name;
  const std::string text = print_scenario(prepare_scenario(config, registry));
  // Other settings make another target, with a corpus and findings of its own.
  const std::filesystem::path file =
      folder / "scenarios" /
      fmt::format("{}-{:08x}.fab", std::filesystem::path(config.name).stem().string(),
                  crc32(as_bytes(text)));
  make_folder(file.parent_path());
  write_whole(file, text);
  return file;
}

}  // namespace fabscope::gui
