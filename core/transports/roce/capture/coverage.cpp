#include "core/transports/roce/capture/coverage.h"

namespace fabscope::roce {

void Coverage::add_other_traffic(ObjectId source, ObjectId destination, Time time) {
  add_direction(source, destination);
  for (const Hosts& hosts : {Hosts(source, destination), Hosts(destination, source)}) {
    Time& latest = other_traffic_.try_emplace(hosts, time).first->second;
    latest = std::max(latest, time);
  }
}

void Coverage::add_hosts(Seq file, ObjectId source, ObjectId destination) {
  std::set<Hosts>& pairs = files_[file].pairs;
  if (pairs.emplace(source, destination).second) pairs.emplace(destination, source);
}

void Coverage::add_time(Seq file, Time time) {
  File& covered = files_[file];
  covered.first = std::min(covered.first, time);
  covered.last = std::max(covered.last, time);
  last_ = std::max(last_, time);
}

bool Coverage::File::has_host(ObjectId host) const {
  const auto pair = pairs.lower_bound({host, ObjectId{}});
  return pair != pairs.end() && pair->first == host;
}

Time Coverage::horizon(const ObservedEndpoint& endpoint, Time now) const {
  const auto next_break = std::ranges::lower_bound(breaks_, endpoint.traffic.last);
  Time horizon =
      std::min(end_of_files(endpoint, now), next_break == breaks_.end() ? now : *next_break);
  if (const auto other = other_traffic_.find({endpoint.device, endpoint.peer});
      other != other_traffic_.end() && other->second - horizon <= longest_lull)
    horizon = std::max(horizon, other->second);
  return std::min(horizon, now);
}

Time Coverage::end_of_files(const ObservedEndpoint& endpoint, Time now) const {
  if (files_.empty()) return now;
  const Hosts hosts(endpoint.device, endpoint.peer);
  Time horizon = endpoint.traffic.last;
  for (const auto& [name, file] : files_)
    if (file.pairs.contains(hosts)) horizon = std::max(horizon, file.last);
  // A rotated file goes on from the one before it. One that overlaps was taken elsewhere.
  const Time own_end = horizon;
  for (const auto& [name, file] : files_)
    if (file.first >= own_end && (file.has_host(hosts.first) || file.has_host(hosts.second)))
      horizon = std::max(horizon, file.last);
  return horizon >= last_ ? now : horizon;
}

}  // namespace fabscope::roce
