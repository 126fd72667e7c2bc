#include "core/run/filter_index.h"

#include <algorithm>

namespace fabscope {
namespace {

std::string_view last_part_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

FilterIndex::FilterIndex(std::span<const Filter> filters) {
  for (std::size_t index = 0; index < filters.size(); ++index) {
    if (const auto object = filters[index].required_word("object"))
      by_object_[std::string(last_part_of(*object))].push_back(index);
    else if (const auto name = filters[index].required_word("name"))
      by_name_[std::string(*name)].push_back(index);
    else
      others_.push_back(index);
  }
}

std::span<const std::size_t> FilterIndex::candidates(const Event& event, const State& state) {
  candidates_ = others_;
  if (!by_object_.empty()) add_candidates(by_object_, last_part_of(state.name(event.object)));
  add_candidates(by_name_, event.name);
  if (candidates_.size() != others_.size()) std::ranges::sort(candidates_);
  return candidates_;
}

void FilterIndex::add_candidates(const ByWord& filed, std::string_view word) {
  if (const auto found = filed.find(word); found != filed.end())
    candidates_.insert(candidates_.end(), found->second.begin(), found->second.end());
}

}  // namespace fabscope
