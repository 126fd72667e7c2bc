// The network, and under it a state diagram for each queue pair, endpoint and pin.

#include "app/gui/views/network_map.h"
#include "app/gui/views/state_chart.h"
#include "app/gui/views/view.h"
#include "core/base/text.h"
#include "replay/survey/places.h"

namespace fabscope::gui {
namespace {

bool has_chart(const Document& document, const Object& object) {
  constexpr std::uint64_t afterglow = 200;
  const bool is_lit = document.is_lit(object.id);
  if (!object.alive() && !is_lit && object.destroyed + afterglow < document.cursor()) return false;
  if (object.type == ObjectType::queue_pair) return true;
  // Of the short-lived, such as fragments, only the one in question.
  if (object.type == ObjectType::resource && !is_lit && !is_pin(object, document.registry))
    return false;
  return !object.state.empty() && diagram_of(object, document.registry) != nullptr;
}

void draw_chart_title(const PaneContext& context, const Object& object, Box title) {
  const State& state = context.document.state();
  context.link_object(title, object.id);
  put_icon(title, 1.3F, icon_of(object.type), paint().faint, Face::small);
  put_text(title,
           object.type == ObjectType::queue_pair ? object.name : short_path(state, object.id),
           {.face = Face::bold});
  if (!object.alive()) put_pill(title, "destroyed", paint().faint);
  std::string where = "on " + state.name(node_of(state, object.id));
  if (const auto* pair = object.as<QueuePairState>();
      pair != nullptr && pair->peer != ObjectId::none)
    where += fmt::format("  ↔  {} on {}", state.name(pair->peer),
                         state.name(node_of(state, pair->peer)));
  draw_text(title, where, caption_ink());
}

void draw_path_taken(const PaneContext& context, const Object& object, Box row) {
  constexpr std::size_t max_steps = 12;
  std::span<const StatePaths::Step> path = context.document.state_paths().of(object);
  const auto width_of = [](std::span<const StatePaths::Step> steps) {
    float width = 0;
    for (const StatePaths::Step& step : steps)
      width += text_width("→ " + step.state, Face::small) + em(0.55F);
    return width;
  };
  const std::size_t whole = path.size();
  path = path.last(std::min(whole, max_steps));
  while (path.size() > 1 && width_of(path) > row.width() - em(2.5F)) path = path.subspan(1);
  put_text(row, path.size() < whole ? "…" : "Path", caption_ink());
  if (path.empty()) draw_text(row, "no state so far", caption_ink());
  for (const StatePaths::Step& step : path)
    context.link_event(put_text(row, "→ " + step.state, {paint().blue, Face::small}), step.seq);
}

class QueuePairsView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override {
    return std::ranges::any_of(document.objects(),
                               [&](const Object* it) { return has_chart(document, *it); });
  }

  void draw(const PaneContext& context, Box box) override {
    const NetworkMap map(context);
    const float map_height = map.wanted_height();
    // The map stays in sight unless it would leave no room for the diagrams.
    const bool map_stays = map_height < box.height() / 2.5F;
    if (map_stays) map.draw(box.cut_top(map_height));
    Scroll scroll("queue pairs", box);
    if (!map_stays) map.draw(scroll.next(map_height));
    const std::vector<const Object*> shown = choose(context.document);
    if (shown.empty())
      draw_placeholder(scroll.next(em(4)), "There is no queue pair or endpoint at this event.");
    const std::size_t count = std::min(shown.size(), max_charts);
    for (std::size_t next = 0; next < count;)
      next += draw_row(context, scroll, std::span(shown).first(count).subspan(next));
    if (shown.size() > count)
      scroll.add_wrapped(fmt::format("And {}: select one under Objects to see it.",
                                     counted(shown.size() - count, "more")),
                         {paint().faint});
  }

 private:
  static constexpr std::size_t max_charts = 48;

  /// Queue pairs first, each next to its peer; of very many, the lit and the latest.
  static std::vector<const Object*> choose(const Document& document) {
    std::vector<const Object*> shown;
    std::ranges::copy_if(document.objects(), std::back_inserter(shown),
                         [&](const Object* it) { return has_chart(document, *it); });
    const auto end =
        shown.begin() + static_cast<std::ptrdiff_t>(std::min(shown.size(), max_charts));
    std::ranges::partial_sort(shown, end, std::greater(), [&](const Object* it) {
      return std::tuple(document.is_lit(it->id), it->changed, it->id);
    });
    std::ranges::sort(shown.begin(), end, {}, [&](const Object* it) {
      const auto* pair = it->as<QueuePairState>();
      const bool is_paired = pair != nullptr && pair->peer != ObjectId::none;
      const bool is_loopback = is_paired && pair->peer == it->id;
      const bool is_bare = diagram_of(*it, document.registry) == nullptr;
      return std::tuple(is_loopback, is_bare, pair == nullptr,
                        is_paired ? std::min(pair->peer, it->id) : it->id, it->id);
    });
    return shown;
  }

  /// Draws as many side by side as fit, and returns that count.
  static std::size_t draw_row(const PaneContext& context, Scroll& scroll,
                              std::span<const Object* const> objects) {
    std::size_t columns = std::clamp<std::size_t>(as_count(scroll.width() / em(19)), 1, 4) / 2 * 2;
    std::vector<StateChart> charts;
    float height = 0;
    for (const Object* object : objects) {
      StateChart chart(context, *object, scroll.width() - em(1.3F));
      const std::size_t fitting = std::max<std::size_t>(
          1, std::min(columns, as_count(scroll.width() / (chart.size().x + em(1.5F)))));
      if (charts.size() >= fitting) break;
      columns = fitting;
      height = std::max(height, chart.size().y);
      charts.push_back(std::move(chart));
    }
    const Box row = scroll.next(height + em(3.2F));
    for (std::size_t index = 0; index < charts.size(); ++index) {
      const Object& object = *objects[index];
      if (context.document.is_lit(object.id)) scroll.reveal(row, context.focus());
      if (!is_visible(row)) continue;
      Box card = row.column(index, columns).inset(em(0.15F), em(0.15F));
      draw_border(card, faded(paint().line, 0.6F));
      context.light(card, object.id);
      card = card.inset(em(0.5F), em(0.15F));
      draw_chart_title(context, object, card.cut_top(em(1.4F)));
      draw_path_taken(context, object, card.cut_bottom(em(1.2F)));
      charts[index].draw(card);
    }
    return charts.size();
  }
};

}  // namespace

std::unique_ptr<View> make_queues_view() { return std::make_unique<QueuePairsView>(); }

}  // namespace fabscope::gui
