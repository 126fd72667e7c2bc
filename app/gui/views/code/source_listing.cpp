#include "app/gui/views/code/source_listing.h"

#include <fmt/format.h>

#include <set>

#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

void ask_for_source_folder(UiHost& ui) {
  ui.show_dialog(
      make_file_dialog("Read source files in a folder and below it", FilePurpose::folder, ".",
                       [&ui](const std::string& folder) { ui.source_folders().confirm(folder); }));
}

void show_folder_menu(UiHost& ui) {
  constexpr std::size_t max_listed = 12;
  std::vector<MenuItem> items{
      {"Read sources in another folder…", [&ui] { ask_for_source_folder(ui); }}};
  for (const SourceFolders::Folder& folder : ui.source_folders().all())
    if (items.size() <= max_listed)
      items.push_back({"Forget " + folder.path.string(),
                       [&ui, path = folder.path] { ui.source_folders().forget(path); }});
  ui.show_menu(std::move(items));
}

void put_match(Box& row, FoundSource::Match match) {
  constexpr auto wordings = std::to_array<std::pair<std::string_view, std::string_view>>(
      {{"as recorded", "This is the text that the code was built from"},
       {"changed since the recording", "The marked lines may no longer be the right ones"},
       {"newer than the build",
        "It was edited after the code that ran was built, so the lines may not be the right ones"},
       {"cannot tell if changed", "No hash of this file was recorded"},
       {"one of several of this name", "The stack does not say which of them it means"}});
  const std::array colours{paint().green, paint().red, paint().amber, paint().faint, paint().amber};
  const auto& [label, meaning] = wordings[raw(match)];
  offer_tooltip(put_pill(row, label, colours[raw(match)], Align::right), meaning);
}

void draw_source_heading(UiHost& ui, Box row, const FoundSource& found,
                         const driver::FileCoverage* coverage) {
  if (Button{icon::folder, "", "Source folders", Button::Style::flat}.put(row, Align::right))
    show_folder_menu(ui);
  put_match(row, found.match);
  if (coverage != nullptr && row.width() > em(18)) {
    const driver::CoverageCount lines = driver::CoverageTally::of({coverage, 1}).lines;
    put_pill(row, fmt::format("{} of {} lines reached", lines.reached, lines.total), paint().teal,
             Align::right);
  }
  const std::string& path = found.source->path.native();
  draw_text(row, fit_path(path, row.width(), Face::small), caption_ink());
  offer_tooltip(row, path);
}

void draw_missing_source(UiHost& ui, const Box& box, const FoundSource& found,
                         std::span<const FoundSource* const> neighbours) {
  std::set<std::string> folders;
  if (!found.unconfirmed.empty()) {
    folders.insert(found.unconfirmed);
    for (const FoundSource* other : neighbours)
      if (!other->unconfirmed.empty()) folders.insert(other->unconfirmed);
  }
  const float width = std::min(em(32), box.width() - em());
  const std::string text =
      folders.empty()
          ? found.problem + '.'
          : fmt::format(
                "Nothing that a trace names is read until you confirm its folder. {} should be in",
                found.name);
  std::string list;
  for (const std::string& folder : folders) list += (list.empty() ? "" : "\n") + printable(folder);
  const float text_height = wrapped_height(text, width);
  const float list_height = wrapped_height(list, width, Face::mono);
  // Nobody is to confirm more than can be seen.
  const bool shows_all = list_height + em(2.3F) <= box.height();
  Box card = Box::around(box.centre(), {width, text_height + list_height + em(2.6F)}).within(box);
  Box buttons = card.cut_bottom(em(1.8F));
  card.cut_bottom(em(0.5F));
  draw_wrapped(card.cut_bottom(list_height), list, {.face = Face::mono});
  if (card.height() >= line_height()) draw_wrapped(card, text, {paint().faint});
  if (!folders.empty() && Button{icon::check, "Read sources there", "And remember the folder",
                                 Button::Style::primary, shows_all}
                              .put(buttons))
    for (const std::string& folder : folders)
      ui.later([&ui, folder] { ui.source_folders().confirm(folder); });
  Button other{icon::folder, "Another folder…"};
  if (other.width() > buttons.width()) std::swap(other.label, other.tooltip);
  if (other.put(buttons)) ask_for_source_folder(ui);
}

