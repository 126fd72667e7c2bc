// What the sanitized worker does before libFuzzer takes over: only it loads modules.

#include "fuzz/worker/start.h"

#include <cstdio>
#include <cstdlib>

#include "app/main/added_transports.h"
#include "app/cli/command_line.h"
#include "app/host/driver/runtime/image.h"
#include "app/host/driver/transport.h"
#include "fuzz/worker/counters.h"
#include "fuzz/targets/worker_protocol.h"

#ifdef FABSCOPE_GUI
#include "app/gui/window.h"
#endif

namespace fabscope::worker {
namespace {

Registry& own_registry() {
  static Registry registry(driver::all_transports(added_transports()));
  return registry;
}

[[noreturn]] void run_command(std::span<char* const> arguments) {
  cli::Context context{&own_registry()};
#ifdef FABSCOPE_GUI
  context.open_window = gui::open_window;
#endif
  context.with_module = [](const std::string& path, const std::vector<std::string>& /*arguments*/,
                           const std::function<cli::Exit(const Registry&)>& here) {
    driver::load_module(path, own_registry());
    return here(own_registry());
  };
  const int status = cli::run_command_line(context, {arguments.begin(), arguments.end()});
  static_cast<void>(std::fflush(nullptr));
  std::_Exit(status);
}

}  // namespace

const Registry& start(std::span<char* const> arguments) {
  if (arguments.size() > 1 && arguments[1] == command_option) run_command(arguments.subspan(2));
  for (const std::string_view argument : arguments) {
    if (!argument.starts_with(module_option)) continue;
    driver::load_module(std::string(argument.substr(module_option.size())), own_registry());
    const fabscope_module& module = driver::Image::loaded()->exports();
    watch_counters_of({static_cast<std::uint8_t*>(module.counters[0]),
                       static_cast<std::uint8_t*>(module.counters[1])},
                      static_cast<const std::uintptr_t*>(module.places[0]));
  }
  return own_registry();
}

}  // namespace fabscope::worker
