#pragma once

#include "core/trace/filter.h"

namespace fabscope {

/// Files filters by the object or name that they ask for, so that an event meets few of them.
class FilterIndex {
 public:
  explicit FilterIndex(std::span<const Filter> filters);

  /// The places of those that may match, in rising order. They last until the next call.
  std::span<const std::size_t> candidates(const Event& event, const State& state);

 private:
  using ByWord = std::map<std::string, std::vector<std::size_t>, std::less<>>;

  void add_candidates(const ByWord& filed, std::string_view word);

  ByWord by_object_;  ///< By the last part of its path.
  ByWord by_name_;
  std::vector<std::size_t> others_;
  std::vector<std::size_t> candidates_;
};

}  // namespace fabscope
