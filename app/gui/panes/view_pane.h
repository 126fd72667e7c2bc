#pragma once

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
  void draw_tabs(Box box, ViewChoice& choice) const;
  void draw(const PaneContext& context, Box box, const ViewChoice& choice);
  /// The view that shows the current event best.
  [[nodiscard]] Command most_telling(const Document& document) const;

 private:
  std::array<std::unique_ptr<View>, view_table.size()> views_;
  std::optional<std::uint64_t> moment_;
  std::array<bool, view_table.size()> suits_{};
};

}  // namespace fabscope::gui
