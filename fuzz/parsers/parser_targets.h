#pragma once

// A target for each of our parsers. Besides what each checks, a parser may throw nothing but the
// error that it documents.

#include "core/scenario/registry.h"
#include "fuzz/targets/target.h"

namespace fabscope {

struct Parser {
  std::string_view name;
  std::string_view summary;
  /// Gives what is wrong, starting with a word for the cause and a colon.
  std::optional<std::string> (*check)(const Registry&, ByteView input);
  std::vector<std::string> (*starting_inputs)(const Registry&);
  std::vector<std::string> (*tokens)(const Registry&);
  std::size_t max_input_size = 4096;
};

[[nodiscard]] std::vector<Parser> language_parsers();
[[nodiscard]] std::vector<Parser> capture_parsers();
[[nodiscard]] std::vector<Parser> import_parsers();
[[nodiscard]] std::vector<Parser> wire_parsers();

[[nodiscard]] std::vector<Parser> all_parsers();
[[nodiscard]] std::unique_ptr<Target> make_parser_target(const Registry& registry,
                                                         const Parser& parser);

/// Runs each built-in scenario once, with the observer that `observer_for_next` then gives.
void run_builtin_scenarios(const Registry& registry,
                           const std::function<TraceObserver&()>& observer_for_next);

/// The parts of a text between bars.
[[nodiscard]] std::vector<std::string> tokens_in(std::string_view text);

}  // namespace fabscope
