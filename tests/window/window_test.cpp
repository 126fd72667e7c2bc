// The window's model on its own, then the real window under Xvfb.

#include <fmt/core.h>

#include <set>

#include "app/gui/document.h"
#include "core/trace/text.h"
#include "tests/support/shell.h"
#include "tests/support/traffic.h"

namespace fabscope::test {
namespace {

using Documents = Shell;

TEST_F(Documents, ACaptureOpensAtTheFindingThatFailedIt) {
  static_cast<void>(sh("fabscope run mlx5-lost-packet --defect mlx5.unmap-size -o a.fabcap"));
  const gui::Document document(registry(), {.file = path("a.fabcap")});
  const auto here = document.findings_in(document.cursor(), document.cursor());
  ASSERT_EQ(here.size(), 1);
  EXPECT_EQ(here[0].rule, "mapping.unmap-mismatch");
  EXPECT_TRUE(document.is_lit(here[0].objects[0]));
}

TEST_F(Documents, TheCursorMovesBothWaysAndTheStateFollows) {
  const auto trace = simulate("mlx5-echo");
  gui::Document document(registry(), {.file = "mlx5-echo"});
  EXPECT_TRUE(document.source.growing());
  for (const std::uint64_t seq : {500U, 499U, 900U, 1U, 700U}) {
    document.move_to(seq);
    EXPECT_EQ(document.event().name, trace->events[seq - 1].name);
    const State expected = trace->state_after(seq - 1);
    EXPECT_TRUE(
        std::ranges::equal(document.state().objects(), expected.objects(),
                           [](const Object* left, const Object* right) { return *left == *right; }))
        << seq;
  }
  document.step(-1000);
  EXPECT_EQ(document.cursor(), Seq{1});
}

TEST_F(Documents, AFilterNarrowsTheListAndTheSteps) {
  const std::vector<std::size_t> expected = simulate("mlx5-echo")->where("name == cqe");
  gui::Document document(registry(), {.file = "mlx5-echo", .filter = "name == cqe"});
  for (const std::size_t position : expected) {
    document.step(1);
    ASSERT_EQ(raw(document.cursor()), position + 1);
  }
  EXPECT_THROW(document.set_filter("name =="), SyntaxError);
  document.step(-1);
  EXPECT_EQ(raw(document.cursor()), expected.end()[-2] + 1);
  EXPECT_EQ(raw(document.row(0).seq), expected[0] + 1);
}

TEST_F(Documents, PlayingRunsAScenarioToItsEnd) {
  gui::Document document(registry(), {.file = "mlx5-lost-packet"});
  document.playing = true;
  for (int second = 0; second < 100 && document.work(std::chrono::seconds(1));) ++second;
  EXPECT_FALSE(document.playing);
  EXPECT_EQ(raw(document.cursor()), simulate("mlx5-lost-packet")->events.size());
  EXPECT_EQ(document.source.findings().size(), 2);
}

class RealWindow : public Shell {
 protected:
  void SetUp() override {
    if (sh("command -v xvfb-run && command -v xdotool").status != 0)
      GTEST_SKIP() << "Xvfb or xdotool is not installed";
  }

  /// Mesa keeps memory to the end, which is no leak of ours.
  [[nodiscard]] Ran on_display(const std::string& script) const {
    write("script", "set -e\n" + script);
    return sh(
        "ASAN_OPTIONS=detect_leaks=0 xvfb-run -n $(($$ % 20000 + 200)) -a -s '-screen 0 "
        "1440x900x24' bash script");
  }
};

TEST_F(RealWindow, DrawsEachViewOfEachKindOfFile) {
  write("a.pcap", Traffic().sends({1, 3}).answer(3).pcap());
  const Ran ran = on_display(R"(
    fabscope run mlx5-lost-packet -o a.fabcap
    for view in rings queues mappings callbacks; do
      fabscope open a.fabcap --at 330 --view $view --screenshot capture-$view.png
      fabscope open a.pcap --view $view --screenshot pcap-$view.png --width 640 --height 480
    done
    fabscope open mlx5-callback-deadlock --screenshot scenario.png
    fabscope --screenshot start.png)");
  ASSERT_THAT(ran, Exits(0));
  std::set<std::string> pictures;
  for (const auto& entry : std::filesystem::directory_iterator(path(""))) {
    if (entry.path().extension() != ".png") continue;
    EXPECT_TRUE(read(entry.path().filename()).starts_with("\x89PNG"));
    pictures.insert(read(entry.path().filename()));
  }
  EXPECT_EQ(pictures.size(), 10);
}

// The title names the current event and view, so it shows what each key and click did.
TEST_F(RealWindow, FollowsKeysAndClicks) {
  const auto trace = simulate("mlx5-lost-packet");
  const Ran ran = on_display(fmt::format(R"sh(
    fabscope open mlx5-lost-packet --at 100 &
    trap 'kill $!' EXIT
    window=$(timeout 120 xdotool search --sync --name 'event 100')
    title() {{
      for _ in $(seq 600); do xdotool getwindowname $window | grep -q -- "$1" && return; sleep 0.1; done
      echo "wanted '$1', got '$(xdotool getwindowname $window)'"; false
    }}
    click() {{ xdotool mousemove --window $window $1 $2 sleep 0.5 mousedown 1 sleep 0.5 mouseup 1; }}
    xdotool windowfocus --sync $window
    xdotool key Right Right Left; title 'event 101 '
    xdotool key 3; title mappings
    click 195 20; title 'event 102 '
    click 410 20; xdotool mousemove --window $window 700 300 key space; title 'event {0} '
    xdotool key Home n; title 'event {1} '
    click 80 626; title 'event {2} ')sh",
                                         trace->events.size(), raw(trace->findings[0].seq),
                                         raw(trace->findings[1].seq)));
  EXPECT_THAT(ran, Exits(0));
}

TEST_F(RealWindow, WithoutADisplayPointsToTheCommands) {
  const Ran ran = sh("env -u DISPLAY -u WAYLAND_DISPLAY fabscope open roce-rnr --screenshot a.png");
  EXPECT_THAT(ran, Exits(2));
  EXPECT_THAT(ran.err, HasSubstr("'events'"));
  EXPECT_FALSE(exists(path("a.png")));
  EXPECT_THAT(sh("fabscope open ./missing.fabcap").err, HasSubstr("missing.fabcap: No such file"));
}

}  // namespace
}  // namespace fabscope::test
