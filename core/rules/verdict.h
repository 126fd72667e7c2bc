#pragma once

// The answer to a command's question. Text, JSON, JUnit, the exit status, the capture and the
// window all show this one value.

#include "core/rules/judge.h"

namespace fabscope {

/// The values are the exit statuses.
enum class Answer : std::uint8_t {
  pass,          ///< The whole question was examined, and the answer is good.
  fail,          ///< A failure was found.
  inconclusive,  ///< A part could not be examined, and the rest has no failure.
};

inline constexpr std::array<std::string_view, 3> answer_names{"pass", "fail", "inconclusive"};

[[nodiscard]] constexpr std::string_view name_of(Answer answer) {
  return answer_names[raw(answer)];
}

/// A failure that is no finding, such as an expectation that did not hold or a command's status.
struct Unmet {
  std::size_t line = 0;  ///< In the scenario, or 0.
  std::string message;
  /// It asked only that an event be reached, which another run of an exploration may yet do.
  bool unreached = false;
};

struct Verdict {
  std::vector<Finding> unexpected;  ///< The findings that fail it.
  std::vector<Unmet> unmet;
  /// What was reached, such as "1200 packets, of which 3 are other traffic".
  std::vector<std::string> examined;
  /// What was not, and why. A failure could hide behind each.
  std::vector<std::string> unexamined;

  [[nodiscard]] bool failed() const { return !unexpected.empty() || !unmet.empty(); }
  [[nodiscard]] bool passed() const { return !failed() && unexamined.empty(); }
  [[nodiscard]] Answer answer() const {
    if (failed()) return Answer::fail;
    return passed() ? Answer::pass : Answer::inconclusive;
  }
};

}  // namespace fabscope
