// The network, and under it a state diagram for each queue pair, endpoint and pin. A connection
// whose states the trace does not show, as in a pcap, has its two ends on one card instead.

#include "app/gui/views/network_map.h"
#include "app/gui/views/row_board.h"
#include "app/gui/views/state_chart.h"
#include "app/gui/views/view.h"
#include "replay/survey/ladder/places.h"

namespace fabscope::gui {
namespace {

constexpr float chart_margins = 3.2F;
constexpr float connection_height = 4.5F;
constexpr float connection_width = 30;

bool has_row(const Document& document, const Object& object) {
  constexpr std::uint64_t afterglow = 200;
  const bool is_lit = document.is_lit(object.id);
  if (!object.alive() && !is_lit && object.destroyed + afterglow < document.cursor()) return false;
  if (object.type == ObjectType::queue_pair) return true;
  // Of the short-lived, such as fragments, only the one in question.
  if (object.type == ObjectType::resource && !is_lit && !is_pin(object, document.registry))
    return false;
  return !object.state.empty() && diagram_of(object, document.registry) != nullptr;
}

/// Null if it has none, or is its own.
const Object* peer_of(const Object& object, const State& state) {
  const auto* pair = object.as<QueuePairState>();
  return pair == nullptr || pair->peer == object.id ? nullptr : state.find(pair->peer);
}

std::string name_with_node(const Object& object, const State& state) {
  return fmt::format("{} on {}", object.name, state.name(node_of(state, object.id)));
}

void draw_chart_title(const State& state, const Object& object, Box title) {
  put_text(title,
           object.type == ObjectType::queue_pair
               ? object.name
               : fit_path(short_path(state, object.id), title.width() * 0.6F, Face::bold),
           {.face = Face::bold});
  if (!object.alive()) put_pill(title, "destroyed", paint().faint);
  std::string where = "on " + state.name(node_of(state, object.id));
  if (const Object* peer = peer_of(object, state)) where += "  ↔  " + name_with_node(*peer, state);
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
                               [&](const Object* it) { return has_row(document, *it); });
  }

  void draw(const PaneContext& context, Box box) override {
    constexpr float max_share_of_map = 0.45F;
    if (board_.update(context)) make_rows(context.document);
    const NetworkMap map(context, board_.relevance(), box.height() * max_share_of_map);
    map.draw(box.cut_top(map.height()));
    const float wanted_for_map = map.wanted_height() / max_share_of_map;
    want_height(wanted_for_map);
    const float whole = box.height();
    if (!board_.draw_notes(context, box, "There is no queue pair or endpoint at this event."))
      return;
    Scroll scroll("queue pairs", box);
    std::span<const std::size_t> cards = board_.choose_cards(box.size(), [&](std::size_t index) {
      const Point size = card_of(context, index, scroll.width()).size;
      return size.y / as_float(columns_for(size.x, scroll.width()));
    });
    while (!cards.empty()) cards = cards.subspan(draw_cards(context, scroll, cards));
    board_.draw_lines(context, scroll, [&](std::size_t index, const Box& line) {
      draw_folded(context.document.state(), index, line);
    });
    want_height(board_.is_cramped() ? FLT_MAX
                                    : std::max(wanted_for_map, map.height() + whole - box.height() +
                                                                   scroll.height()));
  }

 private:
  struct Card {
    std::size_t index = 0;
    std::optional<StateChart> chart;
    Point size;
  };

  /// The living first, and of those the queue pairs, each next to its peer.
  void make_rows(const Document& document) {
    const State& state = document.state();
    const ObjectId current = enclosing(state, document.event().object, ObjectType::queue_pair);
    const auto is_bare = [&](const Object& it) {
      return diagram_of(it, document.registry) == nullptr;
    };
    std::vector<std::pair<std::tuple<bool, bool, bool, ObjectId>, RowBoard::Row>> keyed;
    rings_.clear();
    for (const Object* object : document.objects()) {
      if (object->type == ObjectType::ring && object->alive())
        rings_.emplace_back(object->parent, object->id);
      if (!has_row(document, *object)) continue;
      const Object* peer = peer_of(*object, state);
      const bool has_no_diagram = is_bare(*object);
      const bool shares_card = has_no_diagram && peer != nullptr &&
                               peer_of(*peer, state) == object && has_row(document, *peer) &&
                               is_bare(*peer);
      if (shares_card && peer->id < object->id) continue;
      RowBoard::Row row{.stands_out = object->alive() && (object->halted || !has_no_diagram)};
      board_.add_to(row, *object, document);
      if (shares_card) board_.add_to(row, *peer, document);
      // The two ends of a connection stay together.
      if (peer != nullptr) {
        row.is_listed = row.is_listed || board_.relevance().keeps(peer->id, state);
        row.is_involved = row.is_involved || document.is_involved(peer->id);
        row.trouble = std::max(row.trouble, board_.relevance().trouble_of(peer->id));
      }
      row.is_lit = row.is_lit || (has_no_diagram &&
                                  (object->id == current || (shares_card && peer->id == current)));
      keyed.push_back({{!object->alive(), has_no_diagram, object->type != ObjectType::queue_pair,
                        peer == nullptr ? object->id : std::min(peer->id, object->id)},
                       row});
    }
    std::ranges::sort(rings_);
    std::ranges::sort(keyed, {}, [](const auto& it) { return std::pair(it.first, it.second.id); });
    std::vector<RowBoard::Row> rows;
    rows.reserve(keyed.size());
    for (const auto& [key, row] : keyed) rows.push_back(row);
    board_.set_rows(std::move(rows));
  }

