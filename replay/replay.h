#pragma once

#include "replay/record.h"

namespace fabscope {

enum class ReplayMode : std::uint8_t {
  exact,         ///< Is it the same? Every event is compared.
  verify,        ///< Is it fixed? Defects are off, and only findings and expectations count.
  update,        ///< Record a deliberate change anew, unless the verdict changes.
  force_update,  ///< Also if it does.
};

struct ReplayResult {
  bool passed = true;
  /// What happened, in a few words. Failures with the same cause have the same summary.
  std::string summary;
  std::vector<std::string> details;
  std::vector<std::string> warnings;
};

/// Executes the capture's scenario again with its choices. An imported capture has no scenario,
/// and is checked by today's rules instead. Throws InputError.
[[nodiscard]] ReplayResult replay(const std::filesystem::path& path, const Registry& registry,
                                  ReplayMode mode);

/// "event 12: error roce.timeout, blames network: …"
[[nodiscard]] std::string describe(const Finding& finding);

/// A line for each reason that the verdict has to fail.
[[nodiscard]] std::vector<std::string> describe(const Verdict& verdict,
                                                std::string_view scenario_name);

}  // namespace fabscope
