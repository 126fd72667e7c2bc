#include "app/cli/report/progress_line.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>

#include "app/cli/report/output.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

// There is one terminal, and whoever prints has to make room on it.
bool is_progress_on_screen = false;

bool can_redraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

ProgressLine::ProgressLine() : is_live_(can_redraw()) {}

bool ProgressLine::is_due() const {
  using namespace std::chrono_literals;
  const auto rest = std::chrono::steady_clock::now() - shown_;
  return is_live_ ? !has_drawn_ || rest >= 100ms : rest >= 30s;
}

bool ProgressLine::show(std::string_view line) {
  if (!is_due()) return false;
  shown_ = std::chrono::steady_clock::now();
  if (!is_live_) {
    print_progress(line);
    return true;
  }
  // A line that wraps could not be drawn over.
  winsize size{};
  const bool has_width = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col != 0;
  const std::string drawing =
      "\r" + printable(line).substr(0, has_width ? size.ws_col - 1U : 79U) + "\x1b[K";
  static_cast<void>(std::fputs(drawing.c_str(), stderr));
  has_drawn_ = is_progress_on_screen = true;
  return true;
}

void ProgressLine::clear() {
  if (std::exchange(is_progress_on_screen, false))
    static_cast<void>(std::fputs("\r\x1b[K", stderr));
}

}  // namespace fabscope::cli
