#pragma once

#include "core/rules/verdict.h"

namespace fabscope {

class Registry;

struct ImportReport {
  std::uint64_t packet_count = 0;
  std::uint64_t skipped_count = 0;   ///< Other traffic, and what could not be read.
  std::uint64_t excluded_count = 0;  ///< By the options.
  std::uint64_t record_count = 0;    ///< Of text: dumps, messages, probes and events.
  bool complete = true;              ///< No file was cut short or damaged.
  /// For the verdict: what was read and passed over, and what could hide a failure.
  std::vector<std::string> examined;
  std::vector<std::string> unexamined;
  std::vector<std::string> warnings;  ///< These hide none.
  std::vector<std::string> errors;  ///< Those of `unexamined` that are of files that gave nothing.

  void add_error(const std::string& sentence) {
    errors.push_back(sentence);
    unexamined.push_back(sentence);
  }

  /// On the import, given what the rules found in it.
  [[nodiscard]] Verdict verdict(std::span<const Finding> findings, const Registry& registry) const;
  /// Passes if every file could be read to its end.
  [[nodiscard]] Verdict reading() const;
  /// What a command that only reads has to warn of, beside that.
  [[nodiscard]] std::vector<std::string> caveats() const;
};

}  // namespace fabscope
