// Each ring as a strip of slots, with the producer's pointers above it and the consumer's below.

#include <bit>

#include "app/gui/views/row_board.h"
#include "app/gui/views/view.h"

namespace fabscope::gui {
namespace {

/// The part of a ring that is drawn: `count` cells of `unit` slots each, from slot `first` on.
struct SlotWindow {
  std::uint64_t slots = 0;  ///< 0 for a queue without bound.
  std::uint64_t first = 0;
  std::uint64_t unit = 1;
  std::uint64_t count = 0;
  Box box;

  static SlotWindow of(const RingState& ring, const Box& room) {
    const std::uint64_t most =
        std::bit_floor(std::max<std::size_t>(4, as_count(room.width() / em(1.25F))));
    SlotWindow window{ring.slots};
    window.count = ring.slots == 0 ? most : std::min(most, ring.slots);
    if (ring.slots == 0 || ring.slots > most) {
      const std::uint64_t used = std::min<std::uint64_t>(ring.used(), UINT32_MAX);
      while (window.unit * most * 3 / 4 < used &&
             (ring.slots == 0 || window.unit * most < ring.slots))
        window.unit *= 2;
      const std::uint64_t lead = window.unit * (most / 8);
      const std::uint64_t tail = window.slot_of(ring.consumer) / window.unit * window.unit;
      if (ring.slots != 0 && window.unit * most >= ring.slots)
        window.count = (ring.slots - 1) / window.unit + 1;
      else
        window.first = tail - std::min(tail, lead);
    }
    window.box = Box(room).cut_left(std::min(room.width(), em(7) * as_float(window.count)));
    return window;
  }

