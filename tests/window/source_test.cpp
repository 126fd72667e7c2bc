// The source view: which files it reads, and what it shows of a driver and of a hosted program.

#include "app/gui/model/code/event_stacks.h"
#include "tests/window/documents.h"
#include "tests/window/real_window.h"

namespace fabscope::test {
namespace {

using Match = gui::FoundSource::Match;

class SourceFiles : public Shell {
 protected:
  void SetUp() override {
    must("mkdir -p tree/src other");
    write("tree/src/a.c", "int first(void);\n");
    stamp("tree/src/a.c");
  }

  void stamp(const std::string& name) {
    clues.stamps.push_back(SourceStamp::of(path(name), std::filesystem::file_time_type::max()));
  }
  [[nodiscard]] gui::FoundSource find(const std::string& file, const std::string& function = "") {
    folders.poll();
    return find_source(folders, clues, {function, file, 1});
  }
  void start_again() { folders = gui::SourceFolders(path("state"), {}); }

  gui::SourceClues clues{.likely_folder = canonical(path("")) / "tree"};
  gui::SourceFolders folders{path("state"), {}};
};

TEST_F(SourceFiles, AreReadOnlyOnceTheirFolderIsConfirmedAndThatIsRemembered) {
  must("mkdir tree/sr");
  folders.confirm(path("tree/sr"));
  EXPECT_FALSE(find("a.c").source);
  EXPECT_EQ(find("a.c").unconfirmed, canonical(path("tree/src")));
  EXPECT_THROW(folders.confirm(path("nowhere")), InputError);

  folders.confirm(path("tree"));
  start_again();
  ASSERT_TRUE(find("a.c").source);
  EXPECT_EQ(find("a.c").match, Match::same);
  folders.forget(canonical(path("tree")));
  EXPECT_FALSE(find("a.c").source);

  folders = gui::SourceFolders(path("state"), std::array{path("tree").string()});
  EXPECT_TRUE(find("a.c").source);
  start_again();
  EXPECT_FALSE(find("a.c").source);
}

TEST_F(SourceFiles, SayWhetherTheyHaveChanged) {
  folders.confirm(path("tree"));
  EXPECT_EQ(find("a.c").match, Match::same);
  write("tree/src/a.c", "\nint first(void);\n");
  EXPECT_EQ(find("a.c").match, Match::changed);

  const SourceStamp late = SourceStamp::of(
      path("tree/src/a.c"), last_write_time(path("tree/src/a.c")) - std::chrono::seconds(1));
  clues.stamps = stamps_in(text_of_stamps({&late, 1}) + "nonsense\n- relative.c\n");
  EXPECT_THAT(clues.stamps, ::testing::ElementsAre(late));
  EXPECT_EQ(find("a.c").match, Match::newer_than_build);

  write("tree/unstamped.c", "int second;\n");
  ASSERT_TRUE(find("unstamped.c").source);
  EXPECT_EQ(find("unstamped.c").match, Match::unknown);
}

TEST_F(SourceFiles, AreFoundInAMovedTreeButNotInAnotherProject) {
  write("other/a.c", "int first(int other);\n");
  folders.confirm(path("other"));
  start_again();
  must("mv tree moved");
  EXPECT_FALSE(find("a.c", "first").source);
  folders.confirm(path("moved"));
  start_again();
  EXPECT_EQ(find("a.c", "first").match, Match::same);
}

TEST_F(SourceFiles, OfOneNameAreToldApartByTheFunction) {
  write("other/a.c", "int second(void);\n");
  stamp("other/a.c");
  folders.confirm(path(""));
  for (const std::string function : {"first", "second"}) {
    ASSERT_TRUE(find("a.c", function).source);
    EXPECT_THAT(find("a.c", function).source->text, HasSubstr(function));
    EXPECT_EQ(find("a.c", function).match, Match::same);
  }
  EXPECT_EQ(find("a.c", "int").match, Match::one_of_several);
}

TEST_F(SourceFiles, AreNothingButRegularSourcesInsideTheFolder) {
  write("tree/notes.txt", "text");
  write("other/outside.c", "int outside;\n");
  write("tree/large.c", std::string(max_source_size + 1, '\n'));
  write("tree/binary.c", std::string_view("a\0b", 3));
  must(
      "cd tree; mkfifo pipe.c; mkdir folder.c; ln -s pipe.c to-pipe.c; ln -s notes.txt to-notes.c; "
      "ln -s ../other/outside.c to-outside.c; ln -s src/a.c to-source.c");
  folders.confirm(path("tree"));
  for (const auto& [name, why] :
       std::map<std::string, std::string>{{"notes.txt", "not the name of a source"},
                                          {"to-notes.c", "not the name of a source"},
                                          {"../other/outside.c", "not the name of a source"},
                                          {"to-outside.c", "in no confirmed folder"},
                                          {"pipe.c", "not a regular file"},
                                          {"to-pipe.c", "not a regular file"},
                                          {"folder.c", "not a regular file"},
                                          {"large.c", "larger than 4 MiB"},
                                          {"binary.c", "not text"},
                                          {"missing.c", "is not there"}}) {
    EXPECT_FALSE(find(name).source) << name;
    EXPECT_THAT(find(name).problem, HasSubstr(why)) << name;
  }
  EXPECT_TRUE(find("to-source.c").source);
  clues.stamps = stamps_in(fmt::format("- {}/../other/outside.c\n", clues.likely_folder.string()));
  EXPECT_FALSE(find("outside.c").source);
}

using HostedSource = Documents;

// The server posts its receive too late.
constexpr std::string_view late_receiver = R"(#include <rdma/rdma_verbs.h>
static void greet(struct rdma_cm_id *id, char *text, struct ibv_mr *mr) {
  rdma_post_send(id, NULL, text, 16, mr, 0);
}
int main(int argc, char **argv) {
  struct rdma_addrinfo hints = {.ai_flags = argc == 1 ? RAI_PASSIVE : 0, .ai_port_space = RDMA_PS_TCP};
  struct ibv_qp_init_attr wanted = {.cap = {1, 1, 1, 1}, .sq_sig_all = 1};
  struct rdma_conn_param no_retries = {.retry_count = 7};
  struct rdma_addrinfo *address;
  struct rdma_cm_id *id;
  struct ibv_wc done = {0};
  static char text[16];
  if (rdma_getaddrinfo("192.0.2.1", "7471", &hints, &address)) return 2;
  if (rdma_create_ep(&id, address, NULL, &wanted)) return 2;
  if (argc == 1 && (rdma_listen(id, 1) || rdma_get_request(id, &id))) return 2;
  struct ibv_mr *mr = rdma_reg_msgs(id, text, sizeof text);
  if (argc == 1) {
    rdma_accept(id, &no_retries);
    rdma_post_recv(id, NULL, text, sizeof text, mr);
    struct rdma_cm_event *end;
    if (rdma_get_cm_event(id->channel, &end) == 0) rdma_ack_cm_event(end);
  } else {
    rdma_connect(id, &no_retries);
    greet(id, text, mr);
    rdma_get_send_comp(id, &done);
  }
  rdma_disconnect(id);
  rdma_dereg_mr(mr);
  rdma_destroy_ep(id);
  return done.status != IBV_WC_SUCCESS;
}
)";

TEST_F(HostedSource, HasBothCallsOfARaceAndTheStackOfEachEvent) {
  must("mkdir src build");
  write("src/hello.c", late_receiver);
  must("cd build && cc -g ../src/hello.c -lrdmacm -libverbs -o ../hello");
  // A slow rdma_accept shows the mistake too. Which comes first depends on librdmacm's version.
  for (int seed = 1; seed < 1000; seed += 50) {
    const Ran ran = sh(fmt::format(
        "fabscope host --explore 50 --seed {} -o a.fabcap --force --node ./hello --node "
        "'./hello client'",
        seed));
    ASSERT_THAT(ran, Exits(1));
    if (ran.out.contains("and so the ibv_post_recv")) break;
  }
  const auto document = open("a.fabcap");
  document->work();
  ASSERT_TRUE(has_two_sides(*document));
  const std::vector<gui::ShownStack> sides = stacks_at(*document);
  EXPECT_EQ(sides[0].title, "ibv_post_send on node1");
  EXPECT_EQ(sides[0].frames[0].line, 3);
  EXPECT_EQ(sides[1].title, "ibv_post_recv on node0");
  EXPECT_EQ(sides[1].frames[0].line, 19);

  gui::SourceFolders folders({}, {});
  const auto look_up = [&] {
    return find_source(folders, clues_of(*document), sides[0].frames[0]);
  };
  EXPECT_EQ(look_up().unconfirmed, canonical(path("src")));
  folders.confirm(path("src"));
  EXPECT_EQ(look_up().match, Match::same);

  document->move_to(Seq{1});
  EXPECT_THAT(stacks_at(*document), ::testing::IsEmpty());
  const std::vector<SourceFrame> posting{{"greet", "hello.c", 3}, {"main", "hello.c", 24}};
  go_to_next(*document, "action == called && name == ibv_post_send");
  EXPECT_THAT(stacks_at(*document),
              ::testing::ElementsAre(gui::ShownStack{"reached by node1.hello", posting}));
}

class SourceJourneys : public RealWindow {
 protected:
  void SetUp() override {
    if (sh("command -v fabscope-worker").status != 0) GTEST_SKIP() << "the worker is not built";
    RealWindow::SetUp();
    must("mkdir src && cp '" FABSCOPE_SOURCE_DIR "/tests/driver/reported.c' src");
    must("fabscope driver build src/reported.c -D RACES -o it.so");
    write("it.fab",
          "node host\ngpu card on host\nmodule reported on card callbacks=optional\n"
          "ioctl make command=0x5201\nioctl first command=0x5203\n"
          "thread app on host\n  file = driver.open reported\n"
          "thread one on host\n  driver.ioctl file first\n"
          "thread two on host\n  driver.ioctl file make\n");
  }

