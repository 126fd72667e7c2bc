#pragma once

#include <string_view>

namespace fabscope::roce {

inline constexpr std::string_view icrc_skips_pad_defect = "roce.icrc-skips-pad";
inline constexpr std::string_view rnr_cut_short_defect = "roce.rnr-cut-short";
inline constexpr std::string_view read_retry_length_defect = "roce.read-retry-length";
inline constexpr std::string_view duplicate_read_resets_defect = "roce.duplicate-read-resets";
inline constexpr std::string_view retry_per_response_defect = "roce.retry-per-response";

}  // namespace fabscope::roce