  [[nodiscard]] std::uint64_t slot_of(std::uint64_t value) const {
    return slots == 0 ? value : value % slots;
  }
  [[nodiscard]] std::uint64_t ahead(std::uint64_t from, std::uint64_t to) const {
    return to >= from ? to - from : slots - from + to;
  }
  [[nodiscard]] std::uint64_t slot_at(std::uint64_t index) const {
    return slot_of(first + index * unit);
  }
  [[nodiscard]] Box cell(std::uint64_t index) const { return box.column(index, count); }
  /// The middle of the slot that a pointer names, if that is drawn.
  [[nodiscard]] std::optional<float> x_of(std::uint64_t value) const {
    const std::uint64_t offset = ahead(first, slot_of(value));
    if (offset / unit >= count) return std::nullopt;
    return box.left + box.width() * (as_float(offset) + 0.5F) / (as_float(count) * as_float(unit));
  }
};

/// The pointers on one side of a strip. Those at one place share a mark.
struct PointerMark {
  float x = 0;
  std::string label;
  bool is_shadow = true;
};

/// A copy is the consumer's if it is named so, or if the consumer's thread moves it.
bool shadows_consumer(const RingHistory& history, const RingState::Pointer& copy) {
  if (copy.name.contains("read") || copy.name.contains("fetch") || copy.name.contains("clear"))
    return true;
  if (copy.name.contains("write") || copy.name.contains("post")) return false;
  return history.consumers_copies.contains(copy.name);
}

std::vector<PointerMark> marks_of(const RingState& ring, const RingHistory& history,
                                  const SlotWindow& window, Action side) {
  std::vector<RingState::Pointer> pointers = ring.pointers;
  const bool is_producer = side == Action::produced;
  if (std::ranges::count(pointers, side, &RingState::Pointer::role) == 0)
    pointers.push_back(
        {is_producer ? "producer" : "consumer", side, is_producer ? ring.producer : ring.consumer});
  std::ranges::sort(pointers, {}, [](const auto& it) { return std::tie(it.role, it.name); });
  std::vector<PointerMark> marks;
  for (const RingState::Pointer& it : pointers) {
    const bool is_shadow = it.role == Action::published;
    if (is_shadow ? shadows_consumer(history, it) == is_producer : it.role != side) continue;
    const float x =
        window.x_of(it.value).value_or(is_producer ? window.box.right : window.box.left);
    auto mark = std::ranges::find_if(
        marks, [&](const PointerMark& other) { return std::abs(other.x - x) < 1; });
    if (mark == marks.end()) mark = marks.insert(mark, {x});
    mark->label += fmt::format("{}{} {}", mark->label.empty() ? "" : ", ", it.name, it.value);
    mark->is_shadow = mark->is_shadow && is_shadow;
  }
  std::ranges::sort(marks, {}, &PointerMark::x);
  return marks;
}

void draw_pointer_marks(const Box& row, std::vector<PointerMark> marks, bool is_above) {
  const Colour colour = is_above ? paint().green : paint().violet;
  const float half = em(0.3F);
  float free_from = row.left;
  for (std::size_t index = 0; index < marks.size(); ++index) {
    const PointerMark& mark = marks[index];
    const Point tip{mark.x, is_above ? row.bottom - stroke() : row.top + stroke()};
    const float base = tip.y + (is_above ? -em(0.55F) : em(0.55F));
    if (mark.is_shadow)
      canvas().AddTriangle(tip, {mark.x - half, base}, {mark.x + half, base}, colour, stroke());
    else
      canvas().AddTriangleFilled(tip, {mark.x - half, base}, {mark.x + half, base}, colour);
    const float limit = index + 1 < marks.size() ? marks[index + 1].x - half - em(0.2F) : row.right;
    const Box after{mark.x + half + em(0.25F), row.top, limit, row.bottom};
    const Box before{free_from, row.top, mark.x - half - em(0.25F), row.bottom};
    // One with no room of its own is named before the next, in the same order.
    if (index + 1 < marks.size() &&
        std::max(after.width(), before.width()) < text_width(mark.label, Face::small)) {
      marks[index + 1].label.insert(0, mark.label + " · ");
      free_from = after.left;
      continue;
    }
    const bool goes_after =
        after.width() >= std::min(before.width(), text_width(mark.label, Face::small));
    const float width = draw_text(goes_after ? after : before, mark.label,
                                  {colour, Face::small, goes_after ? Align::left : Align::right});
    free_from = after.left + (goes_after ? width + em(0.4F) : 0);
    offer_tooltip(Box::around({mark.x, row.centre().y}, {em(), em()}),
                  mark.label + (mark.is_shadow ? ": a copy of a pointer, such as a doorbell" : ""));
  }
}

void draw_slots(const PaneContext& context, const Object& object, const RingState& ring,
                const SlotWindow& window) {
  const Event& event = context.document.event();
  const auto touched = event.object == object.id ? event.value("slot") : std::nullopt;
  const bool overruns = ring.slots != 0 && ring.used() > ring.slots;
  std::size_t label_step = 1;
  const float label_width =
      text_width(std::to_string(window.first + window.count * window.unit), Face::small);
  while (window.cell(0).width() * as_float(label_step) < label_width + em(0.25F) &&
         label_step < window.count)
    label_step *= 2;
  for (std::uint64_t index = 0; index < window.count; ++index) {
    const std::uint64_t slot = window.slot_at(index);
    const Box cell = window.cell(index).inset(stroke(), 0);
    const std::uint64_t tail = window.slot_of(ring.consumer);
    const bool is_used = window.ahead(tail, slot) < ring.used() ||
                         (ring.used() != 0 && window.ahead(slot, tail) < window.unit);
    if (is_used)
      draw_card(cell, overruns ? paint().red : paint().blue, 0.45F);
    else
      fill(cell, paint().card, em(0.2F));
    if (is_hovered(cell) || (touched && window.ahead(slot, *touched) < window.unit))
      draw_border(cell, paint().text, 1.5F);
    offer_tooltip(
        cell, fmt::format("Slot {}, {}. Click to decode it.", slot, is_used ? "in use" : "free"));
    if (is_clicked(cell))
      context.ui.later([&document = context.document, id = object.id, slot] {
        document.peek_at_slot(id, slot);
      });
    if (index != 0 && slot < window.slot_at(index - 1))
      draw_line({cell.left - stroke(), cell.top - em(0.2F)},
                {cell.left - stroke(), cell.bottom + em(0.2F)}, {paint().amber, 2});
  }
  for (std::uint64_t index = 0; index < window.count; index += label_step) {
    Box place = window.cell(index);
    if (label_step > 1)
      place = {place.left + em(0.2F), place.top,
               std::min(window.box.right, place.left + place.width() * as_float(label_step)),
               place.bottom};
    draw_text(
        place, std::to_string(window.slot_at(index)),
        {faded(paint().text, 0.75F), Face::small, label_step > 1 ? Align::left : Align::centre});
  }
}

/// How full the ring has been, up to the current event.
void draw_occupancy(const PaneContext& context, const Object& object, const RingState& ring,
                    Box box) {
  constexpr std::ptrdiff_t max_levels = 400;
  const Document& document = context.document;
  const auto& all = document.history().ring(object.id).levels;
  const auto end = std::ranges::upper_bound(all, document.cursor(), {}, &RingHistory::Level::seq);
  const std::span levels(end - std::min(max_levels, end - all.begin()), end);
  if (levels.empty()) return;
  const std::uint64_t peak = std::ranges::max(levels, {}, &RingHistory::Level::used).used;
  const Time span = document.state().time() - levels.front().time;
  Box caption = box.cut_bottom(em(1.1F));
  const bool is_whole_life = levels.front().seq <= object.created;
  put_text(caption, fmt::format("{}peak {}", is_whole_life ? "" : "recent ", peak),
           caption_ink(Align::right));
  std::string title = span > Time() ? "in use, last " + short_time(span) : "in use";
  if (span > Time() && text_width(title, Face::small) > caption.width())
    title = "last " + short_time(span);
  draw_text(caption, title, caption_ink());
  fill(box, paint().card, em(0.2F));
  box = box.inset(stroke(2), stroke(2));
  const auto top = std::max<std::uint64_t>({1, peak, peak * 4 >= ring.slots ? ring.slots : 0});
  // Where no time has passed, the events' order stands in for it.
  const auto x_of = [&](const RingHistory::Level& level) {
    const float share = span > Time() ? as_float((level.time - levels.front().time).count()) /
                                            as_float(span.count())
                                      : as_float(&level - levels.data()) / as_float(levels.size());
    return box.left + (box.width() - stroke(3)) * std::clamp(share, 0.0F, 1.0F);
  };
  for (const RingHistory::Level& level : levels) {
    const float left = std::floor(x_of(level));
    const float right =
        &level == &levels.back() ? box.right : std::max(left + 1, std::floor(x_of((&level)[1])));
    const float y =
        std::round(box.bottom - (box.height() - stroke()) * as_float(level.used) / as_float(top)) -
        stroke();
    fill({left, y, right, box.bottom}, tint(paint().blue, 0.45F));
    fill({left, y, right, y + stroke()}, paint().blue);
    context.link_event({left, box.top, right, box.bottom}, level.seq);
  }
  if (top == ring.slots)
    draw_line(box.corner(), {box.right, box.top}, {faded(paint().amber, 0.7F), 1, true});
}

void draw_ring_title(const PaneContext& context, const Object& object, const RingState& ring,
                     Box title) {
  const std::uint64_t used = ring.used();
  put_text(
      title,
      ring.slots == 0 ? fmt::format("{} waiting", used) : fmt::format("{} of {}", used, ring.slots),
      {used == 0 ? paint().faint : paint().text, Face::plain, Align::right});
  if (ring.slots != 0 && used >= ring.slots)
    put_pill(title, used > ring.slots ? "overrun" : "full",
             used > ring.slots ? paint().red : paint().amber, Align::right);
  if (ring.slots != 0 && used > ring.slots - ring.consumer % ring.slots)
    put_pill(title, "wraps", paint().amber, Align::right);
  // PSNs, for one, do not start at 0.
  const bool has_laps = ring.slots != 0 && ring.modulus != ring.slots;
  const std::uint64_t produced =
      has_laps ? ring.distance(context.document.origin(object, "start").value_or(0), ring.producer)
               : 0;
  if (has_laps && produced > ring.slots)
    put_pill(title, fmt::format("{} lap {}", icon::again, (produced - 1) / ring.slots + 1),
             paint().faint, Align::right);
  put_text(title, object.name, {.face = Face::bold});
  put_pill(title, object.alive() ? object.state : "destroyed", paint().amber);
  draw_text(title,
            fit_path(context.document.state().path(object.parent), title.width(), Face::small),
            caption_ink());
}

void draw_ring(const PaneContext& context, RowBoard& board, std::size_t index, Box box) {
  const Object& object = *context.document.state().find(board.row(index).id);
  const RingState& ring = *object.as<RingState>();
  draw_border(box, faded(paint().line, 0.6F));
  context.light(box.inset(1, 1), object.id);
  box = box.inset(em(0.6F), em(0.2F));
  if (box.width() > em(33)) {
    draw_occupancy(context, object, ring,
                   box.cut_right(std::min(em(22), box.width() / 4)).inset(0, em(0.25F)));
    box.cut_right(em(0.8F));
  }
  Box title = box.cut_top(em(1.4F));
  title.left -= em(0.25F);
  board.put_handle(context, title, index, true);
  draw_ring_title(context, object, ring, title);
  const Box above = box.cut_top(em(1.05F));
  const Box below = box.cut_bottom(em(1.05F));
  box.cut_right(em(1.3F));
  const SlotWindow window = SlotWindow::of(ring, box);
  draw_slots(context, object, ring, window);
  const bool is_whole =
      window.first == 0 && window.count * window.unit >= ring.slots && ring.slots != 0;
  const Box end = Box::at({window.box.right, box.top}, {em(1.3F), box.height()});
  draw_icon(end.centre(), is_whole ? icon::again : "…", paint().faint);
  offer_tooltip(
      end, is_whole ? "Slot 0 follows the last" : "Only the slots around the pointers are drawn");
  const RingHistory& history = context.document.history().ring(object.id);
  draw_pointer_marks(above, marks_of(ring, history, window, Action::produced), true);
  draw_pointer_marks(below, marks_of(ring, history, window, Action::consumed), false);
}

class RingsView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override {
    return std::ranges::any_of(document.objects(),
                               [&](const Object* it) { return is_shown(document, *it); });
  }

