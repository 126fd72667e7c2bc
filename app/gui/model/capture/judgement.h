#pragma once

#include "app/gui/model/background_job.h"
#include "replay/survey/examination.h"

namespace fabscope::gui {

/// A verdict, with the line that the command line ends with.
struct StatedVerdict {
  Verdict verdict;
  std::string summary;
  std::string scenario;  ///< The name under which its failures cite lines.
  std::optional<FirstCause> first_cause;
};

/// What `check` says about a capture.
struct Judgement {
  StatedVerdict stated;
  std::vector<Finding> findings;  ///< As many as are listed, in the order of `is_listed_before`.
  std::size_t unlisted_count = 0;
  Seq last = Seq::none;  ///< The last event that can be read.
  std::shared_ptr<const Survey> survey;
};

/// An error leaves the verdict inconclusive, and gives no survey.
[[nodiscard]] std::unique_ptr<BackgroundJob<Judgement>> start_judging(const Registry& registry,
                                                                      ExaminationRequest request);

}  // namespace fabscope::gui
