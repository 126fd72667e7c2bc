#include "app/gui/panes/view_pane.h"

#include "app/gui/model/code/event_stacks.h"
#include "app/gui/views/deadlock.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

void draw_finding_banner(const Finding& finding, Box& box) {
  const Colour colour = paint().of(finding.severity);
  const std::string text(headline_of(finding.message));
  const float most = line_height() * (box.height() > em(24) ? 3.0F : 2.0F);
  const float height = std::min(most, wrapped_height(text, box.width() - em(2.6F)));
  Box banner = box.cut_top(height + em(0.9F)).inset(0, em(0.15F));
  draw_card(banner, colour, 0.13F);
  put_icon(banner, 2, icon_of(finding.severity), colour);
  banner.cut_right(em(0.5F));
  draw_wrapped(Box::around(banner.centre(), {banner.width(), height}), text);
}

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
#define FABSCOPE_VIEW(name, ...) make_##name##_view(),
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
  const auto before = std::exchange(moment_, context.moment());
  if (before == context.moment()) return;
  for (std::size_t index = 0; index < views_.size(); ++index)
    suits_[index] = views_[index]->suits(document);
  if (!leads || choice.is_users) return;
  // What was not simulated is too much, or too little, to start at one event of it.
  if (!document.source().metadata().config && document.is_at_telling_event())
    choice.view = Command::overview;
  else if (!before || !document.findings_here().empty())
    choice.view = most_telling(document);
}

void ViewPane::draw_tabs(Box box, ViewChoice& choice) const {
  std::vector<Tab> tabs;
  tabs.reserve(view_table.size());
  for (const ViewInfo& view : view_table)
    tabs.push_back({view.icon, std::string(view.title), tooltip_of(view.command),
                    !suits_[index_of_view(view.command)]});
  const Command chosen = view_table[put_tabs(box, tabs, index_of_view(choice.view))].command;
  if (chosen != choice.view) choice = {chosen, true};
}

void ViewPane::draw(const PaneContext& context, Box box, const ViewChoice& choice) {
  frame().views.push_back(box);
  const Document& document = context.document;
  const std::optional<RunConfig>& config = document.source().metadata().config;
  if (config && document.live() != nullptr && document.live()->run().step_count() == 0 &&
      !choice.is_users) {
    draw_introduction(context, *config, box);
    return;
  }
  if (!document.findings_here().empty() && info_of(choice.view).room == Room::usual)
    draw_finding_banner(document.findings_here().front(), box);
  const Clip clip(box);
  views_[index_of_view(choice.view)]->draw(context, box);
}

}  // namespace fabscope::gui
