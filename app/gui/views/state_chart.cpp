#include "app/gui/views/state_chart.h"

#include <numeric>

#include "replay/survey/ladder/places.h"

namespace fabscope::gui {
namespace {

constexpr float chart_gap = 1.1F;
constexpr float chart_row = 2;

}  // namespace

StateChart::StateChart(const PaneContext& context, const Object& object, float width)
    : context_(context), object_(object) {
  constexpr std::size_t max_vertices = 32;
  vertex("");
  const std::span<const StatePaths::Step> path = context.document.state_paths().of(object);
  // An mlx5 queue pair is traced as RoCE's, so the path says best whose diagram it follows.
  const StateDiagram* best = diagram_of(object, context.document.registry);
  const auto known_steps = [&](const StateDiagram& diagram) {
    return std::ranges::count_if(path, [&](const StatePaths::Step& step) {
      return std::ranges::count(diagram.transitions, step.state, &StateDiagram::Transition::to) !=
             0;
    });
  };
  for (const Transport& transport : context.document.registry.transports())
    for (const StateDiagram& diagram : transport.diagrams)
      if (best != nullptr && diagram.type == object.type &&
          known_steps(diagram) > known_steps(*best))
        best = &diagram;
  if (best != nullptr)
    for (const auto& [from, to] :
         transitions_from(*best, path.empty() ? std::string_view() : path.front().state))
      edge(from, to);
  std::string_view from;
  std::vector<std::size_t> visited{0};
  for (const StatePaths::Step& step : path) {
    if (vertices_.size() == max_vertices) break;
    edge(from, step.state).taken = true;
    const std::size_t index = vertex(step.state);
    if (std::exchange(vertices_[index].entered, step.seq) == Seq::none && index != 0)
      visited.push_back(index);
    from = step.state;
  }
  vertex(object.state);
  arrange(visited);
  if (size().x > width) arrange({0});
}

std::size_t StateChart::vertex(std::string_view name) {
  auto found = std::ranges::find(vertices_, name, &Vertex::name);
  if (found == vertices_.end()) found = vertices_.insert(found, {std::string(name)});
  return static_cast<std::size_t>(found - vertices_.begin());
}

StateChart::Edge& StateChart::edge(std::string_view from, std::string_view to) {
  const Edge wanted{vertex(from), vertex(to)};
  const auto found = std::ranges::find_if(
      edges_, [&](const Edge& it) { return it.from == wanted.from && it.to == wanted.to; });
  return found == edges_.end() ? edges_.emplace_back(wanted) : *found;
}

void StateChart::arrange(std::vector<std::size_t> order) {
  const std::size_t placed = order.size();
  for (std::size_t column = 0; column < placed; ++column) vertices_[order[column]].column = column;
  // Each other state stands one column after the nearest that leads to it.
  for (std::size_t next = 0; next < order.size(); ++next)
    for (const Edge& it : edges_) {
      if (it.from != order[next] || std::ranges::count(order, it.to) != 0) continue;
      vertices_[it.to].column = vertices_[it.from].column + 1;
      order.push_back(it.to);
    }
  for (std::size_t index = 0; index < vertices_.size(); ++index) {
    if (std::ranges::count(order, index) != 0) continue;
    vertices_[index].column = 1;
    order.push_back(index);
  }
  column_sizes_.clear();
  column_widths_.clear();
  for (const std::size_t index : order) {
    Vertex& it = vertices_[index];
    column_sizes_.resize(std::max(column_sizes_.size(), it.column + 1));
    column_widths_.resize(column_sizes_.size());
    it.row = column_sizes_[it.column]++;
    column_widths_[it.column] =
        std::max(column_widths_[it.column],
                 text_width(it.name, Face::small) + em(it.name.empty() ? 0.5F : 0.7F));
  }
}

Point StateChart::size() const {
  return {std::accumulate(column_widths_.begin(), column_widths_.end(), 0.0F) +
              em(chart_gap) * as_float(column_widths_.size() - 1),
          em(chart_row) * as_float(std::ranges::max(column_sizes_)) + em(0.6F)};
}

Box StateChart::place_of(const Vertex& vertex, const Box& box) const {
  const float squeeze = std::min(1.0F, box.width() / size().x);
  const float spare = std::max(0.0F, box.width() - size().x) / as_float(column_widths_.size());
  const float gap = em(chart_gap) * squeeze + std::min(em(2.5F), spare);
  float left = box.left;
  for (std::size_t column = 0; column < vertex.column; ++column)
    left += column_widths_[column] * squeeze + gap;
  const float rows_from_middle =
      as_float(vertex.row) - as_float(std::ranges::max(column_sizes_) - 1) / 2;
  return Box::at({std::round(left),
                  std::round(box.centre().y + em(chart_row) * rows_from_middle - em(0.625F))},
                 {column_widths_[vertex.column] * squeeze, em(1.25F)});
}

void StateChart::draw_edge(const Edge& edge, const Box& box) const {
  const Vertex& source = vertices_[edge.from];
  const Vertex& target = vertices_[edge.to];
  const Box from = place_of(source, box);
  const Box to = place_of(target, box);
  std::array<Point, 4> curve;
  if (target.column == source.column + 1) {
    const Point start{from.right, from.centre().y};
    const Point end{to.left - stroke(), to.centre().y};
    const Point pull{(end.x - start.x) * 0.4F, (end.y - start.y) * 0.15F};
    curve = {start, start + pull, end - pull, end};
  } else if (target.column == source.column) {
    const bool down = target.row > source.row;
    const float x = from.centre().x + (down ? -em(0.4F) : em(0.4F));
    const Point start{x, down ? from.bottom : from.top};
    const Point end{x, down ? to.top : to.bottom};
    curve = {start, start, start, end};
    // Around the states between them.
    if (std::max(source.row, target.row) - std::min(source.row, target.row) > 1) {
      const Point out{from.right, from.centre().y};
      const Point in{to.right, to.centre().y};
      curve = {out, out + Point{em(1.2F), 0}, in + Point{em(1.2F), 0}, in};
    }
  } else {
    // Long ways go over the states between, and ways back go under them.
    const bool onwards = target.column > source.column;
    const float shift = onwards ? em(0.4F) : -em(0.4F);
    const Point start{from.centre().x + (source.name.empty() ? 0 : shift),
                      onwards ? from.top : from.bottom};
    const Point end{to.centre().x - shift, onwards ? to.top : to.bottom};
    const float crest =
        onwards ? std::min(start.y, end.y) - em(0.75F) : std::max(start.y, end.y) + em(0.75F);
    curve = {start,
             {std::lerp(start.x, end.x, 0.15F), crest},
             {std::lerp(start.x, end.x, 0.85F), crest},
             end};
  }
  const Colour colour = edge.taken ? paint().blue : tint(paint().faint, 0.4F);
  const Point last_stretch = (curve[3] - curve[2]).direction();
  canvas().AddBezierCubic(curve[0], curve[1], curve[2], curve[3] - last_stretch * em(0.3F), colour,
                          stroke(edge.taken ? 2.25F : 1));
  draw_arrowhead(curve[3], last_stretch, colour);
}

void StateChart::draw(const Box& box) const {
  // With every way drawn, the path would be hard to see, so the long ones wait for the pointer.
  const auto is_drawn = [&](const Edge& it) {
    return it.taken || vertices_[it.to].column == vertices_[it.from].column + 1 ||
           vertices_[it.from].name == object_.state || is_hovered(box);
  };
  for (const bool taken : {false, true})
    for (const Edge& it : edges_)
      if (it.taken == taken && it.from != it.to && is_drawn(it)) draw_edge(it, box);
  for (const Vertex& it : vertices_) {
    const Box place = place_of(it, box);
    if (it.name.empty()) {
      canvas().AddCircleFilled(place.centre(), em(0.25F), paint().blue);
      continue;
    }
    const bool is_current = it.name == object_.state;
    const bool was_visited = it.entered != Seq::none;
    const Colour resting = was_visited ? paint().text : paint().faint;
    if (is_current)
      fill(place, object_.halted ? paint().red : paint().blue, em(0.25F));
    else
      draw_card(place, was_visited ? paint().blue : paint().line, was_visited ? 0.2F : 0);
    draw_text(place, it.name, {is_current ? paint().pane : resting, Face::small, Align::centre});
    if (!was_visited) continue;
    offer_tooltip(place, fmt::format("Entered at event {}. Click to go there.", raw(it.entered)));
    context_.link_event(place, it.entered);
  }
}

}  // namespace fabscope::gui
