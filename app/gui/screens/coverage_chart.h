#pragma once

#include "app/gui/kit/widgets.h"
#include "app/gui/model/live/campaign_watch.h"

namespace fabscope::gui {

[[nodiscard]] Colour colour_of_target(std::size_t index);

/// Each target's covered edges against the time spent on it, with its findings marked. If one is
/// `highlighted`, the others are faint.
void draw_coverage(const CampaignSight& sight, std::string_view highlighted, Box box);

}  // namespace fabscope::gui
