#include "app/gui/window.h"

#include <algorithm>
#include <csignal>

#include "app/gui/display.h"
#include "app/gui/restart.h"

namespace fabscope::gui {
namespace {

// A signal handler can reach nothing but a global. Closing in order removes the temporary capture.
volatile std::sig_atomic_t asked_to_close = 0;

extern "C" void ask_to_close(int /*signal*/) { asked_to_close = 1; }

/// Returns what a new process is to show, if the window closed to load a rebuilt module.
std::optional<WindowRequest> show_window(const Registry& registry, const WindowRequest& request) {
  // The input first: its errors are the same with or without a display.
  Workbench workbench(
      registry, request,
      take_restart_mark() ? Workbench::Occasion::reload : Workbench::Occasion::command);
  if (!request.screenshot.empty()) workbench.finish();
  std::optional<OutputFile> picture;
  if (!request.screenshot.empty()) picture.emplace(request.screenshot, request.overwrite);
  if (!request.transcript.empty()) OutputFile(request.transcript, request.overwrite).commit("");
  Display display(workbench, request);
  if (picture) {
    display.settle();
    picture->commit(display.screenshot());
    return std::nullopt;
  }
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, ask_to_close));
  while (!workbench.has_quit() && asked_to_close == 0) display.turn();
  if (!workbench.has_quit()) workbench.rescue_edits();
  std::optional<WindowRequest> next = workbench.successor();
  if (!next || asked_to_close != 0) return std::nullopt;
  workbench.save_preferences();
  const Point size = Layer::screen().size();
  next->width = std::clamp(static_cast<int>(size.x), 640, 8192);
  next->height = std::clamp(static_cast<int>(size.y), 480, 8192);
  next->theme = theme_names[workbench.preferences().light ? 1 : 0];
  next->scale_percent = request.scale_percent;
  next->source_folders = request.source_folders;
  next->transcript = request.transcript;
  return next;
}

}  // namespace

void open_window(const Registry& registry, const WindowRequest& request) {
  if (const std::optional<WindowRequest> next = show_window(registry, request))
    restart_window(*next, registry.module);
}

}  // namespace fabscope::gui
