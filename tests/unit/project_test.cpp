// The shape of the repository, and the manual against the program.

#include "core/base/text.h"
#include "replay/io/files.h"
#include "tests/support/trace.h"

namespace fabscope::test {
namespace {

std::filesystem::path in_project(std::string_view name) {
  return std::filesystem::path(FABSCOPE_SOURCE_DIR) / name;
}

struct Include {
  std::string file;
  std::string header;
};

/// Of the project's own headers, by the sources of the product.
std::vector<Include> all_includes() {
  constexpr std::string_view lead = "#include \"";
  std::vector<Include> includes;
  for (const std::string_view layer : {"app", "fuzz", "replay", "core"})
    for (const auto& entry : std::filesystem::recursive_directory_iterator(in_project(layer))) {
      if (entry.path().extension() != ".h" && entry.path().extension() != ".cpp") continue;
      const std::string text = read_text(entry.path());
      for (const std::string_view line : split(text, '\n'))
        if (line.starts_with(lead))
          includes.push_back({entry.path().lexically_relative(in_project("")),
                              std::string(line.substr(lead.size()))});
    }
  return includes;
}

/// Files below `folder` may include nothing below any of `others`.
void expect_apart(const std::string& folder, std::span<const std::string> others) {
  static const std::vector<Include> includes = all_includes();
  for (const auto& [file, header] : includes)
    for (const std::string& other : others)
      EXPECT_FALSE(file.starts_with(folder) && header.starts_with(other)) << file << ": " << header;
}

/// Each may include only those before it.
void expect_in_order(const std::vector<std::string>& folders) {
  for (std::size_t index = 0; index < folders.size(); ++index) {
    EXPECT_TRUE(std::filesystem::is_directory(in_project(folders[index]))) << folders[index];
    expect_apart(folders[index], std::span(folders).subspan(index + 1));
  }
}

TEST(Project, IncludesPointOnlyDown) {
  expect_in_order({"core/base/",
                   "core/trace/",
                   "core/logs/",
                   "core/sim/",
                   "core/rules/",
                   "core/scenario/",
                   "core/hosting/",
                   "core/jobs/",
                   "core/transports/",
                   "replay/io/",
                   "replay/store/",
                   "replay/run/",
                   "replay/minimize/",
                   "replay/import/",
                   "replay/survey/",
                   "replay/export/",
                   "replay/compare/",
                   "replay/collect/",
                   "fuzz/",
                   "app/",
                   "tests/"});
  expect_in_order({"core/hosting/", "core/run/", "core/transports/"});
  expect_in_order(
      {"core/jobs/records/", "core/jobs/forms/", "core/jobs/hosts/", "core/jobs/diagnosis/"});
  expect_in_order({"fuzz/explore/", "fuzz/search/", "fuzz/targets/", "fuzz/worker/"});
  expect_in_order({"fuzz/search/inputs/", "fuzz/search/scenarios/", "fuzz/search/mutation/"});
  expect_in_order({"app/gui/kit/", "app/gui/views/", "app/gui/panes/"});
  expect_apart("app/gui/model/",
               {{"app/gui/kit/", "app/gui/views/", "app/gui/panes/", "app/gui/screens/"}});
  expect_apart("app/cli/report/", {{"app/cli/commands/"}});
}

// The readers and the writer of packet files, and the hosts of users' code, are about particular
// ones by their nature.
TEST(Project, GenericCodeIncludesNoTransport) {
  std::vector<std::string> folders;
  for (const Transport& transport : registry().transports().subspan(1))
    folders.push_back(fmt::format("core/transports/{}/", transport.name));
  for (const char* generic :
       {"app/cli/", "app/gui/", "app/host/programs/", "fuzz/", "replay/run/", "replay/import/text/",
        "replay/import/json/", "replay/compare/", "replay/survey/"})
    expect_apart(generic, folders);
}

TEST(Project, TransportsKeepTheirPartsApartAndHaveTests) {
  for (const Transport& transport : registry().transports().subspan(1)) {
    const std::string own = fmt::format("core/transports/{}/", transport.name);
    for (const Transport& other : registry().transports().subspan(1))
      if (other.name != transport.name && other.name != transport.builds_on)
        expect_apart(own, {{fmt::format("core/transports/{}/", other.name)}});
    const auto forbid = [&](const char* part, std::initializer_list<const char*> others) {
      for (const std::string_view owner : {transport.name, transport.builds_on})
        for (const char* other : others)
          expect_apart(own + part, {{fmt::format("core/transports/{}/{}", owner, other)}});
    };
    forbid("wire/", {"model/", "rules/", "capture/", "logs/", "operations/", "hosted/"});
    forbid("model/", {"rules/", "capture/", "logs/", "operations/", "hosted/"});
    forbid("logs/", {"model/", "rules/", "operations/", "hosted/"});
    for (const char* judging : {"rules/", "capture/"})
      forbid(judging, {"model/", "operations/", "hosted/"});
    EXPECT_THAT(
        read_text(in_project(fmt::format("tests/transports/{}/rules_test.cpp", transport.name))),
        HasSubstr("rules_without_case"));
  }
}

TEST(Project, NoLayerHasSourcesAtItsRoot) {
  for (const auto& [file, header] : all_includes())
    EXPECT_GE(std::ranges::count(file, '/'), 2) << file;
}

TEST(Project, EachTransportsPageNamesItsOperationsAndRules) {
  for (const Transport& transport : registry().transports().subspan(1)) {
    const std::string page = read_text(in_project(fmt::format("docs/{}.md", transport.name)));
    const auto names = [&](std::string_view name) {
      return ::testing::Value(page, ::testing::ContainsRegex(fmt::format("{}[^a-z_-]", name)));
    };
    for (const Operation& operation : transport.operations)
      EXPECT_TRUE(names(operation.name)) << operation.name;
    for (const RuleSet& set : transport.rule_sets)
      for (const Rule* rule : set.rules) EXPECT_TRUE(names(rule->name)) << rule->name;
  }
}

TEST(Project, TheManualsScenarioPasses) {
  const std::string page = read_text(in_project("docs/scenarios.md"));
  const std::size_t start = page.find("<<'END'\n") + 8;
  for (const std::uint64_t seed : seeds)
    EXPECT_TRUE(
        simulate(page.substr(start, page.find("END\n", start) - start), seed)->verdict.passed())
        << seed;
}

}  // namespace
}  // namespace fabscope::test
