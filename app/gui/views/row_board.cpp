#include "app/gui/views/row_board.h"

namespace fabscope::gui {
namespace {

constexpr float folded_row = 1.35F;

std::size_t line_columns(float width) { return std::max<std::size_t>(1, as_count(width / em(24))); }

}  // namespace

bool RowBoard::update(const PaneContext& context) {
  // Another run may give the same numbers to other objects.
  if (std::exchange(generation_, context.document.generation()) != context.document.generation())
    choices_.clear();
  const bool has_changed = relevance_.update(context.document);
  const std::pair focus{context.moment(), context.document.selected};
  return std::exchange(focus_, focus) != focus || has_changed;
}

void RowBoard::add_to(Row& row, const Object& object, const Document& document) const {
  if (row.id == ObjectId::none) row.id = object.id;
  row.changed = std::max(row.changed, object.changed);
  row.is_listed = row.is_listed || relevance_.keeps(object.id, document.state());
  row.is_involved = row.is_involved || document.is_involved(object.id);
  row.is_lit = row.is_lit || document.is_lit(object.id);
  row.is_users = row.is_users || object.owner != ObjectId::none;
  row.trouble = std::max(row.trouble, relevance_.trouble_of(object.id));
}

RowBoard::Choice RowBoard::choice_of(ObjectId id) const {
  const auto found = choices_.find(id);
  return found == choices_.end() ? Choice() : found->second;
}

bool RowBoard::is_folded(ObjectId id) const { return !choice_of(id).is_open.value_or(true); }

std::function<void()> RowBoard::choosing(ObjectId id, Choice choice) {
  return [this, id, choice] {
    choices_[id] = choice;
    focus_.reset();
  };
}

void RowBoard::set_rows(std::vector<Row> rows) {
  rows_ = std::move(rows);
  order_.clear();
  ranking_.clear();
  hidden_count_ = unlisted_count_ = 0;
  std::vector<std::size_t> others;
  for (std::size_t index = 0; index < rows_.size(); ++index) {
    const Row& it = rows_[index];
    const Choice choice = choice_of(it.id);
    if (choice.is_hidden || !(it.is_listed || choice.is_pinned)) {
      ++(choice.is_hidden ? hidden_count_ : unlisted_count_);
      continue;
    }
    order_.push_back(index);
    if (choice.is_open.value_or(choice.is_pinned || it.is_lit))
      ranking_.push_back(index);
    else if (!choice.is_open && !it.is_idle)
      others.push_back(index);
  }
  owed_count_ = ranking_.size();
  // No screen has room for more.
  constexpr std::size_t max_card_count = 128;
  ranking_.resize(owed_count_ + std::min(others.size(), max_card_count));
  const auto claim = [this](std::size_t index) {
    return std::tuple(rows_[index].trouble, rows_[index].stands_out, rows_[index].changed, ~index);
  };
  std::ranges::partial_sort_copy(others, std::span(ranking_).subspan(owed_count_), std::greater(),
                                 claim, claim);
  // What has merely changed keeps its place, or a live run would be hard to follow.
  std::ranges::sort(order_, std::greater(), [this](std::size_t index) {
    const Row& it = rows_[index];
    return std::tuple(choice_of(it.id).is_pinned, it.is_involved, it.trouble, !it.is_idle,
                      it.is_users, ~index);
  });
}

bool RowBoard::draw_notes(const PaneContext& context, Box& box, std::string_view if_none) {
  if (hidden_count_ + unlisted_count_ != 0) {
    Box line = box.cut_bottom(em(1.4F)).inset(em(0.3F), 0);
    if (hidden_count_ != 0 &&
        Button{icon::hidden, fmt::format("Show {} hidden", grouped(hidden_count_)), "",
               Button::Style::flat}
            .put(line, Align::right))
      context.ui.later([this] {
        for (auto& [id, choice] : choices_) choice.is_hidden = false;
        focus_.reset();
      });
    if (unlisted_count_ != 0)
      draw_text(line,
                fmt::format("{}  The filter leaves out {} of {}", icon::filter,
                            grouped(unlisted_count_), grouped(rows_.size())),
                {paint().blue, Face::small});
  }
  is_cramped_ = false;
  if (!order_.empty()) return true;
  const std::string_view why =
      unlisted_count_ == 0 ? "All are hidden." : "No listed event nearby is about one of these.";
  draw_placeholder(box, rows_.empty() ? if_none : why);
  return false;
}

std::span<const std::size_t> RowBoard::choose_cards(
    Point room, const std::function<float(std::size_t)>& height_of) {
  constexpr float max_share_of_lines = 0.35F;
  const std::size_t columns = line_columns(room.x - ImGui::GetStyle().ScrollbarSize);
  std::vector<bool> is_card(rows_.size());
  float used = 0;
  std::size_t count = 0;
  for (; count < ranking_.size(); ++count) {
    const std::size_t line_count = (order_.size() - count - 1 + columns - 1) / columns;
    const float lines =
        line_count == 0 ? 0 : em(0.3F) + std::round(em(folded_row)) * as_float(line_count);
    used += height_of(ranking_[count]);
    if (count >= std::max<std::size_t>(owed_count_, 1) &&
        used + std::min(lines, room.y * max_share_of_lines) > room.y + em(folded_row))
      break;
    is_card[ranking_[count]] = true;
  }
  is_cramped_ = count < ranking_.size();
  cards_.clear();
  lines_.clear();
  for (const std::size_t index : order_) (is_card[index] ? cards_ : lines_).push_back(index);
  return cards_;
}

void RowBoard::draw_lines(const PaneContext& context, Scroll& scroll,
                          const std::function<void(std::size_t, Box)>& draw_line) {
  if (lines_.empty()) return;
  scroll.next(em(0.3F));
  const std::size_t columns = line_columns(scroll.width());
  for (std::size_t first = 0; first < lines_.size(); first += columns) {
    const Box strip = scroll.next(em(folded_row));
    if (!is_visible(strip)) continue;
    for (std::size_t place = first; place < std::min(lines_.size(), first + columns); ++place) {
      Box line = strip.column(place - first, columns).inset(em(0.15F), 0);
      draw_choice(line, rows_[lines_[place]].is_lit);
      line = line.inset(em(0.35F), 0);
      put_handle(context, line, lines_[place], false);
      draw_line(lines_[place], line);
    }
  }
}

void RowBoard::put_handle(const PaneContext& context, Box& title, std::size_t index, bool is_open) {
  const Row& it = rows_[index];
  const Choice choice = choice_of(it.id);
  const auto folding = [&] { return choosing(it.id, {choice.is_pinned, false, !is_open}); };
  const std::string verb = is_open ? "Fold" : "Unfold";
  if (is_right_clicked(title)) {
    std::vector<MenuItem> items{
        {choice.is_pinned ? "Unpin" : "Pin to the top", choosing(it.id, {!choice.is_pinned})},
        {verb, folding()},
        {"Hide", choosing(it.id, {.is_hidden = true})}};
    std::ranges::move(context.object_menu(it.id), std::back_inserter(items));
    context.ui.show_menu(std::move(items));
  }
  const Box arrow = title.cut_left(em(0.9F));
  if (draw_fold_arrow(arrow, is_open)) context.ui.later(folding());
  offer_tooltip(arrow, verb + ". A right click pins or hides it.");
  if (is_clicked(title)) context.link_object(title, it.id);
  if (choice.is_pinned) put_icon(title, 1, icon::pin, paint().blue, Face::small);
  if (it.trouble) put_icon(title, 1.2F, icon_of(*it.trouble), paint().of(*it.trouble), Face::small);
}

}  // namespace fabscope::gui
