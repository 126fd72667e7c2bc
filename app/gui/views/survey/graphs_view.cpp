// Graphs of the whole trace against time. They cost their columns, at any zoom.

#include <fmt/ranges.h>

#include <ranges>

#include "app/gui/kit/time_axis.h"
#include "app/gui/model/capture/plotting.h"
#include "app/gui/views/survey/survey_placeholder.h"
#include "app/gui/views/view.h"
#include "replay/survey/graphs.h"

namespace fabscope::gui {
namespace {

class GraphsView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override {
    return !document.can_grow() &&
           (!document.survey() || !document.survey()->samples.chunks().empty());
  }

  void draw(const PaneContext& context, Box box) override {
    Document& document = context.document;
    if (!document.survey() || document.listing().is_searching()) {
      draw_survey_placeholder(document, box);
      return;
    }
    const Box heading = box.cut_top(em(1.8F)).inset(em(0.2F), em(0.15F));
    const Box current = box.cut_bottom(em(1.4F)).inset(em(0.2F), 0);
    Box ruler = box.cut_bottom(em(1.3F));
    const float scale_width = em(6);  // As in the timeline, so that the two line up.
    Box area = box;
    area.cut_left(scale_width);
    ruler.left = area.left;
    axis_.set_extent(document.survey()->extent.from, document.survey()->extent.to);
    axis_.reveal(document.state().time(), context.moment());
    const bool is_chosen = axis_.interact("graphs", area, &document.range);
    axis_.share(document.zoom);
    update(context, std::max<std::size_t>(1, as_count(area.width() / stroke(3))));

    draw_heading(context, heading);
    draw_current_event(context, current);
    if (plotting_.plot() == nullptr) return;
    axis_.draw_ruler(ruler);
    name_shape(Box(area).cut_bottom(stroke()), "graphs");
    if (graphs_.empty())
      draw_placeholder(box, "No packet or ring is listed in this stretch of time.");
    const float height =
        std::floor(box.height() / as_float(std::max<std::size_t>(graphs_.size(), 1)));
    for (const Graph& graph : graphs_)
      draw_graph(context, graph, box.cut_top(height), scale_width, is_chosen);
    const Clip clip(area);
    axis_.draw_range(document.range, area);
    const float now = std::round(axis_.x_of(document.state().time()));
    draw_line({now, area.top}, {now, area.bottom}, {faded(paint().text, 0.6F), 1.5F});
  }

 private:
  void update(const PaneContext& context, std::size_t column_count) {
    Document& document = context.document;
    const std::shared_ptr<const Survey>& survey = document.survey();
    if (std::exchange(moment_, context.moment()) != context.moment())
      if (const std::optional<std::size_t> row = survey->connection_at(document.cursor()))
        connection_ = row;
    const bool has_ring = document.state().find<RingState>(document.selected) != nullptr;
    const PlotRequest request{{axis_.start(), axis_.end()},
                              column_count,
                              document.listed_events(),
                              connection_,
                              has_ring ? document.selected : ObjectId::none};
    if (plotting_.update(survey, request)) graphs_ = graphs_of(*plotting_.plot(), *survey);
    frame().wants_another |= plotting_.is_pending();
    if (!document.range) return;
    measuring_.update(survey, {*document.range, 1, document.listed_events()});
    frame().wants_another |= measuring_.is_pending();
  }

  /// The sum of what has been measured, or else of all that is in sight.
  void draw_heading(const PaneContext& context, Box box) {
    Document& document = context.document;
    const Plot* plot = document.range ? measuring_.plot() : plotting_.plot();
    if (!axis_.is_fitted())
      context.ui.put_command(box, Command::fit, {icon::fit, "All"}, Align::right);
    if (document.range && Button{icon::close, "", "Stop measuring"}.put(box, Align::right))
      document.range.reset();
    if (document.range &&
        Button{icon::search, "", "Zoom to what is measured"}.put(box, Align::right))
      axis_.show(document.range->from, document.range->to);
    if (plot == nullptr) return;
    context.offer_slowest_answer(box, plot->total);
    const TimeRange& extent = document.survey()->extent;
    const TimeRange range =
        document.range.value_or(TimeRange{std::max(plot->request.range.from, extent.from),
                                          std::min(plot->request.range.to, extent.to)});
    const Time duration = std::max(range.to - range.from, Time());
    const Box lead = put_text(
        box, fmt::format("{} {}", document.range ? "Measured" : "In", short_time(duration)),
        {document.range ? paint().blue : paint().text, Face::bold});
    offer_tooltip(
        lead,
        fmt::format("From {} to {}. Drag across the graphs to measure, and turn the wheel to zoom.",
                    short_time(range.from, Time(1)), short_time(range.to, Time(1))));
    draw_text(box, fmt::to_string(fmt::join(plot->total.describe(duration), " · ")));
  }