  [[nodiscard]] const Object& object_of(const State& state, std::size_t index) const {
    return *state.find(board_.row(index).id);
  }

  /// An even count, so that peers stand side by side, or else one.
  static std::size_t columns_for(float card_width, float width) {
    const std::size_t count = std::min<std::size_t>(4, as_count(width / card_width));
    return std::max<std::size_t>(1, count / 2 * 2);
  }

  [[nodiscard]] Card card_of(const PaneContext& context, std::size_t index, float width) const {
    const Object& object = object_of(context.document.state(), index);
    if (diagram_of(object, context.document.registry) == nullptr)
      return {index, std::nullopt, {em(connection_width), em(connection_height)}};
    const StateChart chart(context, object, width - em(1.3F));
    return {index,
            chart,
            {std::max(em(19), chart.size().x + em(1.5F)), chart.size().y + em(chart_margins)}};
  }

  /// Draws as many side by side as fit, and returns that count.
  std::size_t draw_cards(const PaneContext& context, Scroll& scroll,
                         std::span<const std::size_t> indices) {
    std::vector<Card> cards;
    Point size;
    for (const std::size_t index : indices) {
      Card card = card_of(context, index, scroll.width());
      if (cards.size() >= columns_for(std::max(size.x, card.size.x), scroll.width()) ||
          (!cards.empty() && cards[0].chart.has_value() != card.chart.has_value()))
        break;
      size = {std::max(size.x, card.size.x), std::max(size.y, card.size.y)};
      cards.push_back(std::move(card));
    }
    const Box strip = scroll.next(size.y);
    for (std::size_t column = 0; column < cards.size(); ++column) {
      if (board_.row(cards[column].index).is_lit) scroll.reveal(strip, context.focus());
      if (is_visible(strip))
        draw_card_of(context, cards[column],
                     strip.column(column, cards.size()).inset(em(0.15F), em(0.15F)));
    }
    return cards.size();
  }

  void draw_card_of(const PaneContext& context, const Card& card, Box box) {
    const State& state = context.document.state();
    const Object& object = object_of(state, card.index);
    const Object* peer = card.chart ? nullptr : peer_of(object, state);
    draw_border(box, faded(paint().line, 0.6F));
    context.light(box, peer != nullptr && context.document.is_lit(peer->id) ? peer->id : object.id);
    box = box.inset(em(0.35F), em(0.15F));
    Box title = box.cut_top(em(1.4F));
    board_.put_handle(context, title, card.index, true);
    box = box.inset(em(0.15F), 0);
    if (card.chart) {
      draw_chart_title(state, object, title);
      draw_path_taken(context, object, box.cut_bottom(em(1.2F)));
      card.chart->draw(box);
      return;
    }
    std::string nodes = state.name(node_of(state, object.id));
    if (peer != nullptr) nodes += "  ↔  " + state.name(node_of(state, peer->id));
    draw_text(title, nodes, {.face = Face::bold});
    for (const Object* end : {&object, peer})
      if (end != nullptr) draw_end(context, *end, box.cut_top(em(1.2F)));
  }

  /// A queue pair with the pointers of its rings.
  void draw_end(const PaneContext& context, const Object& object, Box line) const {
    const State& state = context.document.state();
    context.link_object(line, object.id);
    line.cut_left(em(0.75F));
    put_text(line, object.alive() ? object.state : "destroyed",
             {object.halted ? paint().red : paint().faint, Face::small, Align::right});
    put_text(line, name_with_node(object, state), {.face = Face::small});
    for (const auto& [parent, id] : rings_of(object.id)) {
      const auto* ring = state.find<RingState>(id);
      if (ring == nullptr || (ring->slots == 0 && ring->pointers.empty())) continue;
      std::string text = state.name(id) + ':';
      if (ring->slots != 0) {
        text += fmt::format(" {} of {}", ring->used(), ring->slots);
      } else {
        for (const RingState::Pointer& pointer : ring->pointers)
          text += fmt::format(" {} {}", pointer.name, pointer.value);
      }
      put_text(line, text, {ring->used() == 0 ? paint().faint : paint().blue, Face::small});
    }
  }

  [[nodiscard]] std::span<const std::pair<ObjectId, ObjectId>> rings_of(ObjectId parent) const {
    return std::ranges::equal_range(rings_, parent, {}, [](const auto& it) { return it.first; });
  }

  void draw_folded(const State& state, std::size_t index, Box line) const {
    const Object& object = object_of(state, index);
    const Object* peer = peer_of(object, state);
    const Colour resting = object.halted ? paint().red : paint().blue;
    put_pill(line, object.alive() ? object.state : "destroyed",
             board_.row(index).stands_out ? resting : paint().faint, Align::right);
    if (object.type != ObjectType::queue_pair) {
      put_text(line, short_path(state, object.id));
      draw_text(line, "on " + state.name(node_of(state, object.id)), caption_ink());
      return;
    }
    put_text(line, name_with_node(object, state));
    if (peer != nullptr) draw_text(line, "↔  " + name_with_node(*peer, state), caption_ink());
  }

  RowBoard board_;
  std::vector<std::pair<ObjectId, ObjectId>> rings_;  ///< Each after its parent, in order.
};

}  // namespace

std::unique_ptr<View> make_queues_view() { return std::make_unique<QueuePairsView>(); }

}  // namespace fabscope::gui
