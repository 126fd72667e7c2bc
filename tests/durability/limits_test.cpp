// Input past a limit of docs/limits.md, and text that would pass for something else.

#include "replay/run/record.h"
#include "replay/store/blob.h"
#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

class Limits : public Shell {
 protected:
  void SetUp() override {
#ifdef FABSCOPE_SANITIZE
    GTEST_SKIP() << "a sanitizer cannot run under a cap on memory";
#endif
  }

  /// The caps are far above what a refusal takes, and far below what the input asks for.
  void expect_refusal(const std::string& line, const std::string& message, int status = 2,
                      int mebibytes = 512) const {
    const Ran ran = sh(fmt::format("ulimit -v {} -t 60; {}", mebibytes * 1024, line));
    EXPECT_THAT(ran, Exits(status)) << line;
    EXPECT_THAT(ran.out + ran.err, HasSubstr(message)) << line;
  }

  void expect_scenario_refusal(const std::string& statements, const std::string& message,
                               int status = 2, int mebibytes = 512) const {
    write("a.fab", "node a\nfpga card on a\nlock l\nthread t on a\n" + statements);
    expect_refusal("fabscope run a.fab", message, status, mebibytes);
  }
};

TEST_F(Limits, OfNesting) {
  std::string repeats;
  for (std::size_t depth = 1; depth < 1000; ++depth)
    repeats += std::string(depth, ' ') + "repeat 2\n";
  expect_scenario_refusal(repeats, "too deep");
  expect_scenario_refusal("  wait until " + std::string(1'000'000, '('), "nested too deeply");
  // JSON is read without recursion, and what lies deep in it is passed over.
  write("a.json", R"({"kind":"state","object":"a","name":"up","deep":)" +
                      std::string(1'000'000, '[') + std::string(1'000'000, ']') + "}\n");
  EXPECT_THAT(sh("ulimit -v 524288; fabscope events a.json").out, HasSubstr("changed    a  up"));
}

TEST_F(Limits, OfSizes) {
  expect_refusal("yes '# comment' | fabscope run /dev/stdin", "larger than 16 MiB");
  expect_scenario_refusal("  b = alloc 2GiB\n", "1073741824");
  expect_scenario_refusal("  b = alloc 1GiB\n  write b\n", "not enough memory");
  expect_refusal("yes 00 | fabscope decode roce -", "1 MiB");
  // A packet that claims 4 GiB.
  write("a.pcap", as_text(from_hex("d4c3b2a1 02000400 00000000 00000000 ffff0000 01000000 "
                                   "00000000 00000000 f0ffffff f0ffffff")));
  expect_refusal("cat a.pcap /dev/zero | fabscope check -", "damaged");
}

