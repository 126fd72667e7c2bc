// What the sanitized worker does before libFuzzer takes over: only it loads modules.

#include <cstdio>
#include <cstdlib>

#include "app/cli/command_line.h"
#include "app/host/driver/runtime/image.h"
#include "app/host/driver/transport.h"
#include "app/main/added_transports.h"
#include "fuzz/campaign/worker_command.h"
#include "fuzz/targets/worker_protocol.h"
#include "fuzz/worker/start.h"

#ifdef FABSCOPE_GUI
#include "app/gui/window.h"
#endif

// How code that is loaded later tells libFuzzer of its coverage.
// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" void __sanitizer_cov_8bit_counters_init(std::uint8_t* first, std::uint8_t* end);
extern "C" void __sanitizer_cov_pcs_init(const std::uintptr_t* first, const std::uintptr_t* end);
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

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
    if (!path.empty()) driver::load_module(path, own_registry());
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
    if (argument.starts_with(marks_option) && driver::Image::loaded() != nullptr)
      driver::Image::loaded()->keep_marks_in(argument.substr(marks_option.size()));
    if (!argument.starts_with(module_option)) continue;
    driver::load_module(std::string(argument.substr(module_option.size())), own_registry());
    const fabscope_module& module = driver::Image::loaded()->exports();
    auto* const first = static_cast<std::uint8_t*>(module.counters[0]);
    auto* const end = static_cast<std::uint8_t*>(module.counters[1]);
    __sanitizer_cov_8bit_counters_init(first, end);
    __sanitizer_cov_pcs_init(static_cast<const std::uintptr_t*>(module.places[0]),
                             static_cast<const std::uintptr_t*>(module.places[1]));
  }
  return own_registry();
}

}  // namespace fabscope::worker
