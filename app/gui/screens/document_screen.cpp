#include "app/gui/screens/document_screen.h"

#include "app/gui/model/live/interventions.h"
#include "app/gui/panes/verdict_bar.h"
#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

constexpr std::array speeds{1.0, 3.0, 10.0, 30.0, 100.0, 1e3, 1e4, 1e5, 1e7};

std::string name_of_speed(double speed) {
  return speed == speeds.back() ? "Full speed"
                                : grouped(static_cast<std::uint64_t>(speed)) + " events/s";
}

enum class PaneEdge : std::uint8_t { left, right, top, bottom };

/// Cuts a pane and a gap that can be dragged off an edge. `size` is in heights of the font, and
/// is held to a `share` of the box only for as long as the window is small. While it is 0, the pane
/// has the `unset` size, in pixels.
Box cut_resizable(const char* id, Box& box, PaneEdge edge, float& size, float least, float share,
                  float unset = 0) {
  const auto cut = [&](float length) {
    constexpr std::array cuts{&Box::cut_left, &Box::cut_right, &Box::cut_top, &Box::cut_bottom};
    return (box.*cuts[raw(edge)])(length);
  };
  const float room = (edge <= PaneEdge::right ? box.width() : box.height()) / em();
  const float most = std::max(least, room * share);
  const float shown = std::clamp(size == 0 ? unset / em() : size, least, most);
  const Box pane = cut(em(shown));
  const float drag = draw_splitter(id, cut(em(0.375F)));
  if (drag != 0)
    size = std::clamp(shown + (edge == PaneEdge::left || edge == PaneEdge::top ? drag : -drag),
                      least, most);
  return pane;
}

/// For a list that shares a box with another pane: its usual share, or what the other leaves.
float fair_height(const Box& box, float others_height) {
  return std::max({em(9.6F), box.height() * 0.27F,
                   std::min(box.height() * 0.65F, box.height() - others_height - em(1.5F))});
}

std::string text_of_event(Document& document) {
  const Row* row = document.row(document.cursor());
  std::string text = row == nullptr ? "" : line_of(*row);
  for (const Finding& finding : document.findings_here())
    text += '\n' + printable(describe(finding));
  return text;
}

std::string text_without_divergence(const Comparison& comparison) {
  if (!comparison.is_known) return "Not compared yet.";
  if (comparison.are_same()) return "They have the same events.";
  return fmt::format("Inconclusive: alike up to event {}, but one is cut or damaged.",
                     grouped(raw(comparison.last_alike)));
}

}  // namespace

DocumentScreen::DocumentScreen(UiHost& ui, Preferences& preferences,
                               std::unique_ptr<Document> document)
    : ui_(ui), preferences_(preferences) {
  sides_.push_back(std::make_unique<Side>());
  sides_[0]->document = std::move(document);
  if (preferences.starts_split && sides_[0]->document->source().metadata().config)
    choose_view(Command::split);
}

std::vector<Document*> DocumentScreen::documents() const {
  std::vector<Document*> all;
  all.reserve(sides_.size());
  for (const auto& side : sides_) all.push_back(side->document.get());
  return all;
}

void DocumentScreen::compare_with(std::unique_ptr<Document> other) {
  // A search for the last divergence borrows the document that goes.
  if (sides_.size() > 1) sides_[0]->document->cancel();
  sides_.resize(1);
  active_ = 0;
  if (!other) return;
  other->set_filter(document().listing().filter());
  sides_.push_back(std::make_unique<Side>());
  sides_[1]->document = std::move(other);
  comparison_.search(*sides_[0]->document, *sides_[1]->document);
}

void DocumentScreen::set_filter(const std::string& text) {
  filter_.set_text(text);
  const Filter filter = Filter::parse(text, document().registry.filter_scope());
  for (Document* each : documents()) each->set_filter(filter);
}

void DocumentScreen::add_column(const std::string& field) {
  preferences_.columns.add(field);
  panes().list = true;
}

