#include "app/gui/model/capture/link_totals.h"

#include <algorithm>

namespace fabscope::gui {
namespace {

constexpr std::uint64_t events_counted_at_once = 2048;

}  // namespace

void LinkTotals::RunningSum::add(Seq seq, std::uint64_t count) {
  // They come nearly in order.
  auto place = sums_.end();
  for (; place != sums_.begin() && std::prev(place)->first > seq; --place)
    std::prev(place)->second += count;
  sums_.insert(place, {seq, count + (place == sums_.begin() ? 0 : std::prev(place)->second)});
}

std::uint64_t LinkTotals::RunningSum::at(Seq seq) const {
  const auto after = std::ranges::upper_bound(sums_, seq, {}, [](auto it) { return it.first; });
  return after == sums_.begin() ? 0 : std::prev(after)->second;
}

void LinkTotals::Link::add(const Transit& transit) {
  if (transit.settled == transit.sent) {
    tapped.add(transit.sent, std::max(1U, transit.unseen_count));
  } else {
    launched.add(transit.sent);
    if (transit.settled != never) settled.add(transit.settled);
  }
  if (transit.resent) resent.add(transit.sent);
  if (transit.unseen_count != 0)
    lost.add(transit.sent, transit.unseen_count);
  else if (transit.is_lost())
    lost.add(transit.fate == Transit::Fate::dropped ? transit.settled : transit.missed);
}

void LinkTotals::Link::add_to(Counts& counts, Seq seq) const {
  counts.sent += tapped.at(seq) + launched.at(seq);
  counts.in_flight += launched.at(seq) - settled.at(seq);
  counts.lost += lost.at(seq);
  counts.resent += resent.at(seq);
}

bool LinkTotals::ask_for(Source& source, Seq seq) {
  wanted_ = seq;
  if (seq <= state_.seq() + events_counted_at_once)
    while (is_counting()) count(source);
  return state_.seq() >= seq;
}

LinkTotals::Counts LinkTotals::between(ObjectId from, ObjectId to, Seq seq) const {
  if (!recent_) {
    Links links;
    for (const Transit& transit : traffic_.between_nodes())
      links[{transit.from, transit.to}].add(transit);
    recent_ = std::move(links);
  }
  Counts counts;
  for (const Links* links : {&old_, &std::as_const(*recent_)})
    if (const auto found = links->find({from, to}); found != links->end())
      found->second.add_to(counts, seq);
  return counts;
}

void LinkTotals::count(Source& source) {
  const std::span<const Event> events = source.events_from(state_.seq() + 1);
  if (events.empty()) wanted_ = state_.seq();
  for (const Event& event : events.first(std::min(events.size(), events_counted_at_once))) {
    state_.apply(event);
    traffic_.accept(event, state_);
  }
  traffic_.infer_destinations(state_);
  for (const Transit& transit : traffic_.take_old()) old_[{transit.from, transit.to}].add(transit);
  recent_.reset();
}

}  // namespace fabscope::gui
