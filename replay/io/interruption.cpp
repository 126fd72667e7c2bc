#include "replay/io/interruption.h"

#include <csignal>
#include <initializer_list>

namespace fabscope {
namespace {

// A signal handler can reach nothing but a global.
volatile std::sig_atomic_t noted_signal = 0;

}  // namespace

void catch_interruptions(SystemCalls calls) {
  struct sigaction action{};
  action.sa_handler = [](int signal) { noted_signal = signal; };
  action.sa_flags = calls == SystemCalls::go_on ? SA_RESTART : 0;
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction before{};
    sigaction(signal, nullptr, &before);
    // `nohup` has to keep its effect.
    if (signal != SIGHUP || before.sa_handler != SIG_IGN) sigaction(signal, &action, nullptr);
  }
}

int interrupting_signal() { return noted_signal; }

}  // namespace fabscope