  void draw(const PaneContext& context, Box box) override {
    constexpr float ring_card = 5.6F;
    const State& state = context.document.state();
    if (board_.update(context)) make_rows(context.document);
    want_height(0);
    const float whole = box.height();
    if (!board_.draw_notes(context, box, "There is no ring at this event.")) return;
    Scroll scroll("rings", box);
    for (const std::size_t index :
         board_.choose_cards(box.size(), [](std::size_t) { return std::round(em(ring_card)); })) {
      const Box row = scroll.next(em(ring_card));
      if (board_.row(index).is_lit) scroll.reveal(row, context.focus());
      if (is_visible(row)) draw_ring(context, board_, index, row.inset(1, em(0.15F)));
    }
    board_.draw_lines(context, scroll, [&](std::size_t index, Box line) {
      const Object& object = *state.find(board_.row(index).id);
      if (board_.row(index).is_idle) put_pill(line, "unused", paint().faint, Align::right);
      draw_ring_title(context, object, *object.as<RingState>(), line);
    });
    want_height(board_.is_cramped() ? FLT_MAX : whole - box.height() + scroll.height());
  }

 private:
  static bool is_shown(const Document& document, const Object& object) {
    return object.as<RingState>() != nullptr && (object.alive() || document.is_lit(object.id));
  }

  void make_rows(const Document& document) {
    std::vector<RowBoard::Row> rows;
    for (const Object* object : document.objects()) {
      if (!is_shown(document, *object)) continue;
      const RingState& ring = *object->as<RingState>();
      RowBoard::Row& row = rows.emplace_back(
          RowBoard::Row{.stands_out = ring.used() != 0, .is_idle = ring.pointers.empty()});
      board_.add_to(row, *object, document);
      // What is said of a connection goes for its rings.
      const auto* pair = document.state().find<QueuePairState>(object->parent);
      if (pair == nullptr || row.is_idle) continue;
      for (const ObjectId end : {object->parent, pair->peer}) {
        row.is_listed = row.is_listed || board_.relevance().keeps(end, document.state());
        row.trouble = std::max(row.trouble, board_.relevance().trouble_of(end));
      }
      row.is_lit = row.is_lit || document.is_lit(object->parent);
    }
    board_.set_rows(std::move(rows));
  }

  RowBoard board_;
};

}  // namespace

std::unique_ptr<View> make_rings_view() { return std::make_unique<RingsView>(); }

}  // namespace fabscope::gui
