#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/rules/verdict.h"

namespace fabscope {

inline constexpr std::uint32_t capture_format_version = 1;

/// All that it takes, with the choices, to execute a run again.
struct RunConfig {
  std::string name;  ///< Of the scenario: a built-in name or a path.
  std::string text;
  std::map<std::string, std::string, std::less<>> settings;
  std::vector<std::string> defects;
  std::optional<std::uint64_t> seed;  ///< For the record only; replay follows the choices.
};

struct Metadata {
  std::string fabscope_version = FABSCOPE_VERSION;
  std::map<std::string, std::string> revisions;  ///< Of each model.
  std::optional<RunConfig> config;               ///< An import has none.
  std::map<Seq, std::string> sources;            ///< Imported files, by their first event.
  std::string start_time_ns;                     ///< Of an import's time 0, since 1970.
  std::string module_path;                       ///< Of the user's driver that ran, if any.
  std::string module_hash;
  std::string source_stamps;  ///< Of the driver or programs, as `text_of_stamps` gives them.
  std::string source_lines;   ///< Of imported text, as a LineTable has them.

  // Written when the recording ends.
  bool complete = false;
  std::uint64_t event_count = 0;
  std::string digest;
  /// The answer, then the rules that fired: what `replay --update` will not change unasked.
  std::string verdict;
  Verdict reasons;  ///< Without its findings, which have a table of their own.

  using Rows = std::map<std::string, std::string>;
  [[nodiscard]] Rows to_rows() const;
  /// Keys that it does not know are left alone.
  static Metadata from_rows(const Rows& rows);
  [[nodiscard]] static bool knows(std::string_view key);
  /// Whether it is one character away from a known key.
  [[nodiscard]] static bool nearly_knows(std::string_view key);

  /// The imported file that an event came from, or nothing.
  [[nodiscard]] std::string source_of(Seq seq) const;
};

}  // namespace fabscope
