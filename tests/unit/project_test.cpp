// The shape of the repository, and the manual against the program.

#include <fmt/core.h>

#include "core/base/text.h"
#include "replay/io/files.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

std::filesystem::path in_project(std::string_view name) {
  return std::filesystem::path(FABSCOPE_SOURCE_DIR) / name;
}

/// The project's own headers that the sources below the folder include.
std::vector<std::string> includes_below(std::string_view folder) {
  constexpr std::string_view lead = "#include \"";
  std::vector<std::string> includes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(in_project(folder))) {
    const std::string extension = entry.path().extension();
    const std::string text =
        extension == ".h" || extension == ".cpp" ? read_text(entry.path()) : "";
    for (const std::string_view line : split(text, '\n'))
      if (line.starts_with(lead)) includes.emplace_back(line.substr(lead.size()));
  }
  return includes;
}

TEST(Project, IncludesPointOnlyDown) {
  const std::map<std::string_view, std::vector<std::string>> forbidden{
      {"app", {"tests/"}},
      {"app/gui", {"core/transports/"}},
      {"fuzz", {"tests/", "app/"}},
      {"replay", {"tests/", "app/", "fuzz/"}},
      {"core", {"tests/", "app/", "fuzz/", "replay/"}},

      {"core/rules", {"core/transports/", "core/scenario/"}}};
  for (const auto& [folder, prefixes] : forbidden) {
    const std::vector<std::string> includes = includes_below(folder);
    EXPECT_THAT(includes, Not(IsEmpty())) << folder;
    for (const std::string& prefix : prefixes)
      EXPECT_THAT(includes, Each(Not(::testing::StartsWith(prefix)))) << folder;
  }
}

TEST(Project, TransportsIncludeNoOtherAndHaveTests) {
  for (const Transport& transport : registry().transports().subspan(1)) {
    const std::string folder = fmt::format("core/transports/{}/", transport.name);
    for (const std::string& include : includes_below(folder))
      EXPECT_TRUE(!include.starts_with("core/transports/") || include.starts_with(folder) ||
                  (transport.name == "mlx5" && include.starts_with("core/transports/roce/")))
          << folder << include;
    EXPECT_THAT(
        read_text(in_project(fmt::format("tests/transports/{}/rules_test.cpp", transport.name))),
        HasSubstr("rules_without_case"));
  }
}

TEST(Project, EachTransportsPageNamesItsOperationsAndRules) {
  for (const Transport& transport : registry().transports().subspan(1)) {
    const std::string page = read_text(in_project(fmt::format("docs/{}.md", transport.name)));
    for (const Operation& operation : transport.operations)
      EXPECT_TRUE(page.contains(operation.name)) << operation.name;
    for (const RuleSet& set : transport.rule_sets)
      for (const Rule* rule : set.rules) EXPECT_TRUE(page.contains(rule->name)) << rule->name;
  }
}

TEST(Project, TheManualsScenarioPasses) {
  const std::string page = read_text(in_project("docs/scenarios.md"));
  const std::size_t start = page.find("```\n") + 4;
  for (const std::uint64_t seed : seeds)
    EXPECT_TRUE(
        simulate(page.substr(start, page.find("```", start) - start), seed)->verdict.passed())
        << seed;
}

}  // namespace
}  // namespace fabscope::test
