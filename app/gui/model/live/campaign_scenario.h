#pragma once

#include "replay/run/record.h"

namespace fabscope::gui {

/// A scenario as the window has it, which `fuzz` can be given only as a name or a file.
class CampaignScenario {
 public:
  explicit CampaignScenario(RunConfig config);

  /// Its name and its settings.
  [[nodiscard]] const std::string& label() const { return label_; }
  /// The target for `fuzz`. If it has settings, or its text is not that of its file, it is first
  /// written to the campaign's folder with those in place. Throws InputError.
  [[nodiscard]] std::string as_target(const Registry& registry,
                                      const std::filesystem::path& folder) const;

 private:
  [[nodiscard]] bool is_as_stored() const;

  RunConfig config_;
  std::string label_;
};

}  // namespace fabscope::gui
