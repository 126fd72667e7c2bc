#include "tests/window/real_window.h"

#include <csignal>
#include <thread>

#include "replay/io/files.h"

namespace fabscope::test {
namespace {

/// Long enough for a sanitized build on a loaded machine.
bool comes_true(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(25));
  }
  return true;
}

}  // namespace

const RealWindow::Label* RealWindow::Screen::find(std::string_view text) const {
  const Label* best = nullptr;
  for (const Label& label : labels)
    if (label.text.contains(text) &&
        (best == nullptr ||
         std::pair(label.layer, label.text == text) > std::pair(best->layer, best->text == text)))
      best = &label;
  return best;
}

void RealWindow::SetUp() {
  if (lacks("Xvfb xdotool xclip")) return;
  const std::string start =
      fmt::format("exec Xvfb -displayfd 3 -nolisten tcp -noreset -screen 0 1280x720x24 3>'{}'",
                  path("display").string());
  server_ = std::make_unique<Child>(std::vector<std::string>{"/bin/bash", "-c", start},
                                    path("server.log"));
  ASSERT_TRUE(
      comes_true([&] { return read_whole(path("display")).ends_with('\n') || server_->poll(); }));
  ASSERT_FALSE(server_->poll()) << read("server.log");
  display_ = std::to_string(std::stoi(read("display")));
}

void RealWindow::TearDown() {
  for (const auto& child : {window_.get(), server_.get()}) {
    if (child == nullptr) continue;
    child->send(SIGTERM);
    EXPECT_EQ(child->wait(), 0) << read_whole(path("window.log"));
  }
}

std::string RealWindow::environment() const {
  // Mesa keeps memory to the end, which is no leak of ours, and its threads would only contend.
  return fmt::format(
      "export DISPLAY=:{} XDG_STATE_HOME='{}' ASAN_OPTIONS=detect_leaks=0 LP_NUM_THREADS=0; unset "
      "WAYLAND_DISPLAY; ",
      display_, path("state").string());
}

Ran RealWindow::on_display(const std::string& line) const { return sh(environment() + line); }

void RealWindow::open(const std::string& words) {
  if (window_) quit();
  std::filesystem::remove(path("screen"));
  const std::string start = fmt::format("{}cd '{}'; exec '{}' open --transcript screen {}",
                                        environment(), path("").string(), FABSCOPE_BINARY, words);
  window_ = std::make_unique<Child>(std::vector<std::string>{"/bin/bash", "-c", start},
                                    path("window.log"));
  await_window();
}

void RealWindow::restart_by(const std::string& key) {
  // The new one counts its inputs afresh, and the window system alone gives it a few.
  keys("shift shift shift shift");
  const std::uint64_t before = settled().input_count;
  EXPECT_THAT(on_display("xdotool key " + key), Exits(0));
  wait_until("a new window", [&](const Screen& it) { return it.input_count < before; });
  await_window();
}

void RealWindow::await_window() {
  wait_until("a first frame", [](const Screen& it) { return !it.labels.empty(); });
  ASSERT_THAT(
      on_display(
          "xdotool search --sync --onlyvisible --name Fabscope windowmove 0 0 windowfocus --sync"),
      Exits(0));
}

void RealWindow::quit() {
  static_cast<void>(on_display("xdotool key ctrl+q"));
  ASSERT_TRUE(comes_true([&] { return window_->poll().has_value(); }));
  EXPECT_EQ(window_->wait(), 0) << read("window.log");
  window_.reset();
}

void RealWindow::stop_by_signal() {
  window_->send(SIGTERM);
  EXPECT_EQ(window_->wait(), 0) << read("window.log");
  window_.reset();
}

RealWindow::Screen RealWindow::look() const {
  Screen screen;
  std::istringstream text(read_whole(path("screen")));
  std::string state;
  std::getline(text >> state >> screen.input_count, screen.title);
  screen.is_settled = state == "settled";
  for (Label label; std::getline(
           (text >> label.layer >> label.left >> label.top >> label.right >> label.bottom).ignore(),
           label.text);)
    screen.labels.push_back(label);
  return screen;
}

RealWindow::Screen RealWindow::wait_until(const std::string& what,
                                          const std::function<bool(const Screen&)>& holds) {
  Screen screen;
  comes_true([&] { return holds(screen = look()) || window_->poll(); });
  if (holds(screen)) return screen;
  throw std::runtime_error(fmt::format("waited in vain for {}\n{}\n{}", what,
                                       read_whole(path("window.log")), read_whole(path("screen"))));
}

RealWindow::Screen RealWindow::settled() {
  return wait_until("the window to settle", [](const Screen& it) { return it.is_settled; });
}

RealWindow::Label RealWindow::see(const std::string& text) {
  return *wait_until("'" + text + "'", [&](const Screen& it) {
            return it.is_settled && it.find(text) != nullptr;
          }).find(text);
}

void RealWindow::see_no(const std::string& text) {
  wait_until("'" + text + "' to go",
             [&](const Screen& it) { return it.is_settled && it.find(text) == nullptr; });
}

void RealWindow::see_event(std::uint64_t seq) {
  const std::string part = fmt::format("- event {} -", seq);
  wait_until(part, [&](const Screen& it) { return it.is_settled && it.title.contains(part); });
}

void RealWindow::xdotool(const std::string& words) {
  const std::uint64_t before = settled().input_count;
  EXPECT_THAT(on_display("xdotool " + words), Exits(0));
  wait_until("the input " + words, [&](const Screen& it) { return it.input_count > before; });
}

void RealWindow::click(const std::string& text, int button) {
  const Label label = see(text);
  // Then out of the way, so that no tooltip covers what is looked for next.
  xdotool(fmt::format("mousemove {} {} click {} mousemove 1279 719", (label.left + label.right) / 2,
                      (label.top + label.bottom) / 2, button));
}

void RealWindow::drag(const std::string& text, int across, int down) {
  const Label label = see(text);
  const int x = (label.left + label.right) / 2;
  const int y = (label.top + label.bottom) / 2;
  xdotool(fmt::format("mousemove {} {} mousedown 1 mousemove {} {} mouseup 1", x, y, x + across,
                      y + down));
}

void RealWindow::start_campaign() {
  click("60");
  keys("ctrl+a");
  type("3000");
  click("Start");
}

void RealWindow::expect_tidy(const std::string& what) {
  const std::vector<Label> labels = look().labels;
  EXPECT_GT(labels.size(), 20) << what;
  for (std::size_t index = 0; index < labels.size(); ++index)
    for (const Label& other : std::span(labels).subspan(index + 1)) {
      // A line of text has a little air above and below its letters.
      const Label& one = labels[index];
      EXPECT_FALSE(one.layer == other.layer &&
                   std::min(one.right, other.right) > std::max(one.left, other.left) + 1 &&
                   std::min(one.bottom, other.bottom) >
                       std::max(one.top, other.top) + (one.bottom - one.top) / 4)
          << what << ": '" << one.text << "' overlaps '" << other.text << "'";
    }
}

}  // namespace fabscope::test
