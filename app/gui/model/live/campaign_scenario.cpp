#include "app/gui/model/live/campaign_scenario.h"

#include <fmt/core.h>

#include <algorithm>

#include "fuzz/targets/target_list.h"

namespace fabscope::gui {

CampaignScenario::CampaignScenario(RunConfig config)
    : config_(std::move(config)), label_(std::filesystem::path(config_.name).filename()) {
  for (const auto& [name, value] : config_.settings) label_ += fmt::format(" {}={}", name, value);
}

bool CampaignScenario::is_as_stored() const try {
  // A capture may give its scenario any name, such as that of a pipe.
  std::error_code ignored;
  return config_.settings.empty() && !std::filesystem::is_other(config_.name, ignored) &&
         find_scenario(config_.name).text == config_.text;
} catch (const InputError&) {
  return false;
}

std::string CampaignScenario::as_target(const Registry& registry,
                                        const std::filesystem::path& folder) const {
  const bool names_a_target =
      std::ranges::count(list_targets(registry), config_.name, &TargetInfo::name) != 0;
  if (!names_a_target && is_as_stored()) return config_.name;
  const std::string text = print_scenario(prepare_scenario(config_, registry));
  // Other settings make another target, with a corpus and findings of its own.
  const std::filesystem::path file =
      folder / "scenarios" /
      fmt::format("{}-{:08x}.fab", std::filesystem::path(config_.name).stem().string(),
                  crc32(as_bytes(text)));
  make_folder(file.parent_path());
  write_whole(file, text);
  return file;
}

}  // namespace fabscope::gui
