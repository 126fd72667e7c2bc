#pragma once

#include <filesystem>

#include "app/gui/model/background_job.h"
#include "core/rules/verdict.h"
#include "core/scenario/registry.h"

namespace fabscope::gui {

/// A verdict, with the line that the command line ends with.
struct StatedVerdict {
  Verdict verdict;
  std::string summary;
  std::string scenario;  ///< The name under which its failures cite lines.
};

/// What `check` says about a capture.
struct Judgement {
  StatedVerdict stated;
  std::vector<Finding> findings;  ///< As many as are listed, in the order of `is_listed_before`.
  std::size_t unlisted_count = 0;
  Seq last = Seq::none;  ///< The last event that can be read.
};

enum class FindingsFrom : bool {
  capture,  ///< It has just been recorded, under today's rules.
  rules,    ///< Every event is read and judged again, which also brings any damage to light.
};

/// `name` is the file's as the user knows it. An error leaves the verdict inconclusive.
[[nodiscard]] std::unique_ptr<BackgroundJob<Judgement>> start_judging(const Registry& registry,
                                                                      std::filesystem::path capture,
                                                                      std::string name,
                                                                      FindingsFrom origin);

}  // namespace fabscope::gui
