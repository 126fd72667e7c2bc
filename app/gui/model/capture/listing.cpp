#include "app/gui/model/capture/listing.h"

#include <algorithm>
#include <bit>

#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

constexpr std::uint64_t events_in_word = EventSet::word_size;

bool knows_objects_of(const State& state, const Event& event) {
  const auto knows = [&](ObjectId id) {
    const Object* object = state.find(id);
    return id == ObjectId::none ||
           (object != nullptr && !state.path(id).contains('#') &&
            (object->parent == ObjectId::none || state.find(object->parent) != nullptr));
  };
  for (std::size_t index = 0; index < event.shape.size(); ++index)
    if (event.shape[index].format == Format::object && !knows(event.object_at(index))) return false;
  return knows(event.object) && knows(event.thread);
}

Row row_of(const Event& event, const State& state, Layouts layouts) {
  std::string line = headline(event, state, layouts);
  std::ranges::replace(line, '\n', ' ');
  return {event.seq,
          event.time,
          event.kind(),
          name_of(event.action),
          state.name(event.thread == ObjectId::none ? event.actor : event.thread),
          state.path(event.object),
          std::move(line)};
}

}  // namespace

void Listing::search() {
  constexpr std::size_t piece = 1024;
  if (const Source::Summary* next = source_->summary_at(searched_ + 1);
      next != nullptr && next->first == searched_ + 1 &&
      !source_->may_match(*next, filter_, signature_)) {
    searched_ = next->last;
    return;
  }
  // Held, since catching up reads others.
  const auto batch = source_->batch_at(searched_ + 1);
  if (!batch) return;
  std::span<const Event> events = source_->events_from(searched_ + 1);
  events = events.first(std::min(piece, events.size()));
  const Seq before = std::exchange(searched_, events.back().seq);
  if (state_.seq() != before) {
    // Catching up takes longer than a look at the events.
    if (std::ranges::none_of(events, [this](const Event& it) {
          return filter_.may_match(timing_.timed(it), layouts_);
        }))
      return;
    source_->fold_to(state_, before);
    if (state_.seq() != before) return;
  }
  for (const Event& event : events) {
    state_.apply(event);
    if (!filter_.matches(timing_.timed(event), state_, layouts_)) continue;
    words_.resize(raw(event.seq) / events_in_word + 1, {0, match_count_});
    words_.back().bits |= std::uint64_t{1} << raw(event.seq) % events_in_word;
    ++match_count_;
  }
}

std::uint64_t Listing::rows_before(Seq seq) const {
  if (filter_.empty()) return raw(std::min(seq - 1, source_->last()));
  const std::uint64_t index = raw(seq) / events_in_word;
  if (index >= words_.size()) return match_count_;
  const std::uint64_t lower = (std::uint64_t{1} << raw(seq) % events_in_word) - 1;
  return words_[index].rows_before +
         static_cast<unsigned>(std::popcount(words_[index].bits & lower));
}

Seq Listing::seq_of(std::uint64_t row) const {
  if (row >= row_count()) return Seq::none;
  if (filter_.empty()) return Seq{row + 1};
  const auto word = std::ranges::upper_bound(words_, row, {}, &Word::rows_before) - 1;
  std::uint64_t bits = word->bits;
  for (std::uint64_t skipped = word->rows_before; skipped < row; ++skipped) bits &= bits - 1;
  return Seq{static_cast<std::uint64_t>(word - words_.begin()) * events_in_word +
             static_cast<unsigned>(std::countr_zero(bits))};
}

Seq Listing::first_in(Seq first, Seq last) const {
  const Seq found = seq_of(rows_before(first));
  return found <= last ? found : Seq::none;
}

std::shared_ptr<const EventSet> Listing::as_set() const {
  if (filter_.empty()) return nullptr;
  std::vector<std::uint64_t> bits(words_.size());
  std::ranges::transform(words_, bits.begin(), &Word::bits);
  return std::make_shared<const EventSet>(std::move(bits));
}

const Row* Listing::describe(Seq seq, const State& near, Deadline deadline) {
  constexpr std::size_t max_cached_rows = 4096;
  if (const auto found = rows_.find(seq); found != rows_.end()) return &found->second;
  const EventPtr event = deadline.passed() ? nullptr : source_->event_at(seq);
  if (!event) return nullptr;
  if (rows_.size() > max_cached_rows) rows_.clear();
  return &(rows_[seq] = row_of(*event, state_for(*event, near), layouts_));
}

const State& Listing::state_for(const Event& event, const State& near) {
  if (knows_objects_of(near, event)) return near;
  if (!knows_objects_of(row_state_, event)) source_->fold_to(row_state_, event.seq);
  return row_state_;
}

}  // namespace fabscope::gui
