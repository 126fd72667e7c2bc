#pragma once

#include "replay/io/child.h"
#include "tests/support/shell.h"

namespace fabscope::test {

/// The real program under an Xvfb of its own, driven with real keys and clicks. What it shows is
/// read from its `--transcript`. Every wait is for a condition, and throws if that never comes.
class RealWindow : public Shell {
 protected:
  struct Label {
    int layer = 0;
    int left = 0;
    int top = 0;
    int right = 0;
    int bottom = 0;
    std::string text;
  };
  struct Screen {
    bool is_settled = false;
    std::uint64_t input_count = 0;
    std::string title;
    std::vector<Label> labels;

    /// On the highest layer: one with just that text, or else the first that contains it.
    [[nodiscard]] const Label* find(std::string_view text) const;
  };

  void SetUp() override;
  void TearDown() override;

  /// `fabscope open` with these words. It closes the window before, if there is one.
  void open(const std::string& words);
  /// Asks it to quit as a user would, and expects a clean exit.
  void quit();
  void stop_by_signal();
  /// A line of bash with the display set.
  [[nodiscard]] Ran on_display(const std::string& line) const;

  Screen wait_until(const std::string& what, const std::function<bool(const Screen&)>& holds);
  Screen settled();
  Label see(const std::string& text);
  void see_no(const std::string& text);
  void see_event(std::uint64_t seq);
  void keys(const std::string& names) { xdotool("key " + names); }
  /// A key after which a new process has the window.
  void restart_by(const std::string& key);
  void type(const std::string& text) { xdotool("type -- '" + text + "'"); }
  void click(const std::string& text, int button = 1);
  void drag(const std::string& text, int across, int down);
  /// Presses Start on the campaign's screen, with more time than a test will take.
  void start_campaign();
  /// No label may overlap another of its layer.
  void expect_tidy(const std::string& what);

 private:
  [[nodiscard]] Screen look() const;
  [[nodiscard]] std::string environment() const;
  void await_window();
  void xdotool(const std::string& words);

  std::unique_ptr<Child> server_;
  std::string display_;
  std::unique_ptr<Child> window_;
};

}  // namespace fabscope::test
