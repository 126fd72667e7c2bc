#pragma once

#include <set>

#include "app/gui/kit/text_field.h"
#include "app/gui/model/live/campaign_scenario.h"
#include "app/gui/model/live/campaign_watch.h"
#include "app/gui/pane_context.h"
#include "app/gui/screens/coverage_browser.h"
#include "fuzz/targets/target_list.h"

namespace fabscope::gui {

/// Starts, watches and stops a fuzzing campaign.
class CampaignScreen : Immovable {
 public:
  explicit CampaignScreen(const Registry& registry);

  /// Shows the campaign in that folder. Throws InputError while another of its own runs.
  void watch(const std::filesystem::path& folder);
  /// Ticks the document's scenario, with its settings and defects, unless a campaign is running or
  /// the document is one of its findings.
  void propose(const Document& document);
  [[nodiscard]] CampaignWatch* watched() const { return watch_.get(); }
  void show_source() { shows_source_ = true; }
  /// `toolbar` has room for its buttons.
  void draw(UiHost& ui, Box toolbar, Box box);

 private:
  void start();
  void draw_form(UiHost& ui, Box box);
  void draw_choices(Box box);
  void draw_reach(UiHost& ui, Box box);
  void draw_targets(Box box);
  void draw_findings(UiHost& ui, Box box);

  const Registry& registry_;
  std::vector<TargetInfo> known_targets_;
  std::set<std::string> targets_;
  bool takes_over_targets_ = false;
  std::set<std::string> defects_;
  std::optional<RunConfig> scenario_;  ///< Among the targets, it goes by its label.
  bool leaves_out_interventions_ = false;
  TextField folder_;
  TextField seconds_;
  TextField jobs_;
  TextField search_;
  std::size_t tab_ = 0;
  RowList choices_;
  RowList target_rows_;
  RowList finding_rows_;
  std::string highlighted_;
  bool shows_source_ = false;
  CoverageBrowser source_;
  std::unique_ptr<CampaignWatch> watch_;
};

}  // namespace fabscope::gui
