// One frame of the window: the bars around a screen, and what lies over it.

#include "app/gui/panes/verdict_bar.h"
#include "app/gui/workbench.h"

namespace fabscope::gui {

void Workbench::draw_common_buttons(Box& toolbar) {
  if (Button{icon::menu, "", "Menu"}.put(toolbar)) {
    std::vector<MenuItem> items;
    for (const Command command :
         {Command::open, Command::compare, Command::save, Command::export_selection,
          Command::reload, Command::go_to, Command::explore, Command::branch, Command::campaign,
          Command::start_screen, Command::larger, Command::smaller, Command::help, Command::quit})
      items.push_back({std::string(shortcut_of(command).summary),
                       [this, command] { execute(command); }, key_of(command)});
    menu_ = {std::move(items), {em(0.375F), toolbar.bottom + em(0.2F)}};
  }
  put_command(toolbar, Command::open, {icon::open});
  put_command(toolbar, Command::help, {icon::help, "", "", Button::Style::flat}, Align::right);
  put_command(toolbar, Command::theme, {icon::theme, "", "", Button::Style::flat}, Align::right);
  if (shows_campaign_) {
    if (Button{icon::left, "Back"}.put(toolbar)) perform(Command::campaign);
  } else if (campaign_.watched() != nullptr) {
    put_command(toolbar, Command::campaign, {icon::campaign}, Align::right);
  }
}

void Workbench::draw_status(Box box) {
  box = box.inset(em(0.3F), em(0.1F));
  if (const std::optional<Progress> under_way = progress()) {
    if (Button{.label = "Cancel", .tooltip = tooltip_of(Command::cancel)}.put(box, Align::right))
      later([this] {
        error_.clear();
        cancel();
      });
    draw_progress(box.cut_right(box.width() / 2), *under_way);
  } else if (const auto fuzzing =
                 campaign_.watched() == nullptr ? std::nullopt : campaign_.watched()->progress()) {
    draw_progress(box.cut_right(box.width() / 3), *fuzzing);
  }
  if (shows_documents()) {
    const Document& document = documents_->document();
    put_text(box, document.title(), {.face = Face::bold});
    if (document.live() != nullptr)
      put_pill(box, document.can_grow() ? "live" : "ended",
               document.can_grow() ? paint().green : paint().faint);
    if (has_unsaved_edits()) put_pill(box, "scenario not saved", paint().amber);
    if (document.has_unsaved_work) put_pill(box, "not saved", paint().amber);
    put_text(box,
             fmt::format("Event {} of {}, at {}", grouped(raw(document.cursor())),
                         grouped(raw(document.source().last())),
                         short_time(document.state().time(), Time(1))),
             {paint().faint});
    if (const std::optional<TimeRange>& range = document.range)
      offer_tooltip(put_pill(box, fmt::format("{} measured", short_time(range->to - range->from)),
                             paint().blue),
                    "An export keeps to it. Escape ends it");
    box.cut_left(em(0.5F));
    if (const std::string warning = document.warning(); !warning.empty() && remark_.empty())
      draw_text(box, fmt::format("{}  {}", icon::warning, warning), {paint().amber});
  }
  draw_text(box, remark_, {paint().blue});
}

bool Workbench::draw(Time elapsed, Clock::duration pointer_rest) {
  // Work gets at least as long as drawing takes, so that a slow display does not starve it.
  const auto share = std::clamp<Clock::duration>(elapsed / 2, std::chrono::milliseconds(10),
                                                 std::chrono::milliseconds(40));
  bool is_busy = true;
  guarded([this] { take_key(); });
  guarded([&] { is_busy = work(Deadline::in(share), elapsed); });
  Box box = Layer::screen();
  {
    const Layer layer("screen", 0);
    fill(box, paint().background);
    box = box.inset(em(0.375F), 0);
    draw_status(box.cut_bottom(em(1.6F)));
    if (shows_campaign_ || documents_) {
      Box toolbar = box.cut_top(em(2.5F)).inset(0, em(0.375F));
      draw_common_buttons(toolbar);
      // A campaign's workers load the file for themselves.
      if (!shows_campaign_ && !module_.warning().empty())
        draw_warning_bar(cut_verdict_bar(box), module_.warning());
      if (shows_campaign_)
        campaign_.draw(*this, toolbar, box);
      else
        documents_->draw(toolbar, box);
    } else {
      start_.draw(*this, preferences_.recent_files, box);
    }
  }
  if (dialog_ && draw_dialog(*this, *dialog_)) dialog_.reset();
  if (!menu_.items.empty()) menu_.draw(*this);
  if (!error_.empty() && draw_error(*this, error_, box)) error_.clear();
  if (!picture_) draw_tooltip(pointer_rest);
  was_typing_ = frame().is_typing;

  is_busy = is_busy || !deferred_.empty();
  while (!deferred_.empty())
    for (const std::function<void()>& action : std::exchange(deferred_, {})) guarded(action);
  if (!ImGui::IsAnyMouseDown()) save_preferences();
  return is_busy;
}

}  // namespace fabscope::gui
