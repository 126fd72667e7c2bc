#pragma once

// How `fabscope` and its sanitized worker talk. libFuzzer leaves arguments with two dashes alone.
// The worker answers in its output, which a campaign keeps as its journal.

#include <string_view>

namespace fabscope::worker {

inline constexpr std::string_view executable = "fabscope-worker";
/// What follows it in the name of a copy of the worker is that copy's target.
inline constexpr std::string_view copy_prefix = "fuzz-";
/// With a folder: writes each target's starting inputs, dictionary and options there, and exits.
inline constexpr std::string_view export_option = "--export";
/// As the first argument: the rest is a command line of `fabscope`, which the worker carries out.
inline constexpr std::string_view command_option = "--command";
/// Names a user's driver, for the target's scenario.
inline constexpr std::string_view module_option = "--module=";
inline constexpr std::string_view target_option = "--target=";
inline constexpr std::string_view defect_option = "--defect=";
/// Every input is generated afresh: the baseline that feedback is measured against.
inline constexpr std::string_view no_feedback_option = "--no-feedback";
/// A failure is reported after `found_mark`, and the search goes on.
inline constexpr std::string_view keep_going_option = "--keep-going";
/// A failure is reported after `found_mark`, and the worker exits.
inline constexpr std::string_view stop_at_first_option = "--stop-at-first";
/// Names a file with the CRC-32 of one input on each line. These are known to crash.
inline constexpr std::string_view skip_option = "--skip=";

/// Starts the line on which the worker says why an input fails, before it aborts.
inline constexpr std::string_view failure_mark = "FABSCOPE FAILURE: ";
/// The first failure of a signature: that, its cause, message and input in hex, between tabs.
inline constexpr std::string_view found_mark = "FABSCOPE FOUND: ";
/// How often a signature has been seen so far, a tab, and the signature.
inline constexpr std::string_view seen_mark = "FABSCOPE SEEN: ";
/// The runs and their events so far, after the first run and then every second.
inline constexpr std::string_view progress_mark = "FABSCOPE PROGRESS: ";
/// Beside each progress, if a transport's counters have begun: its name and their numbers so far.
inline constexpr std::string_view counts_mark = "FABSCOPE COUNTS: ";
/// Among the lines of `unreached_mark`, this stands for the count that a strict search needs.
inline constexpr std::size_t counter_line = 0;
/// Starts the line that lists each `expect reached` that no run has met so far, by its line.
inline constexpr std::string_view unreached_mark = "FABSCOPE UNREACHED: ";
/// Starts the line that lists, between tabs, what no run has tried so far.
inline constexpr std::string_view untried_mark = "FABSCOPE UNTRIED: ";
/// Starts the line with a part of the verdict that some run has left open.
inline constexpr std::string_view unexamined_mark = "FABSCOPE UNEXAMINED: ";

}  // namespace fabscope::worker