void DocumentScreen::switch_view(Command view) {
  choose_view(view);
  preferences_.starts_split = view == Command::split;
}

void DocumentScreen::go_to_difference(bool forwards) {
  if (sides_.size() < 2)
    document().remark = "There is nothing to compare with; Ctrl+D opens another trace";
  else
    comparison_.step(*sides_[0]->document, *sides_[1]->document, active_, forwards);
}

ShownPanes& DocumentScreen::panes() const {
  return preferences_.panes[raw(info_of(view_.view).room)];
}

void DocumentScreen::change_speed(bool faster) const {
  double& speed = document().playback.events_per_second;
  const auto place = std::ranges::find(speeds, speed) - speeds.begin();
  speed = speeds[static_cast<std::size_t>(
      std::clamp<std::ptrdiff_t>(place + (faster ? 1 : -1), 0, std::ssize(speeds) - 1))];
}

void DocumentScreen::ask_to_explore() {
  const auto search = [&shown = document()] { explore(shown, usual_schedule_count); };
  if (document().has_unsaved_work)
    ui_.show_dialog(make_question("This run is not saved",
                                  "A run of the search will take its place.", "Search anyway",
                                  search));
  else
    search();
}

void DocumentScreen::perform(Command command) {
  constexpr std::int64_t page = 20;
  Document& shown = document();
  const Listing& listing = shown.listing();
  const bool is_filtered = !listing.filter().empty() && listing.row_count() != 0;
  if (command >= Command::next && command <= Command::go_back) shown.playback.playing = false;
  switch (command) {
    case Command::next: shown.step(1); break;
    case Command::previous: shown.step(-1); break;
    case Command::page_down: shown.step(page); break;
    case Command::page_up: shown.step(-page); break;
    case Command::first: shown.move_to(is_filtered ? listing.seq_of(0) : Seq{1}); break;
    case Command::last: is_filtered ? shown.step(INT64_MAX / 2) : shown.move_to(never); break;
    case Command::next_change:
    case Command::previous_change: shown.go_to_change(command == Command::next_change); break;
    case Command::next_finding:
    case Command::previous_finding: shown.go_to_finding(command == Command::next_finding); break;
    case Command::next_bookmark:
    case Command::previous_bookmark: shown.go_to_bookmark(command == Command::next_bookmark); break;
    case Command::next_difference:
    case Command::previous_difference: go_to_difference(command == Command::next_difference); break;
    case Command::go_to: ui_.show_dialog(make_go_to_dialog(shown)); break;
    case Command::go_back: shown.go_back(); break;
    case Command::explain: view_ = {sides_[active_]->views.most_telling(shown)}; break;
    case Command::filter: filter_.focus(); break;
    case Command::find_object:
      panes().sidebar = true;
      sides_[active_]->objects.focus_search();
      break;
    case Command::bookmark: ui_.show_dialog(make_bookmark_dialog(shown, shown.cursor())); break;
    case Command::copy: ui_.copy(text_of_event(shown)); break;
    case Command::play: shown.play_or_pause(); break;
    case Command::faster:
    case Command::slower: change_speed(command == Command::faster); break;
    case Command::breaks: ui_.show_dialog(make_break_dialog(shown)); break;
    case Command::intervene:
      ui_.show_dialog(make_intervention_dialog(shown, Intervention::operation, statement_));
      break;
    case Command::branch:
      ui_.show_dialog(make_intervention_dialog(shown, Intervention::choices, statement_));
      break;
    case Command::explore: ask_to_explore(); break;
    case Command::fold_sidebar: panes().sidebar = !panes().sidebar; break;
    case Command::fold_list: panes().list = !panes().list; break;
    case Command::fold_inspector: panes().inspector = !panes().inspector; break;
    default:
      if (is_view(command)) switch_view(command);
      sides_[active_]->timeline.perform(command, shown.event());
  }
}

