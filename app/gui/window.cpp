#include "app/gui/window.h"

#include <csignal>

#include "app/gui/display.h"

namespace fabscope::gui {
namespace {

// A signal handler can reach nothing but a global. Closing in order removes the temporary capture.
volatile std::sig_atomic_t asked_to_close = 0;

extern "C" void ask_to_close(int /*signal*/) { asked_to_close = 1; }

}  // namespace

void open_window(const Registry& registry, const WindowRequest& request) {
  // The input first: its errors are the same with or without a display.
  Workbench workbench(registry, request);
  if (!request.screenshot.empty()) workbench.finish();
  std::optional<OutputFile> picture;
  if (!request.screenshot.empty()) picture.emplace(request.screenshot, request.overwrite);
  if (!request.transcript.empty()) OutputFile(request.transcript, request.overwrite).commit("");
  Display display(workbench, request);
  if (picture) {
    display.settle();
    picture->commit(display.screenshot());
    return;
  }
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, ask_to_close));
  while (!workbench.has_quit() && asked_to_close == 0) display.turn();
}

}  // namespace fabscope::gui
