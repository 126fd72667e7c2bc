#pragma once

#include "app/cli/report/json.h"
#include "app/cli/report/junit.h"
#include "fuzz/explore/exploration.h"
#include "replay/run/record.h"

namespace fabscope::cli {

/// What `run` has to say of one scenario.
struct RunReport {
  std::string name;
  Schedule schedule;
  Outcome outcome;  ///< Of the run with that schedule, but with the verdict of any search.
  std::string digest;
  std::optional<Exploration> search;
  Counts counts;  ///< Of the search, if there was one.

  void print_as_text() const;
  void print_as_json() const;
  [[nodiscard]] TestCase as_test_case() const;
};

/// The first findings, the other failures, what was examined, and the verdict.
void print_outcome(const Outcome& outcome, const std::string& scenario_name);
/// Its size, digest, findings and verdict.
void add_outcome(JsonObject& object, const Outcome& outcome, std::string_view digest,
                 std::string_view scenario_name);
/// "406 events in 2ms of virtual time, digest …"
[[nodiscard]] std::string extent_of(const Outcome& outcome, std::string_view digest);

void add_counts(JsonObject& object, const Counts& counts);

}  // namespace fabscope::cli
