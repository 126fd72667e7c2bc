#include "fuzz/explore/counts.h"

namespace fabscope {

std::span<const Counters::Counter> Counts::counters() const {
  return has_begun() ? transport->counters->list : std::span<const Counters::Counter>();
}

void Counts::see(const Event& event, const Registry& registry) {
  if (event.action == Action::created)
    for (const Transport& it : registry.transports())
      if (!has_begun() && it.counters != nullptr)
        if (const auto strict = it.counters->begin(event)) *this = begun_by(it, *strict);
  for (std::size_t index = 0; index < numbers.size(); ++index)
    if (counters()[index].counts(event)) ++numbers[index];
}

void Counts::add(const Counts& other) {
  if (!has_begun())
    *this = other;
  else if (transport == other.transport)
    std::ranges::transform(numbers, other.numbers, numbers.begin(), std::plus());
}

std::string_view Counts::advice() const {
  for (std::size_t index = 0; is_strict && index < numbers.size(); ++index)
    if (numbers[index] == 0 && !counters()[index].advice.empty()) return counters()[index].advice;
  return {};
}

}  // namespace fabscope
