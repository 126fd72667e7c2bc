#pragma once

#include "replay/run/record.h"
#include "replay/store/capture_reader.h"

namespace fabscope {

enum class ReplayMode : std::uint8_t {
  exact,         ///< Is it the same? Every event and error is compared.
  update,        ///< Record a deliberate change anew, unless the verdict changes.
  force_update,  ///< Also if it does.
};

struct ReplayResult {
  /// What happened, in a few words. Failures with the same cause have the same summary.
  std::string summary;
  Verdict verdict;
};

/// Executes the capture's scenario again with its choices. An imported capture has no scenario,
/// and is checked by today's rules instead. Throws InputError.
[[nodiscard]] ReplayResult replay(const std::filesystem::path& path, const Registry& registry,
                                  ReplayMode mode);

/// Runs the configuration with the capture's choices, to its end or until `is_done`. Throws
/// InputError.
[[nodiscard]] Outcome execute_recorded(CaptureReader& capture, const RunConfig& config,
                                       const Registry& registry, TraceObserver& observer,
                                       const std::function<bool()>& is_done = {});

}  // namespace fabscope
