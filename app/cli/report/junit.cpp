#include "app/cli/report/junit.h"

#include <algorithm>

#include "core/base/text.h"
#include "replay/export/markup.h"

namespace fabscope::cli {
namespace {

/// Empty for a pass.
std::string_view element_for(const TestCase& test) {
  constexpr std::array<std::string_view, 3> elements{"", "failure", "error"};
  return test.is_skipped ? "skipped" : elements[raw(test.verdict.answer())];
}

std::string xml_lines(std::span<const std::string> lines, std::string_view lead = "") {
  std::string text;
  for (const std::string& line : lines)
    text += fmt::format("{}{}\n", lead, escaped_for_markup(line));
  return text;
}

}  // namespace

std::string junit_xml(std::string_view command, std::span<const TestCase> cases) {
  const auto count = [&](std::string_view it) {
    return std::ranges::count(cases, it, element_for);
  };
  std::string xml = fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
      "<testsuite name=\"fabscope {}\" tests=\"{}\" failures=\"{}\" errors=\"{}\" "
      "skipped=\"{}\">\n",
      command, cases.size(), count("failure"), count("error"), count("skipped"));
  for (const TestCase& test : cases) {
    const Verdict& verdict = test.verdict;
    xml += fmt::format(R"(  <testcase classname="{}" name="{}">)", command,
                       escaped_for_markup(test.name));
    if (const std::string_view element = element_for(test); !element.empty())
      xml += fmt::format(R"(<{0} message="{1}">{2}{3}</{0}>)", element,
                         escaped_for_markup(test.summary),
                         xml_lines(verdict.failures(test.source.empty() ? test.name : test.source)),
                         xml_lines(verdict.unexamined, "not examined: "));
    xml += fmt::format("<system-out>{}\n{}</system-out></testcase>\n",
                       escaped_for_markup(test.summary), xml_lines(verdict.examined));
  }
  return xml + "</testsuite>\n";
}

}  // namespace fabscope::cli
