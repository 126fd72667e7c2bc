#include "app/gui/commands.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "app/gui/view_table.h"

namespace fabscope::gui {
namespace {

constexpr auto shortcut_table = std::to_array<Shortcut>({
    {Command::next, "Right, Down", "Next listed event", "Moving"},
    {Command::previous, "Left, Up", "Previous listed event"},
    {Command::page_down, "Page Down", "20 events on"},
    {Command::page_up, "Page Up", "20 events back"},
    {Command::first, "Home", "First event"},
    {Command::last, "End", "Last event"},
    {Command::next_change, "Shift+Right", "Next change of the object"},
    {Command::previous_change, "Shift+Left", "Its previous change"},
    {Command::next_finding, "N", "Next finding"},
    {Command::previous_finding, "Shift+N", "Previous finding"},
    {Command::next_bookmark, "M", "Next bookmark"},
    {Command::previous_bookmark, "Shift+M", "Previous bookmark"},
    {Command::next_difference, "X", "Next difference"},
    {Command::previous_difference, "Shift+X", "Previous difference"},
    {Command::go_to, "G, Ctrl+G", "Go to an event or time"},
    {Command::go_back, "Backspace", "Back from a jump"},
    {Command::explain, "Enter", "The view that suits the event"},
    {Command::filter, "Ctrl+F", "Edit the filter"},
    {Command::find_object, "/, Shift+O", "Search the objects"},
    {Command::bookmark, "B", "Bookmark with a note"},
    {Command::copy, "Ctrl+C", "Copy the event"},

#define FABSCOPE_VIEW(name, title, glyph, key, room) \
  {Command::name, key, title, index_of_view(Command::name) == 0 ? "Views" : ""},
#include "app/gui/views/views.inc"
#undef FABSCOPE_VIEW

    {Command::fold_sidebar, "O", "Findings and objects", "Panes"},
    {Command::fold_list, "L", "List of events"},
    {Command::fold_inspector, "I", "Inspector"},
    {Command::zoom_in, "W", "Zoom the timeline in"},
    {Command::zoom_out, "S", "Zoom it out"},
    {Command::pan_left, "A", "Pan it left"},
    {Command::pan_right, "D", "Pan it right"},
    {Command::fit, "F", "Show all of it"},
    {Command::theme, "Ctrl+T", "Dark or light"},
    {Command::larger, "Ctrl+=, Ctrl++", "Larger text"},
    {Command::smaller, "Ctrl+-", "Smaller text"},
    {Command::normal_size, "Ctrl+0", "Normal text"},

    {Command::play, "Space", "Run or pause", "Running"},
    {Command::faster, "=, +", "Faster"},
    {Command::slower, "-", "Slower"},
    {Command::breaks, "Ctrl+B", "Break on a filter or finding"},
    {Command::intervene, "Ctrl+P", "Intervene in the run"},
    {Command::branch, "Ctrl+R", "Take another choice"},
    {Command::explore, "Ctrl+E", "Find a failing schedule"},
    {Command::run_scenario, "Ctrl+Enter", "Run the edited scenario"},
    {Command::save_scenario, "Ctrl+Shift+S", "Save the scenario"},
    {Command::save_scenario_as, "Ctrl+Shift+A", "Save it under another name"},
    {Command::cancel, "Escape", "Cancel or close"},

    {Command::open, "Ctrl+O", "Open a file", "Files"},
    {Command::compare, "Ctrl+D", "Compare with another"},
    {Command::save, "Ctrl+S", "Save or export"},
    {Command::export_selection, "E", "Export the selection or view"},
    {Command::reload, "F5", "Reload the file and module"},
    {Command::campaign, "Ctrl+K", "Fuzzing campaign"},
    {Command::start_screen, "Ctrl+W", "Close the file"},
    {Command::help, "F1", "Shortcuts"},
    {Command::quit, "Ctrl+Q", "Quit"},
});

}  // namespace

const Shortcut& shortcut_of(Command command) {
  return *std::ranges::find(shortcut_table, command, &Shortcut::command);
}

std::span<const Shortcut> shortcuts() { return shortcut_table; }

std::optional<Command> command_for(std::string_view key) {
  for (const Shortcut& shortcut : shortcut_table)
    if (fmt::format(", {}, ", shortcut.keys).contains(fmt::format(", {}, ", key)))
      return shortcut.command;
  return std::nullopt;
}

std::string key_of(Command command) {
  const std::string_view keys = shortcut_of(command).keys;
  return std::string(keys.substr(0, keys.find(", ")));
}

std::string tooltip_of(Command command) {
  return fmt::format("{} ({})", shortcut_of(command).summary, key_of(command));
}

}  // namespace fabscope::gui
