#include "app/gui/panes/view_pane.h"

#include "app/gui/model/code/event_stacks.h"
#include "app/gui/panes/view_tiles.h"
#include "app/gui/views/deadlock.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

/// The comment with which a scenario starts.
std::string introduction_of(std::string_view scenario) {
  std::string text;
  for (std::string_view line : split(scenario, '\n')) {
    if (!line.starts_with('#')) break;
    line.remove_prefix(std::min<std::size_t>(2, line.size()));
    if (line.empty()) continue;
    const bool ends_title = !text.empty() && !text.contains('.') && !text.contains('\n') &&
                            std::isupper(static_cast<unsigned char>(line[0])) != 0;
    if (!text.empty()) text += ends_title ? ". " : " ";
    text += line;
  }
  return text;
}

/// Until a scenario has taken a step, there is more to say than to draw.
void draw_introduction(const PaneContext& context, const RunConfig& config, const Box& box) {
  const float width = std::min(em(38), box.width() - em(2));
  std::string text = introduction_of(config.text);
  for (const auto& [name, value] : config.settings)
    text += fmt::format("\nSet here: {}={}", name, value);
  const float height = std::min(box.height() - em(6), wrapped_height(text, width));
  Box card = Box::around(box.centre(), {width, height + em(5.5F)}).within(box);
  draw_text(card.cut_top(em(2.4F)), context.document.title(), {.face = Face::large});
  draw_wrapped(card.cut_top(height), text, {paint().faint});
  Box buttons = card.cut_bottom(em(1.9F));
  buttons.right = box.right;
  context.ui.put_command(buttons, Command::play,
                         {icon::play, "Run it", "", Button::Style::primary});
  context.ui.put_command(buttons, Command::next_finding, {icon::step, "To the next finding"});
  context.ui.put_command(buttons, Command::explore, {icon::bug, "Find a failing schedule"});
  context.offer_suggestion(buttons);
}

}  // namespace

ViewPane::ViewPane()
    : views_{
#define FABSCOPE_VIEW(name, title, glyph, key, room) \
  []() -> std::unique_ptr<View> {                    \
    if constexpr (Room::room == Room::tiled)         \
      return nullptr;                                \
    else                                             \
      return make_##name##_view();                   \
  }(),
#include "app/gui/views/views.inc"
#undef FABSCOPE_VIEW
      } {
}

Command ViewPane::most_telling(const Document& document) const {
  const auto suits = [&](Command view) { return views_[index_of_view(view)]->suits(document); };
  const Event& event = document.event();
  const Object* object = document.state().find(event.object);
  Command wanted = Command::callbacks;
  if (event.kind() == Kind::message || event.kind() == Kind::fault) wanted = Command::sequence;
  if (event.kind() == Kind::state && object != nullptr && object->type != ObjectType::machine)
    wanted = Command::queues;
  if (object != nullptr && object->type == ObjectType::ring)
    wanted = object->name == "psn" ? Command::sequence : Command::rings;
  if (event.kind() == Kind::mapping) wanted = Command::mappings;
  if (document.can_grow() && document.findings_here().empty()) wanted = Command::queues;
  if (has_two_sides(document)) wanted = Command::source;
  if (!find_deadlock(document).empty()) wanted = Command::callbacks;
  if (suits(wanted) || document.can_grow()) return wanted;
  for (const Command other :
       {Command::sequence, Command::callbacks, Command::rings, Command::mappings})
    if (suits(other)) return other;
  return Command::queues;
}

void ViewPane::follow(const PaneContext& context, ViewChoice& choice, bool leads) {
  const Document& document = context.document;
  trail_.follow(document);
  const auto before = std::exchange(moment_, context.moment());
  if (before == context.moment()) return;
  for (std::size_t index = 0; index < views_.size(); ++index) {
    suits_[index] = !views_[index] || views_[index]->suits(document);
    has_suited_[index] = has_suited_[index] || suits_[index] || document.can_grow();
  }
  if (!leads || choice.is_users) return;
  // What was not simulated is too much, or too little, to start at one event of it.
  if (!document.source().metadata().config && document.is_at_telling_event())
    choice.view = Command::overview;
  else if (!before || !document.findings_here().empty() || choice.view == Command::overview)
    choice.view = most_telling(document);
}

