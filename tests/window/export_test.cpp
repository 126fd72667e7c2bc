// Taking the selection away. What is written is compared with what the command line writes.

#include "tests/window/documents.h"
#include "tests/window/real_window.h"

namespace fabscope::test {
namespace {

using Selections = Documents;

TEST_F(Selections, AreWhatTheFilterListsWithinTheRange) {
  must("fabscope run mlx5-echo -o a.fabcap");
  const auto sent =
      sh("fabscope events a.fabcap --json --filter 'action == sent && name == packet'").json();
  const TimeRange range{Time(sent.at(2)["time_ns"]), Time(sent.at(5)["time_ns"])};
  const auto document = open("a.fabcap");
  filter(*document, "action == sent && name == packet");
  document->range = range;
  for (const std::string ending : {".pcapng", ".json", ".csv"}) {
    export_selection(*document, path("window" + ending), Overwrite::refuse);
    document->work();
    must(
        fmt::format("fabscope export a.fabcap -o line{} --filter 'action == sent && name == "
                    "packet' --from {}ns --to {}ns",
                    ending, range.from.count(), range.to.count()));
    EXPECT_EQ(read("window" + ending), read("line" + ending)) << ending;
  }
  const auto count = std::ranges::count_if(sent, [&](const nlohmann::json& event) {
    return Time(event["time_ns"]) >= range.from && Time(event["time_ns"]) <= range.to;
  });
  EXPECT_LT(count, std::ssize(sent));
  EXPECT_THAT(document->remark, HasSubstr(fmt::format("Exported {} events", count)));
}

TEST_F(Selections, LeaveALiveRunWhereItIsAndNoFileIfTheyAreEmpty) {
  const auto document = open("mlx5-echo");
  document->move_to(Seq{50});
  export_selection(*document, path("a.csv"), Overwrite::refuse);
  document->work();
  EXPECT_TRUE(document->can_grow());
  EXPECT_EQ(std::ranges::count(read("a.csv"), '\n'), raw(document->source().last()) + 1);

  EXPECT_THROW(export_selection(*document, path("a.txt"), Overwrite::refuse), InputError);
  filter(*document, "seq == 0");
  export_selection(*document, path("none.csv"), Overwrite::refuse);
  EXPECT_THROW(document->work(), InputError);
  EXPECT_FALSE(exists(path("none.csv")));
}

using ExportJourneys = RealWindow;

TEST_F(ExportJourneys, TheSelectionAndThenThePicture) {
  must("fabscope run mlx5-echo -o a.fabcap");
  must("fabscope export a.fabcap -o line.pcapng --filter 'bth.psn == 2'");
  open("a.fabcap --filter 'bth.psn == 2'");
  keys("e");
  see("Events where bth.psn == 2");
  keys("Return");
  see("Exported ");
  EXPECT_EQ(read("a-selection.pcapng"), read("line.pcapng"));

  keys("e");
  see("a-selection-2.pcapng");
  click("picture");
  keys("Return");
  see("Exported the view");
  const std::string png = read("a-selection-2.png");
  const std::uint64_t width = read_big_endian(as_bytes(png).subspan(16, 4));
  EXPECT_THAT(png, ::testing::StartsWith("\x89PNG"));
  EXPECT_GT(width, 400);
  EXPECT_LT(width, 1280);
}

}  // namespace
}  // namespace fabscope::test
