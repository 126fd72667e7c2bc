#include "app/cli/module_option.h"

#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "app/cli/report/output.h"
#include "app/host/driver/compile/module_file.h"
#include "fuzz/campaign/worker_command.h"
#include "fuzz/targets/worker_protocol.h"
#include "replay/io/child.h"

namespace fabscope::cli {
namespace {

// A signal handler can reach nothing but a global.
volatile std::sig_atomic_t supervised_worker = 0;

extern "C" void pass_signal_on(int signal) { kill(supervised_worker, signal); }

int become_worker(std::vector<std::string> words) {
  // A sanitizer's own status would pass for a finding.
  const char* given = std::getenv("ASAN_OPTIONS");
  const std::string options =
      fmt::format("exitcode={}:{}", raw(Exit::own_fault), given == nullptr ? "" : given);
  setenv("ASAN_OPTIONS", options.c_str(), 1);
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  execv(pointers[0], pointers.data());
  return EXIT_FAILURE + std::to_underlying(Exit::own_fault);
}

}  // namespace

Exit run_in_worker(const std::string& module, const std::vector<std::string>& arguments,
                   const std::function<Exit(const Registry&)>& /*here*/) {
  constexpr int signal_base = 128;
  if (!module.empty()) static_cast<void>(driver::identify_module(module));
  std::vector<std::string> words{find_worker(), std::string(worker::command_option)};
  words.insert(words.end(), arguments.begin(), arguments.end());
  Child child([&] { return become_worker(words); });
  supervised_worker = child.id();
  for (const int signal : {SIGINT, SIGTERM}) static_cast<void>(std::signal(signal, pass_signal_on));
  const int status = child.wait();
  if (std::cmp_less_equal(status, raw(Exit::own_fault))) return static_cast<Exit>(status);
  for (const int signal : {SIGINT, SIGTERM, SIGPIPE}) {
    static_cast<void>(std::signal(signal, SIG_DFL));
    if (status == signal_base + signal) static_cast<void>(std::raise(signal));
  }
  print_error(fmt::format("the worker that ran {} ended with status {}",
                          module.empty() ? "the driver" : module, status));
  return Exit::own_fault;
}

}  // namespace fabscope::cli