std::optional<Command> ViewPane::draw_tabs(Box box, Command shown) const {
  std::vector<Tab> tabs;
  tabs.reserve(view_table.size());
  for (const ViewInfo& view : view_table)
    tabs.push_back({view.icon, std::string(view.title), tooltip_of(view.command),
                    !suits_[index_of_view(view.command)]});
  const Command chosen = view_table[put_tabs(box, tabs, index_of_view(shown))].command;
  return chosen == shown ? std::nullopt : std::optional(chosen);
}

void ViewPane::draw_banner(const PaneContext& context, Box& box) {
  const Finding* finding = trail_.finding();
  if (finding == nullptr) return;
  const Colour colour = paint().of(finding->severity);
  const std::string text(headline_of(finding->message));
  const bool is_ahead = trail_.finding_ahead() != nullptr;
  const Button back{icon::right, "Back to " + grouped(raw(finding->seq)),
                    "The finding's own event"};
  const float buttons_width = is_ahead ? back.width() + em(2.5F) : 0;
  const float most = line_height() * (box.height() > em(24) ? 3.0F : 2.0F);
  const float height = std::min(most, wrapped_height(text, box.width() - em(2.6F) - buttons_width));
  Box banner = box.cut_top(height + em(0.9F)).inset(0, em(0.15F));
  draw_card(banner, colour, is_ahead ? 0.06F : 0.13F);
  put_icon(banner, 2, icon_of(finding->severity), colour);
  banner.cut_right(em(0.3F));
  Box buttons = Box::around(banner.cut_right(buttons_width).centre(), {buttons_width, em(1.45F)});
  draw_wrapped(Box::around(banner.centre(), {banner.width(), height}), text);
  if (Button{icon::close, "", "Leave the finding", Button::Style::flat}.put(buttons, Align::right))
    context.ui.later([this] { trail_.leave(); });
  if (back.put(buttons, Align::right)) context.go_to(finding->seq);
}

void ViewPane::draw_view(const PaneContext& context, Command view, const Box& box) {
  const Clip clip(box);
  views_[index_of_view(view)]->draw(context, box);
}

void ViewPane::draw(const PaneContext& context, Box box, const ViewChoice& choice,
                    Preferences& preferences) {
  frame().views.push_back(box);
  Document& document = context.document;
  const Room room = info_of(choice.view).room;
  const std::tuple measured_for{choice.view, document.listing().filter().text(),
                                document.generation(), em()};
  const bool is_other = std::exchange(measured_for_, measured_for) != measured_for;
  const float wanted_before = std::exchange(wanted_height_, FLT_MAX);
  if (room == Room::tiled) {
    draw_banner(context, box);
    const bool is_users = choice.view == Command::split;
    ViewTiles{context.ui, is_users ? preferences.split_layout : preferences.all_layout, is_users,
              [&](Command view, const Box& tile) { draw_view(context, view, tile); },
              [this](Command view) { return !has_suited_[index_of_view(view)]; }}
        .draw(box);
    return;
  }
  const float whole = box.height();
  box = draw_pane(box);
  const std::optional<RunConfig>& config = document.source().metadata().config;
  if (config && document.live() != nullptr && document.live()->run().step_count() == 0 &&
      !choice.is_users) {
    draw_introduction(context, *config, box);
    return;
  }
  if (room == Room::usual) draw_banner(context, box);
  draw_view(context, choice.view, box);
  // A live run soon fills what is empty now.
  if (document.can_grow()) return;
  wanted_height_ = std::max(
      is_other ? 0 : wanted_before,
      std::round(whole - box.height()) + views_[index_of_view(choice.view)]->wanted_height());
}

}  // namespace fabscope::gui