/// Comments are faint. `code` is the line with spaces in their place.
void draw_source_line(Box box, std::string_view line, std::string_view code) {
  const float left = box.left;
  for (std::size_t start = line.find_first_not_of(' '); start < line.size() && !box.is_empty();) {
    const auto is_comment = [&](std::size_t at) { return at >= code.size() || code[at] == ' '; };
    std::size_t end = start;
    while (end < line.size() && (line[end] == ' ' || is_comment(end) == is_comment(start))) ++end;
    box.left = std::min(box.right, left + text_width(line.substr(0, start), Face::mono));
    const std::string_view run = line.substr(start, end - start);
    draw_text(box, run.substr(0, run.find_last_not_of(' ') + 1),
              {is_comment(start) ? faded(paint().faint, 0.85F) : paint().text, Face::mono});
    start = end;
  }
}

void draw_line_coverage(const Box& row, const driver::FileCoverage& coverage, unsigned line,
                        bool tints) {
  const auto known = coverage.lines.find(line);
  if (known == coverage.lines.end()) return;
  const bool lacks_exit = std::ranges::any_of(
      coverage.error_paths, [line](const auto& it) { return it.line == line && !it.is_reached; });
  const Colour reached = lacks_exit ? paint().amber : paint().green;
  const Colour colour = known->second ? reached : paint().red;
  if (tints && colour != paint().green) fill(row, faded(colour, 0.1F));
  const Box sign = Box(row).cut_left(em(1));
  const std::string_view glyph = lacks_exit ? icon::warning : icon::check;
  draw_icon(sign.centre(), known->second ? glyph : icon::close, colour, Face::small);
  const std::string_view how = lacks_exit ? "reached, but not its error path" : "reached";
  const std::string meaning =
      fmt::format("Line {}: {}", line, known->second ? how : "never reached");
  offer_tooltip(sign, meaning);
  name_shape(sign, meaning);
}

}  // namespace

void SourceListing::draw(UiHost& ui, Box box, const FoundSource& found, const Options& options) {
  if (!found.source) {
    moment_.reset();
    draw_missing_source(ui, box, found, options.neighbours);
    return;
  }
  const SourceText& source = *found.source;
  draw_source_heading(ui, box.cut_top(em(1.5F)), found, options.coverage);
  if (options.line > source.lines.size())
    draw_text(box.cut_top(em(1.4F)), fmt::format("The file has no line {}.", options.line),
              {paint().red});
  if (std::exchange(moment_, options.moment) != options.moment) {
    const std::size_t half = as_count(box.height() / line_height(Face::mono)) / 2;
    rows_.scroll_to(options.line - std::min<std::size_t>(options.line, half + 1));
  }
  const float numbers_width =
      text_width(std::to_string(source.lines.size()), Face::mono) + em(0.2F);
  rows_.draw(
      "source lines", box, source.lines.size(), line_height(Face::mono),
      [&](std::uint64_t index, Box row) {
        const auto number = static_cast<unsigned>(index + 1);
        const std::string& line = source.lines[index];
        const bool is_lit = number == options.line;
        if (is_lit) fill(row, tint(options.colour, 0.28F), em(0.15F));
        if (is_right_clicked(row))
          ui.show_menu({{"Copy the place", [&ui, place = fmt::format("{}:{}", source.path.string(),
                                                                     number)] { ui.copy(place); }},
                        {"Copy the line", [&ui, line] { ui.copy(line); }}});
        if (options.coverage != nullptr) {
          // Red rows would hide a line that is lit in red.
          draw_line_coverage(row, *options.coverage, number, options.colour != paint().red);
          row.cut_left(em(1));
        }
        draw_text(row.cut_left(numbers_width), std::to_string(number),
                  {is_lit ? paint().text : faded(paint().faint, 0.7F), Face::mono, Align::right});
        const Box arrow = row.cut_left(em(1));
        if (is_lit) {
          draw_icon(arrow.centre(), icon::folded, options.colour);
          name_shape(arrow, fmt::format("at {}:{}", found.name, number));
        }
        draw_source_line(row, line, source.code_lines[index]);
      });
}

}  // namespace fabscope::gui
