#include "app/cli/command_line.h"
#include "core/transports/builtin.h"

#ifdef FABSCOPE_GUI
#include "app/gui/window.h"
#endif

int main(int argc, char** argv) {
  const fabscope::Registry registry(fabscope::builtin_transports());
  fabscope::cli::Context context{&registry};
#ifdef FABSCOPE_GUI
  context.open_window = fabscope::gui::open_window;
#endif
  return fabscope::cli::run_command_line(context, {argv + 1, argv + argc});
}