void DocumentScreen::draw_toolbar(Box box) {
  Document& shown = document();
  Playback& playback = shown.playback;
  const bool is_roomy = box.width() > em(62);
  const auto put = [&](Command command, std::string_view glyph, const std::string& label = "",
                       Button::Style style = Button::Style::plain, bool enabled = true) {
    ui_.put_command(box, command, {glyph, is_roomy ? label : "", "", style, enabled});
  };
  put(Command::save, icon::save, "",
      shown.has_unsaved_work ? Button::Style::on : Button::Style::plain);
  box.cut_left(em(0.5F));
  put(Command::previous, icon::step_back);
  const Button play{playback.playing ? icon::pause : icon::play, playback.playing ? "Pause" : "Run",
                    tooltip_of(Command::play), Button::Style::primary};
  if (play.draw(box.cut_left(em(4.6F)))) ui_.perform(Command::play);
  box.cut_left(em(0.25F));
  put(Command::next, icon::step);
  if (box.width() > em(34) &&
      Button{.label = name_of_speed(playback.events_per_second), .tooltip = "Speed (+ and -)"}.put(
          box)) {
    std::vector<MenuItem> items;
    items.reserve(speeds.size());
    for (const double speed : speeds)
      items.push_back(
          {name_of_speed(speed), [&playback, speed] { playback.events_per_second = speed; }});
    ui_.show_menu(std::move(items));
  }
  put(Command::breaks, icon::breakpoint, "Break",
      playback.break_filter.empty() ? Button::Style::plain : Button::Style::on);
  put(Command::intervene, icon::hand, "Intervene", Button::Style::plain, can_intervene(shown));
  box.cut_left(em(0.5F));
  put(Command::previous_finding, icon::up);
  put(Command::next_finding, icon::down, "Finding");
  put(Command::bookmark, icon::bookmark);
  if (shown.is_unfinished() &&
      Button{.label = "Follow",
             .tooltip = "Stay at the last event as the file grows",
             .style = playback.follows_end ? Button::Style::on : Button::Style::plain}
          .put(box)) {
    if (!std::exchange(playback.follows_end, false)) ui_.perform(Command::last);
  }
  box.cut_left(em(0.5F));
  draw_filter(box);
}

void DocumentScreen::draw_filter(Box box) {
  const Document& shown = document();
  if (!filter_.text().empty() && Button{icon::close, "", "Clear the filter"}.put(box, Align::right))
    ui_.set_filter("");
  const auto complete = [&](std::string_view text) {
    return complete_filter(text, shown.registry, shown.state());
  };
  if (!filter_.draw("filter", box,
                    {"Filter, such as bth.psn == 12", icon::filter, Face::mono, complete,
                     mistake_in_filter(filter_.text(), shown.registry)}))
    return;
  if (mistake_in_filter(filter_.text(), shown.registry))
    filter_.focus();
  else
    ui_.set_filter(filter_.text());
}

void DocumentScreen::draw_view_bar(Box box) {
  Box buttons = box.inset(0, em(0.1F));
  for (const auto& [command, glyph, is_shown] :
       {std::tuple{Command::fold_inspector, icon::note, panes().inspector},
        {Command::fold_list, icon::list, panes().list},
        {Command::fold_sidebar, icon::tree, panes().sidebar}})
    ui_.put_command(buttons, command,
                    {glyph, "", "", is_shown ? Button::Style::plain : Button::Style::flat},
                    Align::right);
  box.right = buttons.right;
  if (const std::optional<Command> clicked = sides_[active_]->views.draw_tabs(box, view_.view))
    ui_.perform(*clicked);
}

