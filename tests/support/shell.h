#pragma once

// The real program, run as a user runs it, in a scratch folder.

#include <nlohmann/json.hpp>

#include "replay/io/files.h"
#include "tests/support/trace.h"

namespace fabscope::test {

struct Ran {
  int status = 0;
  std::string out;
  std::string err;

  /// Standard output as JSON Lines.
  [[nodiscard]] std::vector<nlohmann::json> json() const;
};

std::ostream& operator<<(std::ostream& stream, const Ran& ran);

/// Matches a run with that exit status, and shows its output if not.
MATCHER_P(Exits, status, "") { return arg.status == status; }

class Shell : public ::testing::Test {
 protected:
  /// Runs a line of bash, in which `fabscope` is the program under test.
  [[nodiscard]] Ran sh(const std::string& line) const;
  /// The same, for a step that has to succeed.
  void must(const std::string& line) const;
  /// Whether one of these programs is missing. The test has then failed, or with
  /// FABSCOPE_TESTS_MAY_SKIP is skipped, and the caller returns.
  [[nodiscard]] bool lacks(std::string_view programs) const;
  /// The same, for `SetUp`, after which such a test does not run.
  void require(std::string_view programs) const;

  [[nodiscard]] std::filesystem::path path(const std::string& name) const {
    return folder_.path() / name;
  }
  void write(const std::string& name, std::string_view contents) const;
  [[nodiscard]] std::string read(const std::string& name) const;
  /// Runs SQL on a capture, as someone tampering with it would.
  void alter(const std::string& name, const std::string& sql) const;
  /// Leaves a capture as the first release would have written it.
  void remove_table_checksums(const std::string& name) const;

 private:
  TemporaryFolder folder_;
};

}  // namespace fabscope::test
