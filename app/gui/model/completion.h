#pragma once

#include "core/scenario/scenario.h"

namespace fabscope::gui {

/// What could stand in place of the word that is being typed.
struct Completions {
  std::size_t begin = 0;  ///< Of that word in the text.
  std::vector<std::string> words;
};

/// Those of the words that the end of `text` is a part of.
[[nodiscard]] Completions complete_word(std::string_view text,
                                        std::span<const std::string_view> words);

/// Field names, or after a comparison that field's values, for the end of `text`.
[[nodiscard]] Completions complete_filter(std::string_view text, const Registry& registry,
                                          const State& state);

/// Operations, or after one its arguments and the handles that it takes, for the end of `text`.
/// A handle whose type is not known is always offered.
[[nodiscard]] Completions complete_operation(std::string_view text, const Registry& registry,
                                             std::span<const Scenario::Variable> handles);

/// The operation that the statement names, or null.
[[nodiscard]] const Operation* operation_in(std::string_view statement, const Registry& registry);

/// For a line of a scenario up to the cursor: keywords, declarations, operations and their
/// arguments, faults, rules, and the names in filters.
[[nodiscard]] Completions complete_scenario(std::string_view line, const Registry& registry,
                                            std::span<const Scenario::Variable> handles,
                                            const State& state);

/// The operation or declaration on a line of a scenario, or null.
[[nodiscard]] const Operation* operation_on(std::string_view line, const Registry& registry);

/// A filter for the events in which the field has this value.
[[nodiscard]] std::string filter_for(const Field& field, const FilterScope& scope);

}  // namespace fabscope::gui