void DocumentScreen::draw_sidebar(Box& box) {
  Side& side = *sides_[active_];
  const PaneContext context{*side.document, ui_};
  Box sidebar = cut_resizable("sidebar edge", box, PaneEdge::left, preferences_.sidebar_width, 8,
                              0.24F + (box.width() > em(70) ? 0.1F : 0));
  const float findings_heading = em(2.5F);
  const float most =
      std::max(sidebar.height() * 0.45F, fair_height(sidebar, side.objects.wanted_height()));
  const float row_height = std::max(1.0F, FindingsPane::wanted_height(*side.document, 1));
  const float findings_height =
      std::max(em(7.5F), findings_heading +
                             FindingsPane::wanted_height(
                                 *side.document, as_count((most - findings_heading) / row_height)));
  side.findings.draw(context, draw_pane(cut_resizable("findings edge", sidebar, PaneEdge::top,
                                                      preferences_.findings_height, 4.7F, 0.85F,
                                                      findings_height)));
  side.objects.draw(context, draw_pane(sidebar));
}

void DocumentScreen::draw_side_heading(std::size_t side, Box& box) {
  Side& own = *sides_[side];
  const PaneContext context{*own.document, ui_};
  if (ImGui::IsWindowHovered(ImGuiHoveredFlags_ChildWindows) && ImGui::IsAnyMouseDown() &&
      box.contains(pointer()))
    active_ = side;
  // The same on both sides, so that their views and lists stay level.
  float findings_height = 0;
  for (const Document* each : documents())
    findings_height = std::max(findings_height,
                               FindingsPane::wanted_height(*each, box.height() > em(30) ? 2 : 1));
  Box title = box.cut_top(em(1.5F)).inset(em(0.2F), 0);
  put_pill(title, side == 0 ? "A" : "B", side == active_ ? paint().blue : paint().faint);
  put_text(title, own.document->title(),
           {side == active_ ? paint().text : paint().faint, Face::bold});
  draw_text(title,
            fmt::format("{} events, {}", grouped(raw(own.document->source().last())),
                        counted(own.document->source().findings().size(), "finding")),
            caption_ink());
  draw_verdict_bar(context, cut_verdict_bar(box));
  if (findings_height == 0) return;
  own.compared_findings.draw_findings(context, draw_pane(box.cut_top(findings_height + em(0.6F))));
  box.cut_top(em(0.3F));
}

void DocumentScreen::draw_middle(std::size_t side, Box box, float view_height) {
  Side& own = *sides_[side];
  const PaneContext context{*own.document, ui_};
  ImGui::PushID(static_cast<int>(side));
  if (sides_.size() > 1) draw_side_heading(side, box);
  std::vector<Difference::Stretch> marked;
  if (sides_.size() > 1)
    for (const Difference& difference : comparison_.differences())
      marked.push_back(difference.sides[side]);
  if (panes().list)
    own.events.draw(context,
                    draw_pane(cut_resizable(
                        "list edge", box, PaneEdge::bottom, preferences_.list_height, 4.5F,
                        box.height() > em(28) ? 0.8F : 0.4F, fair_height(box, view_height))),
                    preferences_.columns, marked);
  own.views.draw(context, box, view_, preferences_);
  ImGui::PopID();
}

void DocumentScreen::draw_comparison(Box& box) {
  Box bar = box.cut_top(em(2.1F));
  box.cut_top(em(0.2F));
  draw_card(bar, paint().amber, 0.1F);
  bar = bar.inset(em(0.5F), em(0.25F));
  if (Button{icon::close, "", "Stop comparing"}.put(bar, Align::right))
    ui_.later([this] { compare_with(nullptr); });
  if (draw_checkbox(bar.cut_right(em(5)), "In step", comparison_.in_step))
    comparison_.in_step = !comparison_.in_step;
  const bool changes_time =
      draw_checkbox(bar.cut_right(em(6.6F)), "Ignore time", comparison_.ignores_time);
  if (changes_time) comparison_.ignores_time = !comparison_.ignores_time;
  const bool diverges = comparison_.divergence != Seq::none;
  if (changes_time || (!comparison_.are_same() && !diverges &&
                       Button{icon::fork, "Compare"}.put(bar, Align::right)))
    ui_.later([this] { comparison_.search(*sides_[0]->document, *sides_[1]->document); });
  if (diverges) {
    draw_difference(bar);
    return;
  }
  const std::string text = text_without_divergence(comparison_);
  draw_text(bar, text, {.face = Face::bold});
  offer_tooltip(bar, text);
}

