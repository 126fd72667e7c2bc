#pragma once

#include "core/run/run.h"

namespace fabscope {

/// One way in which a run goes wrong.
struct Symptom {
  std::string cause;  ///< A rule's name, "expectation", "crash" or another word.
  /// What stays the same when one fault shows in another scenario: the rule, the role of the actor
  /// that it blames, the memory, wait or locks, and the lines of a user's driver. It starts with
  /// `cause`.
  std::string signature;
  std::string message;

  /// From a text that starts with a word for the cause and a colon.
  static Symptom from_text(std::string_view text);

  /// Whether it is that something does not happen, which is easily had by removing its cause.
  [[nodiscard]] bool is_a_lack() const {
    return cause == "expectation" || cause.starts_with("stall.");
  }
};

/// `state` is that of the finding's run, at any later time.
[[nodiscard]] Symptom symptom_of(const Finding& finding, const State& state);

/// Errors first, in the order in which they were found; one for each rule, actor and place in a
/// user's driver. An `expect reached` that does not hold is
/// none, since another run may yet meet it.
[[nodiscard]] std::vector<Symptom> symptoms_of(const Verdict& verdict, const State& state);

}  // namespace fabscope
