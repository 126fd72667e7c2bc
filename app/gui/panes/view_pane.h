#pragma once

#include "app/gui/model/preferences.h"
#include "app/gui/model/shown/finding_trail.h"
#include "app/gui/view_table.h"
#include "app/gui/views/view.h"

namespace fabscope::gui {

/// Which view is shown. Until the user chooses one, it follows the findings.
struct ViewChoice {
  Command view = Command::rings;
  bool is_users = false;
};

/// The tabs, what is wrong at the current event, and the chosen view.
class ViewPane {
 public:
  ViewPane();

  /// Once in each frame, before anything is drawn. Only the pane that `leads` changes the choice.
  void follow(const PaneContext& context, ViewChoice& choice, bool leads);
  /// Returns the view of another tab that was clicked.
  [[nodiscard]] std::optional<Command> draw_tabs(Box box, Command shown) const;
  /// What the user does to the tiles goes into `preferences`.
  void draw(const PaneContext& context, Box box, const ViewChoice& choice,
            Preferences& preferences);

  /// The view that shows the current event best.
  [[nodiscard]] Command most_telling(const Document& document) const;
  [[nodiscard]] const FindingTrail& trail() const { return trail_; }
  /// The most that the view has had use for since it was chosen, so that the panes keep still.
  [[nodiscard]] float wanted_height() const { return wanted_height_; }

 private:
  void draw_banner(const PaneContext& context, Box& box);
  void draw_view(const PaneContext& context, Command view, const Box& box);

  std::array<std::unique_ptr<View>, view_table.size()> views_;  ///< Null where it is tiled.
  std::optional<std::uint64_t> moment_;
  std::array<bool, view_table.size()> suits_{};
  std::array<bool, view_table.size()> has_suited_{};  ///< At any event so far.
  FindingTrail trail_;
  std::tuple<Command, std::string, std::uint64_t, float> measured_for_;
  float wanted_height_ = FLT_MAX;
};

}  // namespace fabscope::gui
