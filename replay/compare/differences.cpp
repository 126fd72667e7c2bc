#include "replay/compare/differences.h"

#include <fmt/core.h>

#include <algorithm>

#include "replay/run/comparer.h"

namespace fabscope {
namespace {

/// They have to agree for so many events before a difference is taken to be over.
constexpr std::uint64_t agreeing_count = 3;

std::string text_of_stretch(const Difference::Stretch& stretch) {
  if (stretch.end == Difference::Stretch::open_end)
    return fmt::format("all from event {}", raw(stretch.first));
  if (stretch.count() == 0) return fmt::format("nothing after event {}", raw(stretch.first) - 1);
  return stretch.count() == 1
             ? fmt::format("event {}", raw(stretch.first))
             : fmt::format("events {} to {}", raw(stretch.first), raw(stretch.end) - 1);
}

}  // namespace

std::string Difference::text() const {
  return fmt::format("{} in A, {} in B", text_of_stretch(sides[0]), text_of_stretch(sides[1]));
}

const Event* DifferenceFinder::event_at(std::size_t side, std::uint64_t offset) {
  const Seq seq{raw(places_[side]) + offset};
  std::vector<std::shared_ptr<const Batch>>& held = batches_[side];
  while (held.empty() || held.back()->next_seq() <= seq) {
    auto batch = readers_[side](held.empty() ? places_[side] : held.back()->next_seq());
    if (!batch) return nullptr;
    held.push_back(std::move(batch));
  }
  return &(*std::ranges::upper_bound(held, seq, {}, &Batch::next_seq))->at(seq);
}

void DifferenceFinder::move_on(std::array<std::uint64_t, 2> counts) {
  for (std::size_t side = 0; side < places_.size(); ++side) {
    places_[side] = Seq{raw(places_[side]) + counts[side]};
    std::erase_if(batches_[side], [&](const auto& it) { return it->next_seq() <= places_[side]; });
  }
}

bool DifferenceFinder::correspond(ObjectId first, ObjectId second) const {
  if (first <= newest_shared_ || second <= newest_shared_) return first == second;
  const auto twin = twins_.find(first);
  return twin == twins_.end() ? !taken_.contains(second) : twin->second == second;
}

bool DifferenceFinder::correspond(const Event& first, const Event& second) const {
  if (!are_of_one_type(first, second) || !correspond(first.object, second.object) ||
      !correspond(first.thread, second.thread) || !correspond(first.actor, second.actor))
    return false;
  for (std::size_t index = 0; index < first.shape.size(); ++index) {
    const FieldSpec& spec = first.shape[index];
    const bool is_place_in_file = spec.name == "frame" || spec.name == "line";
    if (spec.format == Format::object
            ? !correspond(first.object_at(index), second.object_at(index))
            : !is_place_in_file && first.values[index] != second.values[index])
      return false;
  }
  return as_text(first.bytes) == as_text(second.bytes);
}

bool DifferenceFinder::pass(const Event& first, const Event& second) {
  if (!has_diverged_) {
    if (!are_alike(first, second, ignores_time_)) return false;
    newest_shared_ = std::max(newest_shared_, first.object);
  } else {
    const Time delay = second.time - first.time;
    if (!correspond(first, second) || (!ignores_time_ && delay != delay_.value_or(delay)))
      return false;
    delay_ = delay;
    if (first.object > newest_shared_ && twins_.emplace(first.object, second.object).second)
      taken_.insert(second.object);
  }
  move_on({1, 1});
  return true;
}

std::array<std::uint64_t, 2> DifferenceFinder::measure_difference() {
  const auto agree_after = [this](std::uint64_t ours, std::uint64_t theirs) {
    // Each has to have that many events to pass over.
    if ((ours != 0 && event_at(0, ours - 1) == nullptr) ||
        (theirs != 0 && event_at(1, theirs - 1) == nullptr))
      return false;
    for (std::uint64_t step = 0; step < agreeing_count; ++step) {
      const Event* first = event_at(0, ours + step);
      const Event* second = event_at(1, theirs + step);
      if (first == nullptr || second == nullptr) return first == second;
      if (!correspond(*first, *second)) return false;
    }
    return true;
  };
  // The shortest, and of those the most even.
  for (std::uint64_t longer = 1; longer <= reach; ++longer)
    for (std::uint64_t shorter = longer + 1; shorter-- > 0;) {
      if (agree_after(longer, shorter)) return {longer, shorter};
      if (shorter != longer && agree_after(shorter, longer)) return {shorter, longer};
    }
  std::array<std::uint64_t, 2> counts{};
  for (std::size_t side = 0; side < counts.size(); ++side)
    while (counts[side] < reach && event_at(side, counts[side]) != nullptr) ++counts[side];
  return counts;
}

std::optional<Difference> DifferenceFinder::next(std::uint64_t event_count) {
  for (; event_count != 0 && !has_ended_; --event_count) {
    const std::array events{event_at(0, 0), event_at(1, 0)};
    has_ended_ = events[0] == nullptr || events[1] == nullptr;
    if (has_ended_ ? events[0] == events[1] : pass(*events[0], *events[1])) continue;
    const std::array<Seq, 2> firsts = places_;
    has_diverged_ = true;
    delay_.reset();
    if (!has_ended_) move_on(measure_difference());
    Difference difference;
    for (std::size_t side = 0; side < events.size(); ++side)
      difference.sides[side] = {firsts[side], has_ended_ && events[side] != nullptr
                                                  ? Difference::Stretch::open_end
                                                  : places_[side]};
    return difference;
  }
  return std::nullopt;
}

}  // namespace fabscope
