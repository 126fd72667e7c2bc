#include <fmt/core.h>

#include "app/gui/drawing.h"
#include "app/gui/panes.h"

namespace fabscope::gui {

void draw_findings(Document& document) {
  const std::vector<Finding>& findings = document.source.findings();
  show_heading(findings.empty() ? "Findings" : fmt::format("Findings ({})", findings.size()));
  if (findings.empty()) show(document.source.growing() ? "None so far" : "None", colour::faint);

  ImGui::BeginChild("list");
  std::optional<Seq> chosen;
  ImGuiListClipper clipper;
  clipper.Begin(static_cast<int>(findings.size()));
  while (clipper.Step()) {
    for (int index = clipper.DisplayStart; index < clipper.DisplayEnd; ++index) {
      const Finding& finding = findings[static_cast<std::size_t>(index)];
      const Box row{ImGui::GetCursorScreenPos(), {available_width(), em()}};
      if (ImGui::Selectable(fmt::format("##{}", index).c_str(), finding.seq == document.cursor()))
        chosen = finding.seq;
      if (ImGui::IsItemHovered()) show_tooltip(finding.message);
      const std::string place = std::to_string(raw(finding.seq));
      draw_severity(row.corner + Point{em(0.4F), em(0.5F)}, finding.severity);
      draw_text(
          {row.corner + Point{em(1.1F), 0}, {row.size.x - em(1.4F) - text_width(place), em()}},
          finding.rule);
      draw_text(row, place, colour::faint, Align::right);
    }
  }
  ImGui::EndChild();
  if (chosen) document.move_to(raw(*chosen));
}

}  // namespace fabscope::gui
