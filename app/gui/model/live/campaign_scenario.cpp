#include "app/gui/model/live/campaign_scenario.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/targets/target_list.h"

namespace fabscope::gui {

CampaignScenario::CampaignScenario(Recipe recipe)
    : recipe_(std::move(recipe)), label_(std::filesystem::path(recipe_.name).filename()) {
  for (const auto& [name, value] : recipe_.settings) label_ += fmt::format(" {}={}", name, value);
}

bool CampaignScenario::is_as_stored() const try {
  // A capture may give its scenario any name, such as that of a pipe.
  std::error_code ignored;
  return recipe_.settings.empty() && !std::filesystem::is_other(recipe_.name, ignored) &&
         find_scenario(recipe_.name).text == recipe_.text;
} catch (const InputError&) {
  return false;
}

std::string CampaignScenario::as_target(const Registry& registry,
                                        const std::filesystem::path& folder) const {
  const bool names_a_target =
      std::ranges::count(list_targets(registry), recipe_.name, &TargetInfo::name) != 0;
  if (!names_a_target && is_as_stored()) return recipe_.name;
  const std::string text = print_scenario(prepare_scenario(recipe_, registry));
  // Other settings make another target, with a corpus and findings of its own.
  const std::filesystem::path file =
      folder / "scenarios" /
      fmt::format("{}-{:08x}.fab", std::filesystem::path(recipe_.name).stem().string(),
                  crc32(as_bytes(text)));
  make_folder(file.parent_path());
  write_whole(file, text);
  return file;
}

}  // namespace fabscope::gui
