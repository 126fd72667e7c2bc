#include "app/cli/command_line.h"
#include "app/cli/module_option.h"
#include "app/host/driver/transport.h"
#include "app/main/added_transports.h"

#ifdef FABSCOPE_GUI
#include "app/gui/window.h"
#endif

int main(int argc, char** argv) {
  const fabscope::Registry registry(fabscope::driver::all_transports(fabscope::added_transports()));
  const fabscope::cli::Context context{
      .registry = &registry,
#ifdef FABSCOPE_GUI
      .open_window = fabscope::gui::open_window,
#endif
      .with_module = fabscope::cli::run_in_worker,
  };
  return fabscope::cli::run_command_line(context, {argv + 1, argv + argc});
}
