#include "core/transports/roce/capture/stream/viewpoints.h"

namespace fabscope::roce {

Viewpoints::View& Viewpoints::view_of(Seq file) {
  // The older ones are rotated files that have ended.
  constexpr std::size_t capacity = 8;
  if (const auto view = std::ranges::find(views_, file, &View::file); view != views_.end())
    return *view;
  if (views_.size() == capacity) views_.erase(views_.begin());
  views_.push_back({file});
  return views_.back();
}

void Viewpoints::on_request(const ObservedPacket& seen) {
  View& view = view_of(seen.evidence.file);
  view.latest_request = seen.packet.psn;
  view.request_time = seen.time;
}

void Viewpoints::on_response(const ObservedPacket& seen) {
  const Psn end = seen.packet.acknowledged_end();
  View& view = view_of(seen.evidence.file);
  if (!view.acknowledged || end - *view.acknowledged > 0) view.acknowledged = end;
}

bool Viewpoints::has_requests(Seq file) const {
  const auto view = std::ranges::find(views_, file, &View::file);
  return view != views_.end() && view->latest_request;
}

std::optional<Psn> Viewpoints::least_acknowledged(Psn latest, Time time) const {
  std::optional<Psn> least;
  for (const View& view : views_)
    if (view.latest_request == latest && view.request_time >= time && view.acknowledged &&
        (!least || *view.acknowledged - *least < 0))
      least = view.acknowledged;
  return least;
}

}  // namespace fabscope::roce
