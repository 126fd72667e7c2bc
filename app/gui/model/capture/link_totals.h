#pragma once

#include <deque>

#include "replay/survey/ladder/traffic.h"

namespace fabscope::gui {

/// How many messages have gone from node to node since the first event. They are counted in the
/// background, and only as far as they are asked for.
class LinkTotals {
 public:
  struct Counts {
    std::uint64_t sent = 0;
    std::uint64_t in_flight = 0;
    std::uint64_t lost = 0;
    std::uint64_t resent = 0;
  };

  explicit LinkTotals(Layouts layouts) : traffic_(layouts) {}

  /// Returns true if they are known up to the event. A few events more are counted at once.
  bool ask_for(Source& source, Seq seq);
  /// Up to and with an event for which they are known.
  [[nodiscard]] Counts between(ObjectId from, ObjectId to, Seq seq) const;
  [[nodiscard]] bool is_counting() const { return state_.seq() < wanted_; }
  /// Goes on for a few milliseconds.
  void count(Source& source);

 private:
  /// A sum that can be read at any event.
  class RunningSum {
   public:
    void add(Seq seq, std::uint64_t count = 1);
    [[nodiscard]] std::uint64_t at(Seq seq) const;

   private:
    std::deque<std::pair<Seq, std::uint64_t>> sums_;
  };

  struct Link {
    void add(const Transit& transit);
    void add_to(Counts& counts, Seq seq) const;

    RunningSum tapped;  ///< These are never in flight.
    RunningSum launched;
    RunningSum settled;
    RunningSum lost;
    RunningSum resent;
  };
  using Links = std::map<std::pair<ObjectId, ObjectId>, Link>;

  State state_;
  Traffic traffic_;
  Links old_;
  /// Of the messages that `traffic_` still follows. It is made when it is first needed.
  mutable std::optional<Links> recent_;
  Seq wanted_ = Seq::none;
};

}  // namespace fabscope::gui
