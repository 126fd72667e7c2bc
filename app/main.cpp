#include "app/added_transports.h"
#include "app/cli/command_line.h"
#include "app/cli/module_option.h"
#include "app/host/driver/transport.h"

#ifdef FABSCOPE_GUI
#include "app/gui/window.h"
#endif

int main(int argc, char** argv) {
  const fabscope::Registry registry(fabscope::driver::all_transports(fabscope::added_transports()));
  fabscope::cli::Context context{.registry = &registry,
                                 .with_module = fabscope::cli::run_in_worker};
#ifdef FABSCOPE_GUI
  context.open_window = fabscope::gui::open_window;
#endif
  return fabscope::cli::run_command_line(context, {argv + 1, argv + argc});
}
