#pragma once

#include <map>
#include <set>

#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

/// Which directions a capture sees, and for how long. Silence means something only there.
class Coverage {
 public:
  /// Where there is no packet at all for longer, separate captures have been joined.
  static constexpr Time longest_lull = std::chrono::hours(24);

  /// Such a lull follows `time`.
  void add_break(Time time) { breaks_.push_back(time); }
  /// The capture has some traffic, of any protocol, from the one host to the other.
  void add_direction(ObjectId source, ObjectId destination) {
    directions_.emplace(source, destination);
  }
  /// Such traffic, if it is not RoCE, was last seen at `time`.
  void add_other_traffic(ObjectId source, ObjectId destination, Time time);
  /// For a trace of several files: that one has a packet between those hosts.
  void add_hosts(Seq file, ObjectId source, ObjectId destination);
  void add_time(Seq file, Time time);

  [[nodiscard]] bool has_direction(ObjectId source, ObjectId destination) const {
    return directions_.contains({source, destination});
  }
  /// Until when the capture, which has reached `now`, would have seen a packet of that endpoint.
  [[nodiscard]] Time horizon(const ObservedEndpoint& endpoint, Time now) const;

 private:
  using Hosts = std::pair<ObjectId, ObjectId>;
  struct File {
    Time first = max_time;
    Time last = -max_time;
    std::set<Hosts> pairs;  ///< In both orders.

    [[nodiscard]] bool has_host(ObjectId host) const;
  };

  [[nodiscard]] Time end_of_files(const ObservedEndpoint& endpoint, Time now) const;

  std::vector<Time> breaks_;
  std::set<Hosts> directions_;
  std::map<Hosts, Time> other_traffic_;  ///< In both orders.
  std::map<Seq, File> files_;
  Time last_ = -max_time;  ///< Of any file's packets.
};

}  // namespace fabscope::roce
