#pragma once

#include "app/gui/views/view.h"
#include "app/gui/window_request.h"

namespace fabscope::gui {

/// Which view is shown. Until the user chooses one, it follows the findings.
struct ViewChoice {
  std::size_t index = 0;  ///< In `view_names`.
  bool is_users = false;
};

/// The tabs, what is wrong at the current event, and the chosen view.
class ViewPane {
 public:
  ViewPane();

  void draw(const PaneContext& context, Box box, ViewChoice& choice, bool leads);

 private:
  [[nodiscard]] std::size_t most_telling(const Document& document) const;

  std::array<std::unique_ptr<View>, view_names.size()> views_;
  std::optional<std::uint64_t> moment_;
  std::array<bool, view_names.size()> suits_{};
};

}  // namespace fabscope::gui
