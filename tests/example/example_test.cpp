// The example of docs/transports.md, as a further transport beside the built-in ones.

#include "core/base/text.h"
#include "core/transports/builtin.h"
#include "fuzz/targets/target_list.h"
#include "replay/io/files.h"
#include "tests/example/abacus/transport.h"
#include "tests/support/fuzzing.h"

namespace fabscope::test {

// The shared cases for rules know only the built-in transports.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(Rules);

namespace {

std::string project_file(std::string_view name) {
  return read_text(std::filesystem::path(FABSCOPE_SOURCE_DIR) / name);
}

const Registry& with_abacus() {
  static const Registry instance([] {
    std::vector<Transport> transports = builtin_transports();
    transports.push_back(abacus::transport());
    return transports;
  }());
  return instance;
}

TracePtr run_sums(std::uint64_t seed, std::vector<std::string> defects = {}) {
  auto trace = std::make_unique<Trace>();
  SeededChoices choices(seed);
  Run run(
      parse_scenario(project_file("tests/example/abacus-sums.fab"), "abacus-sums", with_abacus()),
      with_abacus(), choices, *trace, std::move(defects));
  run.run_to_end();
  trace->verdict = run.verdict();
  return trace;
}

std::vector<std::string> fuzz_failures(const std::string& name,
                                       std::vector<std::string> defects = {}) {
  const auto target = make_target(with_abacus(), name, std::move(defects));
  std::mt19937_64 random(seeds[0]);
  std::vector<std::string> failures;
  for (int round = 0; round < 200; ++round)
    if (const auto failure = failure_of(*target, input_for(*target, random)))
      failures.push_back(failure->cause + ": " + failure->message);
  return failures;
}

/// The lines that are not empty; with a `language`, only those of the page's blocks in it.
std::vector<std::string> code_lines(const std::string& text, const std::string& language = "") {
  std::vector<std::string> lines;
  bool wanted = language.empty();
  for (const std::string_view line : split(text, '\n')) {
    if (line.starts_with("```"))
      wanted = line.substr(3) == language;
    else if (wanted && !line.empty())
      lines.emplace_back(line);
  }
  return lines;
}

TEST(Example, ThePageShowsExactlyTheCodeThatIsBuilt) {
  const std::string page = project_file("docs/transports.md");
  EXPECT_EQ(code_lines(page, "cpp"),
            code_lines(project_file("tests/example/abacus/transport.h") +
                       project_file("tests/example/abacus/transport.cpp")));
  EXPECT_EQ(code_lines(page, "cmake"), code_lines(project_file("tests/example/CMakeLists.txt")));
  EXPECT_EQ(code_lines(page, "fab"), code_lines(project_file("tests/example/abacus-sums.fab")));
}

TEST(Example, ItsScenarioPasses) {
  for (const std::uint64_t seed : seeds) EXPECT_TRUE(run_sums(seed)->verdict.passed()) << seed;
}

TEST(Example, ItsRuleCatchesItsDefectAndBlamesTheCard) {
  const TracePtr trace = run_sums(1, {"abacus.lost-carry"});
  ASSERT_THAT(trace->rules(), ElementsAre("abacus.wrong-sum"));
  EXPECT_EQ(trace->findings[0].blame, "calc.card");
  EXPECT_EQ(trace->findings[0].message, "200 + 100 gives 44");
}

TEST(Example, ItsLayoutDecodes) {
  Fields fields;
  EXPECT_EQ(
      find_layout(with_abacus().layouts(), "abacus-message")->decode(from_hex("c864012c"), fields),
      "");
  ASSERT_EQ(fields.size(), 3);
  EXPECT_THAT((std::array{fields[0].number, fields[1].number, fields[2].number}),
              ElementsAre(200, 100, 300));
}

TEST(Example, FuzzingFindsTheDefectAndNothingElse) {
  EXPECT_THAT(fuzz_failures("abacus"), IsEmpty());
  EXPECT_THAT(fuzz_failures("abacus-message-decoder"), IsEmpty());
  EXPECT_THAT(fuzz_failures("abacus", {"abacus.lost-carry"}),
              ::testing::AllOf(Not(IsEmpty()), Each(::testing::StartsWith("abacus.wrong-sum"))));
}

}  // namespace
}  // namespace fabscope::test
