#pragma once

// How `fabscope` and its sanitized worker talk. libFuzzer leaves arguments with two dashes alone.

#include <string_view>

namespace fabscope::worker {

inline constexpr std::string_view executable = "fabscope-worker";
inline constexpr std::string_view target_option = "--target=";
inline constexpr std::string_view defect_option = "--defect=";
/// Every input is generated afresh: the baseline that feedback is measured against.
inline constexpr std::string_view no_feedback_option = "--no-feedback";
/// Starts the line on which the worker says why an input fails.
inline constexpr std::string_view failure_mark = "FABSCOPE FAILURE: ";
/// Starts the line that lists each `expect reached` that no run has met so far, by its line.
inline constexpr std::string_view unreached_mark = "FABSCOPE UNREACHED: ";

}  // namespace fabscope::worker
