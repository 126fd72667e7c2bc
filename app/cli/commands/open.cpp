#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands/commands.h"
#include "app/cli/scenario_options.h"
#include "app/gui/view_table.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

struct OpenOptions {
  WindowRequest request;
  ScenarioOptions variation;
};

void require_one_of(std::string_view what, const std::string& word,
                    std::span<const std::string_view> known) {
  if (!word.empty() && std::ranges::find(known, word) == known.end())
    throw InputError("'{}' is not one of the {}: {}{}", word, what, fmt::join(known, ", "),
                     suggestion(word, known));
}

Exit open_command(const Context& context, const OpenOptions& options) {
  WindowRequest request = options.request;
  require_one_of("views", request.view, gui::view_names);
  require_one_of("themes", request.theme, theme_names);
  if (context.open_window == nullptr)
    throw InputError(
        "this build has no window; 'check', 'info', 'events' and 'state' print the same things");
  options.variation.apply(request.config);
  request.overwrite = context.overwrite();
  context.open_window(*context.registry, request);
  return Exit::clean;
}

}  // namespace

void declare_open(Command& root) {
  Command& command =
      root.add("open", "Open the window on a capture, pcap, log, scenario or campaign");
  auto& [request, variation] = command.runs(open_command);
  command.refuse_json();
  command.takes("file", request.file, "A file, or the name of a built-in scenario");
  command.takes("other", request.other, "Another, to show beside it at their first divergence");
  command.number("--at", request.at, "Start at this event");
  command
      .takes("--view NAME", request.view,
             fmt::format("One of {}", fmt::join(gui::view_names, ", ")))
      .offers(gui::view_names);
  command.takes("--filter EXPR", request.filter, "List only the events that match");
  command.takes("--sources DIR", request.source_folders,
                "Let the source view read files below this folder");
  command.takes("--screenshot PNG", request.screenshot, "Draw the view, save it and exit").writes();
  command.number("--width", request.width, "Of the window, in pixels", 640, 8192);
  command.number("--height", request.height, "Of the window, in pixels", 480, 8192);
  command.number("--scale", request.scale_percent, "Of all that is drawn, in percent", 50, 400);
  command.takes("--theme NAME", request.theme, "dark or light").offers(theme_names);
  command
      .takes("--transcript FILE", request.transcript,
             "Keep the text on the screen, with its places, in a file")
      .writes();
  variation.declare(command);
  command.number("--explore", request.explore, "Try this many schedules, and show one that fails",
                 1);
  command.allow_module();
  command.allow_force();
}

}  // namespace fabscope::cli
