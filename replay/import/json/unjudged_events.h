#pragma once

#include <set>

#include "core/trace/state.h"
#include "replay/import/json/json_line.h"

namespace fabscope {

/// Finds the lines of a user's events that are valid, but lack what the rules need.
class UnjudgedEvents {
 public:
  /// `state` is that before the event.
  void see(const JsonLine& line, Action action, ObjectId object, const State& state);
  void note_gap(const JsonLine& line, std::uint64_t seq);
  /// In a log that has other records, and no valid event.
  void note_malformed(const JsonLine& line);

  /// One for each cause, on its first line.
  [[nodiscard]] const std::vector<std::string>& sentences() const { return sentences_; }

 private:
  void tell(const JsonLine& line, std::string_view cause, std::string_view subject);

  std::set<std::string_view> causes_;
  std::vector<std::string> sentences_;
};

}  // namespace fabscope
