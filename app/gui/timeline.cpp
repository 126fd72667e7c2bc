#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"
#include "core/trace/describe.h"

namespace fabscope::gui {

void draw_timeline(Document& document) {
  const std::uint64_t count = document.source.event_count();
  const Box whole{ImGui::GetCursorScreenPos(), {available_width(), em(1.6F)}};
  const Box label{whole.corner, {em(17), whole.size.y}};
  const Box track{{label.end().x, whole.corner.y},
                  {whole.size.x - label.size.x - em(0.5F), whole.size.y}};
  ImGui::SetCursorScreenPos(track.corner);
  ImGui::InvisibleButton("timeline", track.size);
  const auto span = static_cast<double>(std::max<std::uint64_t>(count, 2) - 1);
  if (ImGui::IsItemActive()) {
    const double share =
        std::clamp((ImGui::GetMousePos().x - track.corner.x) / track.size.x, 0.0F, 1.0F);
    document.move_to(1 + static_cast<std::uint64_t>(std::llround(share * span)));
  }
  draw_text(label, fmt::format("Event {} of {}{}   {} s", raw(document.cursor()), count,
                               document.source.growing() ? "+" : "",
                               format_time(document.state().time())));

  const auto point_of = [&](Seq seq) {
    return Point{track.corner.x + track.size.x * as_float(static_cast<double>(raw(seq) - 1) / span),
                 track.centre().y};
  };
  ImDrawList& canvas = *ImGui::GetWindowDrawList();
  const Point cursor = point_of(document.cursor());
  canvas.AddLine(point_of(Seq{1}), {track.end().x, cursor.y}, colour::line, em(0.25F));
  canvas.AddLine(point_of(Seq{1}), cursor, colour::faded(colour::blue, 170), em(0.25F));
  // The worst are drawn last, and none twice on one pixel.
  for (const Severity severity : {Severity::note, Severity::warning, Severity::error}) {
    float last_x = -1;
    for (const Finding& finding : document.findings_in(Seq{1}, Seq{count})) {
      const Point mark = point_of(finding.seq);
      if (finding.severity != severity || mark.x - last_x < 1) continue;
      draw_severity(mark, severity);
      last_x = mark.x;
    }
  }
  canvas.AddLine({cursor.x, track.corner.y}, {cursor.x, track.end().y}, colour::lit, 2);
}

}  // namespace fabscope::gui
