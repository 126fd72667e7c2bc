// Editing a scenario in the window, and running it again.

#include "app/gui/model/completion.h"
#include "app/gui/model/live/scenario_draft.h"
#include "tests/window/documents.h"
#include "tests/window/real_window.h"

namespace fabscope::test {
namespace {

constexpr std::string_view short_scenario =
    "node host\nfpga card on host\nthread app on host\n  conn = mlx5.create card\n"
    "  mlx5.send conn bytes=10\n  wait idle\n  mlx5.destroy conn\n";

using Drafts = Documents;

TEST_F(Drafts, EachPartOfTheLanguageIsCompleted) {
  write("a.fab", short_scenario);
  const auto document = open("a.fab");
  gui::ScenarioDraft draft(*document);
  ASSERT_FALSE(draft.mistake());
  const auto completed = [&](const std::string& line) {
    const gui::Completions found =
        gui::complete_scenario(line, registry(), draft.handles(), document->state());
    return found.words.empty() ? "" : line.substr(0, found.begin) + found.words[0];
  };
  for (const auto& [start, whole] : std::map<std::string, std::string>{
           {"thr", "thread"},
           {"fpg", "fpga"},
           {"fpga ", ""},
           {"fpga other ag", "fpga other age="},
           {"thread two on ho", "thread two on host"},
           {"  mlx5.sen", "  mlx5.send"},
           {"  more = mlx5.cre", "  more = mlx5.create"},
           {"    mlx5.send co", "    mlx5.send conn"},
           {"  mlx5.send conn byt", "  mlx5.send conn bytes="},
           {"  wait id", "  wait idle"},
           {"fault dro", "fault drop"},
           {"fault drop where bth.ps", "fault drop where bth.psn"},
           {"expect no finding roce.go-b", "expect no finding roce.go-back-n"},
           {"# thr", ""}})
    EXPECT_EQ(completed(start), whole);
}

TEST_F(Drafts, RunAsTheCommandLineWouldAndWriteOnlyWhenSaved) {
  write("a.fab", short_scenario);
  const auto document = open("a.fab", {.seed = 7});
  gui::ScenarioDraft draft(*document);
  draft.set_text(draft.text() + "  mlx5.snd conn\n");
  const gui::ScenarioMistake mistake = draft.mistake().value_or(gui::ScenarioMistake());
  EXPECT_EQ(std::pair(mistake.line, mistake.column), std::pair(8UZ, 3UZ));
  EXPECT_THAT(mistake.message, HasSubstr("did you mean 'mlx5.send'?"));
  EXPECT_THROW(draft.start_run(), InputError);
  EXPECT_FALSE(draft.has_run());

  const std::string lossy = std::string(short_scenario) + "fault drop once\n";
  draft.set_text(lossy);
  draft.start_run();
  save_and_replay(*document);
  EXPECT_EQ(read("a.fab"), short_scenario);
  draft.save(draft.file(), Overwrite::allow);
  EXPECT_EQ(read("a.fab"), lossy);
  must("fabscope run a.fab --seed 7 -o line.fabcap && fabscope diff a.fabcap line.fabcap");
  EXPECT_NO_THROW(explore(*document, 2));

  EXPECT_FALSE(draft.has_file_changed());
  write("a.fab", short_scenario);
  EXPECT_TRUE(draft.has_file_changed());
}

TEST_F(Drafts, OfACaptureAreNotSavedUnderTheNameThatItGives) {
  write("a.fab", short_scenario);
  must("fabscope run \"$PWD/a.fab\" -o a.fabcap");
  const auto document = open("a.fabcap");
  gui::ScenarioDraft draft(*document);
  EXPECT_EQ(draft.file(), "");
  EXPECT_THROW(draft.save(path("a.fabcap"), Overwrite::allow), InputError);
}

using EditorJourneys = RealWindow;

TEST_F(EditorJourneys, EditCompleteRunAndSave) {
  write("a.fab", short_scenario);
  open("a.fab");
  keys("t");
  click("mlx5.send conn bytes=10");
  keys("End Return");
  type("mlx5.sen");
  see("Line 6: ");
  keys("Tab");
  type(" co");
  keys("Down Return");
  type(" byt");
  click("bytes=");
  type("77");
  see("  mlx5.send conn bytes=77");
  see_no("Line 6: ");
  see("not run yet");
  expect_tidy("the editor");

  keys("ctrl+Return");
  see("passed: ");
  see_no("not run yet");
  type(" -> -EINVAL");
  keys("ctrl+Return");
  see("FAILED: ");
  see("Line 6: ");

  // Neither Escape nor any way out loses the edit unasked.
  keys("Escape");
  for (const char* key : {"F5", "ctrl+w", "ctrl+q"}) {
    keys(key);
    see("The scenario is not saved");
    keys("Escape");
  }
  see("  mlx5.send conn bytes=77 -> -EINVAL");
  keys("ctrl+s Return");
  see("Saved as");
  EXPECT_EQ(read("a.fab"), short_scenario);
  EXPECT_EQ(sh("fabscope events a.fabcap --json --filter 'bytes == 77'").json().size(), 1);

  write("a.fab", "# Another editor's\n");
  keys("ctrl+shift+s");
  click("Replace it");
  see("Saved the scenario");
  EXPECT_THAT(read("a.fab"), HasSubstr("bytes=10\n  mlx5.send conn bytes=77 -> -EINVAL\n  wait"));
  quit();
}

TEST_F(EditorJourneys, ASearchTakesTheEditsAndASignalDoesNotLoseThem) {
  open("mlx5-echo --view scenario");
  click("node host");
  keys("ctrl+End");
  type("expect never kind == message");
  keys("ctrl+e");
  see("Schedule 1 fails");
  stop_by_signal();
  EXPECT_THAT(read("window.log"), HasSubstr("is kept in"));
  EXPECT_EQ(read("state/fabscope/unsaved/mlx5-echo.fab"),
            find_scenario("mlx5-echo").text + "expect never kind == message");
}

}  // namespace
}  // namespace fabscope::test
