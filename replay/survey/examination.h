#pragma once

#include <atomic>

#include "replay/import/trace_file.h"
#include "replay/survey/survey.h"

namespace fabscope {

/// The finding with which a report begins.
struct FirstCause {
  Finding finding;
  Place place;
  std::vector<std::string> explanation;  ///< Paragraphs.
  bool is_expected = false;              ///< By the scenario.

  [[nodiscard]] std::string_view heading() const {
    return is_expected ? "First error, which the scenario expects" : "First cause";
  }
  /// Its rule, whom it blames and where it is.
  [[nodiscard]] std::string title() const;
};

/// What `check` says about a capture, and its survey.
struct Examination {
  TraceFile file;
  Verdict verdict;
  std::vector<Finding> findings;  ///< In the order of their events.
  std::optional<FirstCause> first_cause;
  std::shared_ptr<const Survey> survey;
};

struct ExaminationRequest {
  std::filesystem::path capture;
  std::string name;  ///< The file's, as the user knows it.
  /// It has just been recorded under today's rules, so its own findings stand.
  bool keeps_findings = false;
  /// If its import has done that already. Otherwise every event is read, which also brings any
  /// damage to light.
  std::shared_ptr<const Surveyed> surveyed;
};

/// Throws InputError, also once `stops` is set.
[[nodiscard]] Examination examine(const Registry& registry, const ExaminationRequest& request,
                                  const std::atomic<bool>& stops = false);

/// Reads every event by today's rules.
[[nodiscard]] std::shared_ptr<const Survey> survey_of(StoredTrace& trace, const Registry& registry);

}  // namespace fabscope