TEST_F(Limits, OfCounts) {
  std::string names;
  for (int index = 0; index < 20'000; ++index) names += fmt::format("  b{} = alloc 1\n", index);
  expect_scenario_refusal(names, "too many names");
  expect_scenario_refusal("  c = mlx5.create card\n  mlx5.peer_send c count=4000000000\n",
                          "1048576");
  expect_scenario_refusal("  repeat 1000000000\n    unlock l\n", "more than 1000000 findings", 2,
                          1024);
  expect_scenario_refusal("  repeat 1000000000\n    b = alloc 1\n", "more than 2000000 objects", 2,
                          2048);
}

TEST_F(Limits, OfSteps) {
  expect_scenario_refusal("  repeat 1000000000\n    heal\n", "limit of steps", 1);
}

TEST_F(Limits, OfDecompressedBytes) {
  // Frames may follow each other, so a MiB is packed once and repeated.
  const std::string repeat = "yes part | head -n 100000 | xargs cat 2>/dev/null";
  for (const std::string packer : {"gzip", "zstd"}) {
    must(fmt::format("head -c 1M /dev/zero | tr '\\0' a | {} > part", packer));
    expect_refusal(repeat + " | fabscope check -", "expands more than 500 times");
  }
  must(
      "fabscope run roce-rnr -o b.fabcap; head -c 300M /dev/zero | zstd -1 --stream-size=314572800 "
      "> batch");
  expect_refusal("(zstd < b.fabcap; " + repeat + ") | fabscope info -",
                 "expands more than 500 times");
  const std::string batch = read("batch");
  alter("b.fabcap",
        fmt::format("UPDATE batches SET events = x'{}', payload = x'', checksum = {}",
                    to_hex(as_bytes(batch)), static_cast<std::int64_t>(checksum(as_bytes(batch)))));
  expect_refusal("fabscope info b.fabcap", "too large");
}

/// Each name and note in its capture is the same hostile text.
class HostileText : public Shell {
 protected:
  /// A formula, escapes in 7 and 8 bits, the ends of each kind of quotation, and broken UTF-8.
  static constexpr std::string_view text =
      "=1+1\x1b]0;x\x07\x1b[2J\xc2\x9b"
      "1m\r\n\"'); DROP TABLE events; --,</a>&]]>\\\xff";

  void SetUp() override {
    const std::string name(text);
    CaptureWriter writer(path("a.fabcap"), Overwrite::refuse,
                         {.fabscope_version = name, .sources = {{Seq{1}, name}}});
    Checker checker(registry().rule_sets(), writer);
    Tracer tracer(checker);
    const Subject node = tracer.create(Subject().in(text), ObjectType::node, text);
    tracer.context.actor = tracer.context.thread = tracer.create(node, ObjectType::thread, text).id;
    const std::array shape{FieldSpec{text, Format::word, text}};
    tracer.emit(node, {.action = Action::changed, .name = text, .shape = shape, .layout = text});
    tracer.emit(tracer.create(node, ObjectType::lock, text),
                {.action = Action::unlocked, .name = text});
    checker.finish();
    writer.finish({.unmet = {{.message = name}}, .examined = {name}});
    write("a.fab", "node " + name);
    write("dmesg", "mlx5_core " + name);
  }
};

TEST_F(HostileText, CannotDriveATerminal) {
  must("fabscope run roce-rnr -o b.fabcap; cp a.fabcap $'\\e[2J.fabcap'");
  for (const std::string command :
       {"info a.fabcap", "check a.fabcap", "events a.fabcap", "state a.fabcap", "replay .",
        "diff a.fabcap b.fabcap", "sql a.fabcap 'SELECT * FROM events, fields, findings'",
        "export a.fabcap -o - --format csv | tr -d '\\r'", "export a.fabcap -o - --format perfetto",
        "minimize a.fabcap -o c", "run a.fab", "check dmesg", "events a.fabcap --filter nothing"}) {
    const Ran ran = sh("fabscope " + command);
    EXPECT_LE(ran.status, 2) << command;
    const std::string all = ran.out + ran.err;
    EXPECT_THAT(all, Not(IsEmpty())) << command;
    EXPECT_EQ(all.find_first_of("\x07\x1b\r\x9b\xff"), std::string::npos) << command << ": " << all;
  }
}

TEST_F(HostileText, StaysTextInSqlJsonXmlAndCsv) {
  // Only the byte that is no UTF-8 changes.
  const std::string readable = std::string(text.substr(0, text.size() - 1)) + "\xef\xbf\xbd";
  const auto rows = sh("fabscope sql a.fabcap 'SELECT name FROM events' --json").json();
  EXPECT_EQ(rows.size(), 5);
  EXPECT_THAT(rows, Each(nlohmann::json{{"name", readable}}));
  EXPECT_EQ(sh("fabscope events a.fabcap --json").json().at(2)["name"], readable);

  write("check.py", R"(
import csv, json, xml.dom.minidom
failure, = xml.dom.minidom.parse("a.xml").getElementsByTagName("failure")
assert len(failure.childNodes) == 1 and "</a>&]]>" in failure.firstChild.data
rows = list(csv.reader(open("a.csv", newline="")))
assert len(rows) == 6 and len({len(row) for row in rows}) == 1
assert rows[3][rows[0].index("name")].startswith("'=1+1")
assert not any(cell.startswith("=") for row in rows for cell in row)
assert "DROP TABLE" in str(json.load(open("a.json")))
)");
  EXPECT_THAT(sh("fabscope replay a.fabcap --junit a.xml; fabscope export a.fabcap -o a.csv && "
                 "fabscope export a.fabcap -o a.json && " FABSCOPE_PYTHON " check.py"),
              Exits(0));
}

}  // namespace
}  // namespace fabscope::test