  static void draw_current_event(const PaneContext& context, Box box) {
    Document& document = context.document;
    context.ui.put_command(box, Command::explain,
                           {icon::right, "Show this event", "", Button::Style::flat}, Align::right);
    put_text(box,
             fmt::format("Event {} at {}", grouped(raw(document.cursor())),
                         short_time(document.state().time(), Time(1))),
             {paint().faint});
    if (const auto findings = document.findings_here(); !findings.empty())
      draw_text(box, fmt::format("{}: {}", findings[0].rule, headline_of(findings[0].message)),
                {paint().of(findings[0].severity)});
    else if (const Row* row = document.row(document.cursor()))
      draw_text(box, row->headline);
  }

  static void draw_title(const Graph& graph, Box box) {
    for (const Graph::Series& series : std::views::reverse(graph.series)) {
      put_text(box, series.name, caption_ink(Align::right));
      fill(Box::around(box.cut_right(em(1.1F)).centre() + Point{em(0.4F), 0},
                       {em(0.55F), em(0.55F)}),
           colour_of(series));
    }
    draw_text(box, graph.title, {.face = Face::bold});
  }

  static Colour colour_of(const Graph::Series& series) {
    return series.hue == Hue::faint ? tint(paint().faint, 0.45F) : paint().of(series.hue);
  }

  static float y_of(const Graph& graph, const Box& field, double value) {
    return field.bottom - field.height() * as_float(graph.height_of(value));
  }

  /// From the top, whose label says most if there is room for only one.
  static void draw_scale(const Graph& graph, Box scale, const Box& field) {
    scale.cut_right(em(0.4F));
    const std::vector<double> ticks = graph.ticks(field.height() / em(1.15F));
    for (const double tick : std::views::reverse(ticks)) {
      const float y = std::round(y_of(graph, field, tick));
      draw_line({field.left, y}, {field.right, y}, {faded(paint().line, 0.45F)});
      const float top = std::min(y - em(0.5F), scale.bottom - em());
      if (top < scale.top - em(tick == ticks.back() ? 0.6F : 0)) continue;
      scale.top = std::max(top, scale.top - em(0.2F));
      draw_text(scale.cut_top(em(0.9F)), graph.label_of(tick), caption_ink(Align::right));
    }
  }

  void draw_graph(const PaneContext& context, const Graph& graph, Box box, float scale_width,
                  bool is_chosen) const {
    const Box title = box.cut_top(em(1.3F));
    fill(title, paint().pane);
    draw_title(graph, title.inset(em(0.2F), 0));
    const Box scale = box.cut_left(scale_width);
    const Box field = box.inset(0, em(0.15F));
    draw_scale(graph, scale, field);
    const Clip clip(box);
    const Plot& plot = *plotting_.plot();
    const Graph::Series* nearest_series = nullptr;
    const Graph::Value* nearest = nullptr;
    float nearest_distance = em(1.2F);
    for (const Graph::Series& series : graph.series) {
      const float reach = stroke(3) * series.reach(plot.columns.size());
      const bool has_bars = series.style == Graph::Style::bars;
      for (const Graph::Value& value : series.values) {
        const float left = std::floor(axis_.x_of(plot.time_of(value.column)));
        const float right =
            std::max(left + stroke(2), std::floor(axis_.x_of(plot.time_of(value.column + 1))));
        const float centre = (left + right) / 2;
        Box shape = has_bars ? Box{left, 0, right, 0} : Box{centre - reach, 0, centre + reach, 0};
        shape.bottom = y_of(graph, field, value.low) + reach;
        shape.top = std::min(y_of(graph, field, value.high) - reach, shape.bottom - stroke());
        fill(shape, colour_of(series));
        const Point closest{centre, std::clamp(pointer().y, shape.top, shape.bottom)};
        if (const float distance = (closest - pointer()).length(); distance <= nearest_distance) {
          nearest_distance = distance;
          nearest_series = &series;
          nearest = &value;
        }
      }
    }
    if (nearest == nullptr || !is_hovered(box)) return;
    const bool is_spread =
        graph.unit == Graph::Unit::sequence_number && nearest->low != nearest->high;
    const Time start = plot.time_of(nearest->column);
    const Time width = std::max(plot.time_of(nearest->column + 1) - start, Time(1));
    offer_tooltip(box, fmt::format("{}: {}{}\nin the {} from {}", nearest_series->name,
                                   is_spread ? graph.label_of(nearest->low) + " to " : "",
                                   graph.label_of(nearest->high), short_time(width),
                                   short_time(start, width)));
    if (nearest->seq == Seq::none) return;
    if (is_chosen) context.go_to(nearest->seq);
    if (is_right_clicked(box)) context.ui.show_menu(context.event_menu(nearest->seq));
  }

  TimeAxis axis_;
  Plotting plotting_;
  Plotting measuring_;
  std::vector<Graph> graphs_;
  std::optional<std::uint64_t> moment_;
  std::optional<std::size_t> connection_;  ///< Of the latest current event that had one.
};

}  // namespace

std::unique_ptr<View> make_graphs_view() { return std::make_unique<GraphsView>(); }

}  // namespace fabscope::gui
