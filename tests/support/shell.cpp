#include "tests/support/shell.h"

#include "core/base/text.h"
#include "replay/io/child.h"
#include "replay/store/sqlite.h"

namespace fabscope::test {

std::vector<nlohmann::json> Ran::json() const {
  std::vector<nlohmann::json> lines;
  for (const std::string_view line : split(out, '\n')) lines.push_back(nlohmann::json::parse(line));
  return lines;
}

std::ostream& operator<<(std::ostream& stream, const Ran& ran) {
  return stream << "exit " << ran.status << "\nstdout: " << ran.out << "\nstderr: " << ran.err;
}

Ran Shell::sh(const std::string& line) const {
  const TemporaryFolder outputs;
  const std::string script = fmt::format(
      "cd '{}'; PATH='{}':$PATH; exec >'{}/out' </dev/null; {}", folder_.path().string(),
      std::filesystem::path(FABSCOPE_BINARY).parent_path().string(), outputs.path().string(), line);
  const int status = Child({"/bin/bash", "-c", script}, outputs.path() / "err").wait();
  const auto contents = [&](const char* name) {
    return std::string(as_text(read_head(outputs.path() / name, SIZE_MAX)));
  };
  return {status, contents("out"), contents("err")};
}

void Shell::must(const std::string& line) const { ASSERT_THAT(sh(line), Exits(0)) << line; }

bool Shell::lacks(std::string_view programs) const {
  require(programs);
  return IsSkipped() || HasFatalFailure();
}

void Shell::require(std::string_view programs) const {
  const std::string missing =
      sh(fmt::format("for name in {}; do hash $name || echo -n \" $name\"; done", programs)).out;
  if (missing.empty()) return;
  if (FABSCOPE_TESTS_MAY_SKIP) GTEST_SKIP() << "not installed:" << missing;
  FAIL() << "not installed:" << missing;
}

void Shell::write(const std::string& name, std::string_view contents) const {
  OutputFile(path(name), Overwrite::allow).commit(contents);
}

std::string Shell::read(const std::string& name) const {
  return std::string(as_text(read_head(path(name), SIZE_MAX)));
}

void Shell::alter(const std::string& name, const std::string& sql) const {
  Database(path(name), Database::Access::write).execute(sql);
}

void Shell::remove_table_checksums(const std::string& name) const {
  alter(name,
        "DELETE FROM meta WHERE key LIKE 'checksum.%' OR key IN ('failures', 'examined', "
        "'unexamined')");
}

}  // namespace fabscope::test
