#pragma once

// Where in the user's code a document stands.

#include "app/gui/model/code/source_lookup.h"
#include "app/gui/model/document.h"

namespace fabscope::gui {

struct ShownStack {
  std::string title;  ///< Such as "freed by app".
  std::vector<SourceFrame> frames;
  Seq earlier = Seq::none;  ///< The event that it is of, unless that is the current one.

  bool operator==(const ShownStack&) const = default;
};

/// Those of what fails at the current event, which start with both sides of a race. Otherwise
/// the one of the event, of the call that it is part of, of its cause, or of the latest with one.
[[nodiscard]] std::vector<ShownStack> stacks_at(const Document& document);

/// Whether an event near the current one comes from a driver or a hosted program.
[[nodiscard]] bool has_code(const Document& document);
/// Whether what fails at the current event is between two lines of the user's code.
[[nodiscard]] bool has_two_sides(const Document& document);

[[nodiscard]] SourceClues clues_of(const Document& document);

}  // namespace fabscope::gui
