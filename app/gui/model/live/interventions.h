#pragma once

// What a person can do to a run. Each happens at the current event: where the run has gone
// further, or is only a capture, it is first executed again up to there. All of it is recorded.
// Each starts a job of the document, and either it or the job throws InputError.

#include "app/gui/model/document.h"

namespace fabscope::gui {

/// False for an import, which has no scenario, and for a capture of hosted programs.
[[nodiscard]] bool can_intervene(const Document& document);
/// What it runs, or what its capture ran. Throws InputError unless `can_intervene`.
[[nodiscard]] RunConfig config_of(const Document& document);

/// An operation, written as in a scenario.
void issue_operation(Document& document, const std::string& statement);
/// Flips that bit of the packet that the event sent, or without one drops it.
void strike_packet(Document& document, Seq sent, std::optional<std::uint64_t> bit);
/// A defect is a property of the whole run, so the run is executed again with the same choices.
void switch_defect(Document& document, const std::string& name, bool on);
/// Goes on from the current event with the choices of another seed.
void reseed(Document& document, std::uint64_t seed);

/// Shows a new run of that, which has yet to take a step.
void start_afresh(Document& document, const RunConfig& config);
/// Starts the run afresh with these settings.
void restart(Document& document, Parameters settings);
/// Then goes to what went wrong, if anything did.
void run_to_the_end(Document& document);

inline constexpr std::uint64_t usual_schedule_count = 1000;

/// The search of `run --explore`. It shows the schedule that that records, under its verdict.
void explore(Document& document, std::uint64_t count);

/// The setting that the scenario's text proposes as `--set NAME=VALUE`, unless it is in force.
[[nodiscard]] std::optional<std::pair<std::string, std::string>> suggested_setting(
    const Document& document);
/// Starts afresh with that setting, and explores.
void explore_suggestion(Document& document);

/// The choice that led to the current event, and the next few.
void list_choice_points(Document& document, std::function<void(std::vector<ChoicePoint>)> found);
void take_turn(Document& document, const ChoicePoint& choice_point, std::size_t option);

}  // namespace fabscope::gui
