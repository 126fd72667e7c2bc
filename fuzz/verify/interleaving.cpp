#include "fuzz/verify/interleaving.h"

#include <algorithm>

namespace fabscope {

void Interleaving::on_event(const Event& event, const State& state) {
  constexpr std::uint64_t odd_multiplier = 0x9e37'79b9'7f4a'7c15;
  steps_since_event_ = 0;
  if (event.seq >= end_ || (event.kind() != Kind::call && event.action != Action::taken &&
                            event.action != Action::entered))
    return;
  const Object* thread = state.find(event.thread);
  order.push_back(
      crc32(as_bytes(event.name), thread == nullptr ? 0 : crc32(as_bytes(thread->name))));
  fingerprint = (std::rotl(fingerprint, 23) ^ order.back()) * odd_multiplier;
}

void Interleaving::on_choice(const Choice& choice) {
  constexpr std::uint64_t steps_near_an_event = 8;
  choices.push_back(choice);
  if (choice.type != Choice::Type::step) return;
  // Atomics and barriers have no events. Far into a loop of them, one step is much like the next.
  ++steps_since_event_;
  if (steps_since_event_ <= steps_near_an_event || std::has_single_bit(steps_since_event_))
    telling_steps.push_back(step_count_);
  ++step_count_;
}

std::size_t Interleaving::likeness_to(const Order& recorded) const {
  constexpr std::size_t most_compared = 32;
  const auto tail = std::span(recorded).last(std::min(most_compared, recorded.size()));
  // The longest common subsequence, a row at a time.
  std::array<std::size_t, most_compared + 1> row{};
  for (const std::uint64_t own : order)
    for (std::size_t index = 0, diagonal = 0; index < tail.size(); ++index)
      diagonal = std::exchange(
          row[index + 1], own == tail[index] ? diagonal + 1 : std::max(row[index], row[index + 1]));
  return row[tail.size()];
}

}  // namespace fabscope
