#include "app/gui/model/shown/timeline_columns.h"

#include <algorithm>

namespace fabscope::gui {
namespace {

Time estimated_time(const Source::Summary& summary, Seq seq) {
  const double share =
      static_cast<double>(raw(seq) - raw(summary.first)) /
      static_cast<double>(std::max<std::uint64_t>(1, raw(summary.last) - raw(summary.first)));
  return summary.start + std::chrono::duration_cast<Time>((summary.end - summary.start) * share);
}

}  // namespace

std::size_t TimelineColumns::place_of(Time time) const {
  if (time < start_) return 0;
  if (time > end_) return columns_.size() - 1;
  const double share = static_cast<double>((time - start_).count()) /
                       static_cast<double>(std::max(end_ - start_, Time(1)).count());
  return std::min(columns_.size() - 2,
                  1 + static_cast<std::size_t>(share * static_cast<double>(columns_.size() - 2)));
}

Source::Summary TimelineColumns::on_axis(Source::Summary summary) const {
  if (goes_by_order)
    summary = {summary.first, summary.last, Time(raw(summary.first)), Time(raw(summary.last)),
               summary.kinds};
  return summary;
}

void TimelineColumns::add(const Listing& listing, const Source::Summary& summary) {
  const Seq listed = listing.first_in(summary.first, summary.last);
  if (listed == Seq::none) return;
  const std::size_t first = place_of(summary.start);
  const std::size_t last = place_of(summary.end);
  for (std::size_t index = first; index <= std::max(first, last); ++index) {
    columns_[index].kinds |= summary.kinds;
    if (columns_[index].first == Seq::none) columns_[index].first = listed;
  }
}

void TimelineColumns::add_marks(Document& document, const Source::Summary& batch,
                                const std::function<Time(Seq)>& when) {
  for (const Finding& finding : document.source().findings(batch.first, batch.last)) {
    if (!document.listing().has(finding.seq)) continue;
    const std::size_t place = place_of(when(finding.seq));
    Column& column = columns_[place];
    // Before the stretch, the nearest is the last.
    const bool replaces =
        finding.severity > column.severity || (place == 0 && finding.severity == column.severity);
    if (column.finding_count++ != 0 && !replaces) continue;
    column.finding = finding.seq;
    column.severity = finding.severity;
  }
  const Bookmarks& bookmarks = document.bookmarks();
  for (auto mark = bookmarks.lower_bound(batch.first); mark != bookmarks.upper_bound(batch.last);
       ++mark)
    columns_[place_of(when(mark->first))].bookmark = mark->first;
}

bool TimelineColumns::add_in_detail(Document& document, const Source::Summary& batch,
                                    Deadline deadline) {
  constexpr std::uint64_t group_size = 32;
  auto sample = samples_.find(batch.first);
  const bool must_read = is_exact_ || sample == samples_.end();
  const auto read = must_read && (is_exact_ || !deadline.passed())
                        ? document.source().batch_at(batch.first)
                        : nullptr;
  if (must_read && !read) return false;
  if (is_exact_) {
    for (const Event& event : read->events()) {
      add(document.listing(),
          {event.seq, event.seq, time_of(event), time_of(event), 1U << raw(event.kind())});
      if (event.object == document.selected || event.thread == document.selected)
        columns_[place_of(time_of(event))].has_selected = document.selected != ObjectId::none;
    }
    add_marks(document, batch,
              [&](Seq seq) { return time_of(read->events()[raw(seq) - raw(batch.first)]); });
    return true;
  }
  if (must_read) {
    sample = samples_.try_emplace(batch.first).first;
    std::vector<Source::Summary>& groups = sample->second;
    // A group also ends at a pause, which would otherwise be drawn as busy.
    const Time pause = (batch.end - batch.start) / 64;
    for (const Event& event : read->events()) {
      if (groups.empty() || event.seq >= groups.back().first + group_size ||
          time_of(event) - groups.back().end > std::max(pause, Time(1)))
        groups.push_back({event.seq, event.seq, time_of(event), time_of(event)});
      groups.back() = {groups.back().first, event.seq, groups.back().start, time_of(event),
                       groups.back().kinds | 1U << raw(event.kind())};
    }
  }
  const std::vector<Source::Summary>& groups = sample->second;
  for (const Source::Summary& group : groups) add(document.listing(), group);
  add_marks(document, batch, [&](Seq seq) {
    return estimated_time(*std::ranges::lower_bound(groups, seq, {}, &Source::Summary::last), seq);
  });
  return true;
}

bool TimelineColumns::update(Document& document, Time start, Time end, std::size_t count,
                             Deadline deadline) {
  constexpr std::uint64_t max_exact_events = 32'768;
  constexpr std::size_t max_exact_batches = 1024;
  constexpr std::size_t max_samples = 4096;
  constexpr std::size_t narrow = 3;
  const Source& source = document.source();
  const std::tuple key{start,
                       end,
                       count,
                       source.last(),
                       document.listed_version(),
                       document.bookmarks().size(),
                       document.selected};
  const bool is_new = generation_ != document.generation() || went_by_order_ != goes_by_order;
  generation_ = document.generation();
  went_by_order_ = goes_by_order;
  if (std::exchange(key_, key) == key && !is_rough_ && !is_new) return false;
  if (is_new || samples_.size() > max_samples) samples_.clear();
  start_ = start;
  end_ = end;
  is_rough_ = false;
  columns_.assign(std::max<std::size_t>(count, 1) + 2, {});

  const auto is_in_sight = [&](const Source::Summary& it) {
    return std::max(it.start, it.end) >= start && std::min(it.start, it.end) <= end;
  };
  std::uint64_t event_count = 0;
  std::size_t batch_count = 0;
  for (const Source::Summary& batch : source.summaries()) {
    if (!is_in_sight(on_axis(batch))) continue;
    event_count += raw(batch.last) - raw(batch.first) + 1;
    ++batch_count;
  }
  is_exact_ = event_count <= max_exact_events && batch_count <= max_exact_batches;
  // By index, since reading may come upon damage, which shortens the list.
  for (std::size_t index = 0; index < source.summaries().size(); ++index) {
    const Source::Summary batch = on_axis(source.summaries()[index]);
    if (is_in_sight(batch) && (is_exact_ || place_of(batch.end) > place_of(batch.start) + narrow)) {
      if (add_in_detail(document, batch, deadline)) continue;
      is_rough_ = true;
    }
    add(document.listing(), batch);
    add_marks(document, batch, [&](Seq seq) { return estimated_time(batch, seq); });
  }
  return is_rough_;
}

std::pair<Time, Time> time_extent(const Source& source) {
  std::pair<Time, Time> extent{max_time, -max_time};
  for (const Source::Summary& batch : source.summaries())
    extent = {std::min({extent.first, batch.start, batch.end}),
              std::max({extent.second, batch.start, batch.end})};
  return extent;
}

Seq event_at_time(Source& source, Time time) {
  const auto batches = source.summaries();
  const auto batch = std::ranges::find_if(batches, [&](const auto& it) { return it.end >= time; });
  if (batch != batches.end())
    for (const Event& event : source.events_from(batch->first))
      if (event.time >= time) return event.seq;
  return source.last();
}

}  // namespace fabscope::gui
