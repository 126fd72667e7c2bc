#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/scenario_options.h"
#include "core/trace/text.h"

namespace fabscope::cli {
namespace {

struct OpenOptions {
  WindowRequest request;
  ScenarioOptions variation;
};

Exit open_command(const Context& context, const OpenOptions& options) {
  WindowRequest request = options.request;
  if (!request.view.empty() && std::ranges::find(view_names, request.view) == view_names.end())
    throw InputError(fmt::format("'{}' is not one of the views: {}{}", request.view,
                                 fmt::join(view_names, ", "),
                                 suggestion(request.view, view_names)));
  if (context.open_window == nullptr)
    throw InputError(
        "this build has no window; 'check', 'info', 'events' and 'state' print the same things");
  require_distinct(request.screenshot, request.file);
  options.variation.apply(request.recipe);
  request.overwrite = context.overwrite();
  context.open_window(*context.registry, request);
  return Exit::clean;
}

}  // namespace

void declare_open(Command& root) {
  Command& command = root.add("open", "Open the window on a capture, pcap, log or scenario");
  auto& [request, variation] = command.runs(open_command);
  command.refuse_json();
  command.text("file", request.file, "A file, or the name of a built-in scenario");
  command.number("--at", request.at, "Start at this event");
  command.text("--view", request.view, "rings, queues, mappings or callbacks").shown_as("NAME");
  command.text("--filter", request.filter, "List only the events that match").shown_as("EXPR");
  command.text("--screenshot", request.screenshot, "Draw the view, save it and exit")
      .shown_as("PNG");
  command.number("--width", request.width, "Of the window, in pixels", 640, 8192);
  command.number("--height", request.height, "Of the window, in pixels", 480, 8192);
  variation.declare(command);
  command.allow_force();
}

}  // namespace fabscope::cli
