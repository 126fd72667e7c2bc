#include "app/gui/screens/start_screen.h"

#include "app/gui/model/live/interventions.h"
#include "replay/run/builtin_scenarios.h"

namespace fabscope::gui {
namespace {

/// An example that opens at what goes wrong in it.
struct Example {
  std::string_view glyph;
  std::string_view title;
  std::string_view text;
  std::string_view scenario;
  std::string_view setting_turned_off;
};

constexpr auto examples = std::to_array<Example>(
    {{icon::map, "A GPUDirect race", "A NIC sends from GPU memory that has just been freed.",
      "gpudirect-revoke", "waits"},
     {icon::sequence, "A lost RoCE packet",
      "The responder asks for it again, and the sender goes back.", "roce-go-back-n"},
     {icon::lock, "A deadlock", "Two threads each hold the lock that the other wants.",
      "nvp2p-deadlock"}});

void draw_example(UiHost& ui, const Example& piece, const Box& card) {
  draw_card(card, is_hovered(card) ? paint().blue : paint().line, is_hovered(card) ? 0.15F : 0.2F);
  Box inner = card.inset(em(0.7F), em(0.5F));
  draw_icon(inner.cut_left(em(2.2F)).centre() - Point{em(0.3F), 0}, piece.glyph, paint().blue,
            Face::large);
  draw_text(inner.cut_top(em(1.4F)), piece.title, {.face = Face::bold});
  draw_wrapped(inner, piece.text, {paint().faint});
  if (!is_clicked(card)) return;
  RunConfig variation;
  if (!piece.setting_turned_off.empty()) variation.settings.emplace(piece.setting_turned_off, "no");
  ui.open(std::string(piece.scenario), variation,
          [searches = !variation.settings.empty()](Document& document) {
            if (searches)
              explore(document, usual_schedule_count);
            else
              run_to_the_end(document);
          });
}

}  // namespace

void StartScreen::draw(UiHost& ui, std::span<const std::string> recent_files, const Box& box) {
  Box page = Box::around(box.centre(), {em(68), em(46)}).within(box.inset(em(1.5F), em(1)));
  Box top = page.cut_top(em(4));
  Box buttons = Box(top).inset(0, em(1));
  ui.put_command(buttons, Command::theme, {icon::theme}, Align::right);
  ui.put_command(buttons, Command::help, {icon::help}, Align::right);
  ui.put_command(buttons, Command::campaign, {icon::campaign, "Fuzzing campaign"}, Align::right);
  ui.put_command(buttons, Command::open, {icon::open, "Open a file", "", Button::Style::primary},
                 Align::right);
  top.right = buttons.right;
  draw_text(top.cut_top(em(2.2F)), "Fabscope", {.face = Face::large});
  draw_text(top.cut_top(em(1.2F)), "Open or drop a capture, pcap, log, scenario or campaign.",
            {paint().faint});
  page.cut_top(em(0.5F));
  const Box cards = page.cut_top(em(page.width() < em(52) ? 6.2F : 5));
  for (std::size_t index = 0; index < examples.size(); ++index) {
    const float share = 1 / as_float(examples.size());
    Box card = cards.part(share * as_float(index), share * as_float(index + 1));
    card.cut_right(index + 1 < examples.size() ? em(0.6F) : 0);
    draw_example(ui, examples[index], card);
  }
  page.cut_top(em(0.6F));
  Box left = page.cut_left(page.width() / 3);
  left.cut_right(em(0.6F));
  draw_recent(ui, recent_files, draw_pane(left));
  draw_examples(ui, draw_pane(page));
}

void StartScreen::draw_recent(UiHost& ui, std::span<const std::string> files, Box box) {
  draw_text(box.cut_top(em(2.2F)).inset(em(0.4F), 0), fmt::format("{}  Recent files", icon::recent),
            {paint().faint, Face::bold});
  if (files.empty()) draw_placeholder(box, "None yet.");
  recent_.draw("recent files", box, files.size(), em(2.4F), [&](std::uint64_t index, Box row) {
    const std::filesystem::path path = files[index];
    if (draw_choice(row, false)) ui.open(files[index], {}, nullptr);
    row = row.inset(em(0.4F), em(0.1F));
    draw_text(row.cut_top(em(1.2F)), path.filename().native());
    draw_text(row, path.parent_path().native(), caption_ink());
  });
}

void StartScreen::draw_examples(UiHost& ui, Box box) {
  Box heading = box.cut_top(em(2.2F)).inset(em(0.4F), em(0.3F));
  static_cast<void>(search_.draw("search", heading.cut_right(heading.width() / 2),
                                 {"Search", icon::filter, Face::plain}));
  draw_text(heading, fmt::format("{}  Examples to run", icon::play), {paint().faint, Face::bold});
  std::vector<BuiltinScenario> shown;
  std::ranges::copy_if(builtin_scenarios(), std::back_inserter(shown),
                       [word = search_.text()](const BuiltinScenario& it) {
                         return it.name.contains(word) || scenario_summary(it.text).contains(word);
                       });
  examples_.draw("examples", box, shown.size(), em(1.5F), [&](std::uint64_t index, Box row) {
    if (draw_choice(row, false)) ui.open(std::string(shown[index].name), {}, nullptr);
    row = row.inset(em(0.4F), 0);
    draw_text(row.cut_left(em(11.5F)), shown[index].name);
    draw_text(row, scenario_summary(shown[index].text), {paint().faint});
  });
}

}  // namespace fabscope::gui
