#pragma once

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

  void print_as_text() const;
  void print_as_json() const;
  [[nodiscard]] JunitCase as_junit_case() const;
};

}  // namespace fabscope::cli
