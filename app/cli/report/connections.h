#pragma once

#include <set>

#include "core/trace/state.h"

namespace fabscope::cli {

/// Collects the pairs of queue pairs that a trace shows to be connected.
class Connections {
 public:
  void observe(const Event& event, const State& state);

  /// "10.1.16.62 QP 0x2c <-> 10.1.16.61 QP 0x2b", for the first few.
  [[nodiscard]] const std::vector<std::string>& shown() const { return shown_; }
  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// The same, and a last line that counts the rest.
  [[nodiscard]] std::vector<std::string> lines() const;

 private:
  static constexpr std::size_t max_shown = 20;

  std::set<ObjectId> paired_;
  std::vector<std::string> shown_;
  std::uint64_t count_ = 0;
};

}  // namespace fabscope::cli