  /// The number of the first line that holds the text.
  [[nodiscard]] std::ptrdiff_t line_with(std::string_view text) const {
    const std::string source = read("src/reported.c");
    return std::ranges::count(source.substr(0, source.find(text)), '\n') + 1;
  }
  /// That line is the marked one, and its text stands beside the mark.
  void see_line(const std::string& text) {
    const Label mark = see(fmt::format("at reported.c:{}", line_with(text)));
    EXPECT_TRUE(std::ranges::any_of(settled().labels, [&](const Label& it) {
      return it.text.contains(text) && it.left >= mark.right && it.top >= mark.top &&
             it.bottom <= mark.bottom;
    })) << text;
  }
};

TEST_F(SourceJourneys, SeeBothLinesOfADriversRace) {
  ASSERT_THAT(sh("fabscope run it.fab --module it.so --explore 200 -o race.fabcap"), Exits(1));
  must("rm it.so");
  open("race.fabcap");
  see("raced by ");
  see_no("table[2]");
  click("Read sources there");  // The only step.
  see_line("table[2] = 2;");
  see_line("if (command == _IO('R', 3)) return table[2];");
  see("as recorded");
  expect_tidy("a race");

  // The folder is remembered. A click on a frame shows the caller.
  const auto allocation =
      sh("fabscope events race.fabcap --json --filter 'action == allocated && thread == two'")
          .json()
          .at(0);
  open(fmt::format("race.fabcap --at {}", allocation["seq"].get<int>()));
  keys("c");
  see_line("item = kzalloc(");
  click("reported_ioctl");
  see_line("result = make();");
  write("src/reported.c", '\n' + read("src/reported.c"));
  see("changed since the recording");

  must("mv src moved");
  see("is not there");
  click("Another folder");
  type("moved");
  keys("Return");
  see("moved/reported.c");
}

TEST_F(SourceJourneys, SeeWhatACampaignHasReached) {
  ASSERT_THAT(
      sh("fabscope fuzz it.fab --module it.so --dir out --time 600 --stop-at-first --seed 1"),
      Exits(1));
  const nlohmann::json report =
      sh("fabscope fuzz report out --module it.so --json | grep -F lines_reached")
          .json()
          .at(0)["coverage"];
  const std::string tally = fmt::format(
      "{} of {} lines reached", report["lines_reached"].get<int>(), report["lines"].get<int>());
  open("out --module it.so --sources src");
  click("Lines reached");
  see(tally);
  click("read_second");
  see_line("static int read_second");
  see(fmt::format("Line {}: never reached", line_with("static int read_second")));
  expect_tidy("coverage");

  open("out/findings/*.fabcap --module it.so --sources src");
  see(fmt::format("Line {}: reached", line_with("table[2] = 2;")));
}

}  // namespace
}  // namespace fabscope::test
