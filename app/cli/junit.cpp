#include "app/cli/junit.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/trace/text.h"

namespace fabscope::cli {
namespace {

std::string escaped_for_xml(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text))
    escaped += std::string_view("<>&\"").contains(letter) ? fmt::format("&#{};", int{letter})
                                                          : std::string(1, letter);
  return escaped;
}

}  // namespace

std::string junit_xml(std::string_view command, std::span<const JunitCase> cases) {
  using Result = JunitCase::Result;
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"fabscope {}\" tests=\"{}\" failures=\"{}\" errors=\"{}\">\n",
      command, cases.size(), std::ranges::count(cases, Result::failure, &JunitCase::result),
      std::ranges::count(cases, Result::error, &JunitCase::result));
  for (const JunitCase& test : cases) {
    xml += fmt::format(R"(  <testcase classname="{}" name="{}">)", command,
                       escaped_for_xml(test.name));
    std::string details;
    for (const std::string& line : test.details) details += escaped_for_xml(line) + '\n';
    if (test.result != Result::passed)
      xml += fmt::format(R"(<{0} message="{1}">{2}</{0}>)",
                         test.result == Result::failure ? "failure" : "error",
                         escaped_for_xml(test.summary), details);
    xml += "</testcase>\n";
  }
  return xml + "</testsuite>\n";
}

}  // namespace fabscope::cli
