#include "app/gui/screens/coverage_chart.h"

#include "app/gui/kit/time_axis.h"
#include "replay/survey/units.h"

namespace fabscope::gui {

Colour colour_of_target(std::size_t index) {
  const std::array colours{paint().blue, paint().green, paint().violet, paint().teal,
                           paint().amber};
  return colours[index % colours.size()];
}

void draw_coverage(const CampaignSight& sight, std::string_view highlighted, Box box) {
  Time longest(1'000'000'000);
  std::uint64_t most = 1;
  for (const TargetSummary& target : sight.targets) {
    longest = std::max(longest, std::min(target.progress.time, max_time / 4));
    most = std::max(most, std::min<std::uint64_t>(target.progress.edge_count, UINT32_MAX));
  }
  Box ruler = box.cut_bottom(em(1.3F));
  const Box scale = box.cut_left(text_width(grouped(most), Face::small) + em(1));
  const Box names = box.cut_right(em(8));
  ruler = {box.left, ruler.top, box.right, ruler.bottom};
  TimeAxis axis;
  axis.set_extent({}, longest);
  static_cast<void>(axis.interact("coverage", box));
  axis.fit();
  axis.set_extent({}, longest);
  axis.draw_ruler(ruler);
  const auto y_of = [&](std::uint64_t edges) {
    return std::round(box.bottom -
                      (box.height() - em(0.7F)) * as_float(std::min(edges, most)) / as_float(most));
  };
  const auto step = static_cast<std::uint64_t>(
      round_step(static_cast<double>(most) * em(2.5F) / std::max(1.0F, box.height())));
  for (std::uint64_t edges = 0; edges <= most; edges += step) {
    draw_line({box.left, y_of(edges)}, {box.right, y_of(edges)}, {faded(paint().line, 0.45F)});
    draw_text({scale.left, y_of(edges) - em(0.5F), scale.right - em(0.3F), y_of(edges) + em(0.5F)},
              grouped(edges), caption_ink(Align::right));
  }
  std::vector<float> named_at;
  for (std::size_t index = 0; index < sight.targets.size(); ++index) {
    const TargetSummary& target = sight.targets[index];
    const bool is_faint = !highlighted.empty() && highlighted != target.name;
    const Pen pen{faded(colour_of_target(index), is_faint ? 0.25F : 1), 2};
    Point last{axis.x_of({}), y_of(0)};
    const auto extend_to = [&](const FuzzProgress& progress) {
      const Point next{std::min(box.right, axis.x_of(progress.time)), y_of(progress.edge_count)};
      if ((next - last).length() >= 1) draw_line(std::exchange(last, next), next, pen);
    };
    for (const CoverageSample& sample : sight.curves[index]) extend_to(sample.progress);
    extend_to(target.progress);
    for (const CampaignFinding& finding : sight.findings) {
      const auto sample =
          std::ranges::lower_bound(sight.curves[index], finding.found, {}, &CoverageSample::at);
      const FuzzProgress& then =
          sample == sight.curves[index].end() ? target.progress : sample->progress;
      if (finding.target != target.name) continue;
      const Point at{axis.x_of(then.time), y_of(then.edge_count)};
      canvas().AddCircleFilled(at, em(0.5F), paint().pane);
      draw_icon(at, icon::error, paint().red);
      offer_tooltip(Box::around(at, {em(), em()}), finding.kept.failure.signature);
    }
    // Each curve is named at its end, so that colour is not what tells them apart.
    if (is_faint ||
        std::ranges::any_of(named_at, [&](float y) { return std::abs(y - last.y) < em(0.9F); }))
      continue;
    named_at.push_back(last.y);
    draw_line(last, {names.left, last.y}, {faded(pen.colour, 0.3F), 1, true});
    draw_text({names.left + em(0.3F), last.y - em(0.5F), names.right, last.y + em(0.5F)},
              target.name, {pen.colour, Face::small});
  }
}

}  // namespace fabscope::gui