void DocumentScreen::draw_difference(Box bar) {
  bar.cut_right(em(0.4F));
  ui_.put_command(bar, Command::next_difference, {icon::down, "Difference"}, Align::right);
  ui_.put_command(bar, Command::previous_difference, {icon::up}, Align::right);
  if (Button{icon::fork, "First", "Go to the first difference"}.put(bar, Align::right))
    ui_.later([this] { comparison_.search(*sides_[0]->document, *sides_[1]->document); });
  const std::size_t index = comparison_.shown();
  const Difference& difference = comparison_.differences()[index];
  put_text(bar,
           index == 0 ? "They diverge at event " + grouped(raw(comparison_.divergence))
                      : "Difference " + grouped(index + 1),
           {.face = Face::bold});
  if (index != 0 || !difference.is_even()) put_text(bar, difference.text(), {paint().faint});
  std::string text;
  for (const TraceDiff::Change& change : comparison_.changes())
    text += fmt::format("{}{}: {} ↔ {}", text.empty() ? "" : ";  ", change.name, change.values[0],
                        change.values[1]);
  draw_text(bar, text);
}

void DocumentScreen::keep_in_step() {
  if (sides_.size() < 2 || !comparison_.is_known ||
      std::exchange(led_to_, document().cursor()) == document().cursor())
    return;
  if (comparison_.in_step)
    PaneContext{*sides_[1 - active_]->document, ui_}.go_to(
        comparison_.counterpart(active_, document().cursor()));
}

void DocumentScreen::draw(Box toolbar, Box box) {
  if (sides_.size() > 1) comparison_.keep_up_with(*sides_[0]->document, *sides_[1]->document);
  keep_in_step();
  draw_toolbar(toolbar);
  const std::size_t active = active_;
  Side& side = *sides_[active];
  const PaneContext context{*side.document, ui_};
  side.timeline.draw(context, draw_pane(cut_resizable("timeline edge", box, PaneEdge::bottom,
                                                      preferences_.timeline_height, 3.8F,
                                                      box.height() > em(36) ? 0.5F : 0.15F)));
  const bool compares = sides_.size() > 1;
  if (compares)
    draw_comparison(box);
  else
    draw_verdict_bar(context, cut_verdict_bar(box));
  for (std::size_t index = 0; index < sides_.size(); ++index)
    sides_[index]->views.follow({*sides_[index]->document, ui_}, view_, index == active);
  draw_view_bar(box.cut_top(em(1.7F)));
  box.cut_top(em(0.2F));
  // Two documents need the room of the sidebar, and in a narrow window the inspector's too.
  if (panes().sidebar && box.width() > em(compares ? 115 : 52)) draw_sidebar(box);
  if ((panes().inspector || side.document->peek) && (!compares || box.width() > em(72))) {
    const float alone = box.width() > em(70) ? 0.55F : 0.36F;
    const float share = compares ? 0.24F : alone;
    side.inspector.draw(context,
                        draw_pane(cut_resizable("inspector edge", box, PaneEdge::right,
                                                preferences_.inspector_width, 12, share)),
                        side.views.trail());
  }
  // The same on both sides, so that their views and lists stay level.
  float view_height = 0;
  for (const auto& each : sides_) view_height = std::max(view_height, each->views.wanted_height());
  if (compares) {
    draw_middle(1, box.cut_right((box.width() - em(0.375F)) / 2), view_height);
    box.cut_right(em(0.375F));
  }
  draw_middle(0, box, view_height);
  if (active_ != active) led_to_ = document().cursor();
}

}  // namespace fabscope::gui
