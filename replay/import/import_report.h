#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fabscope {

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

  /// What a command that gives no verdict warns of.
  [[nodiscard]] std::vector<std::string> caveats() const {
    std::vector<std::string> all = unexamined;
    all.insert(all.end(), warnings.begin(), warnings.end());
    return all;
  }
};

}  // namespace fabscope
