#include "replay/export/html/graph_picture.h"

#include "replay/survey/units.h"

namespace fabscope::html {
namespace {

constexpr double column_width = 3;
constexpr double graph_left = 84;
constexpr double graph_width = column_width * graph_column_count;
constexpr double graph_top = 8;
constexpr double graph_height = 112;

double y_in(const Graph& graph, double value) {
  return graph_top + graph_height * (1 - graph.height_of(value));
}

double x_in(const TimeRange& range, Time time) {
  return graph_left + graph_width * static_cast<double>((time - range.from).count()) /
                          static_cast<double>((range.to - range.from).count() + 1);
}

void add_scales(Page& page, const Graph& graph, const TimeRange& range) {
  for (const double tick : graph.ticks(4))
    page.add(
        R"(<path class="grid" d="M{} {:.1f}h{}"/><text x="{}" y="{:.1f}" class="end">{}</text>)",
        graph_left, y_in(graph, tick), graph_width, graph_left - 6, y_in(graph, tick) + 4,
        graph.label_of(tick));
  const Time step = round_time_step(static_cast<double>((range.to - range.from).count()) / 8);
  for (Time tick = range.from / step * step; tick <= range.to; tick += step)
    if (tick >= range.from)
      page.add(
          R"(<path class="grid" d="M{0:.1f} {1}v{2}"/><text x="{0:.1f}" y="{3}" class="middle">{4}</text>)",
          x_in(range, tick), graph_top, graph_height, graph_top + graph_height + 15,
          short_time(tick, step));
}

}  // namespace

void add_graph(Page& page, const Graph& graph, const Plot& plot, std::optional<Time> finding) {
  const TimeRange& range = plot.request.range;
  page.add("<figure><figcaption><b>{}</b>", graph.title);
  for (const Graph::Series& series : graph.series)
    page.add(R"( <span><span class="{}">■</span> {}</span>)", class_of(series.hue), series.name);
  page.add(R"(</figcaption><svg viewBox="0 0 {} {}" role="img" aria-label="{}">)",
           graph_left + graph_width + 30, graph_top + graph_height + 22, graph.title);
  add_scales(page, graph, range);
  if (finding && *finding >= range.from && *finding <= range.to)
    page.add(R"(<path class="red line dashed" d="M{:.1f} {}v{}"/>)", x_in(range, *finding),
             graph_top, graph_height);
  for (const Graph::Series& series : graph.series) {
    page.add(R"(<path class="{} solid" d=")", class_of(series.hue));
    const double reach = column_width * series.reach(plot.columns.size());
    const double width = std::max(column_width, 2 * reach);
    for (const Graph::Value& value : series.values) {
      const double bottom = y_in(graph, value.low) + reach;
      page.add("M{:.1f} {:.1f}h{:.1f}V{:.1f}h-{:.1f}z",
               graph_left + column_width * (static_cast<double>(value.column) + 0.5) - width / 2,
               bottom, width, std::min(y_in(graph, value.high) - reach, bottom - 1), width);
    }
    page.add(R"("/>)");
  }
  page.add("</svg></figure>\n");
}

}  // namespace fabscope::html
