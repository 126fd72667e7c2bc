#pragma once

#include "app/cli/json.h"
#include "app/cli/junit.h"
#include "fuzz/exploration.h"
#include "replay/record.h"

namespace fabscope::cli {

/// What `run` has to say of one scenario.
struct RunReport {
  std::string name;
  Schedule schedule;
  /// Of the run with that schedule. After a search, its `expect reached` are the whole search's.
  Outcome outcome;
  std::string digest;
  std::optional<Exploration> search;
  std::map<std::size_t, std::string> goals;  ///< The filter of each `expect reached`, by its line.
  PinCount pins;                             ///< Of the search, if there was one.

  void print_as_text() const;
  void print_as_json() const;
  [[nodiscard]] JunitCase as_junit_case() const;
};

/// The first findings, and each expectation that was not met.
void print_what_failed(const Outcome& outcome, const std::string& scenario_name);

/// Adds nothing unless a module ran.
void add_pins(JsonObject& object, const PinCount& pins);

}  // namespace fabscope::cli
