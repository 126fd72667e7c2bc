#pragma once

#include <fmt/core.h>

#include "core/rules/judge.h"
#include "core/transports/scif/rules/facts.h"

namespace fabscope::scif {

/// One family of SCIF's rules. The roster is as it was before the event.
class Watch : public Immovable {
 public:
  struct Bench {
    const Judge* judge;
    const State* state;
    const Facts* facts;
  };
  using Passage = Facts::Passage;

  explicit Watch(const Bench& bench)
      : judge_(*bench.judge), state_(*bench.state), facts_(*bench.facts) {}

  virtual void see(const Event& /*event*/) {}
  virtual void on_sent(const Passage& /*passage*/) {}
  virtual void on_delivered(const Passage& /*passage*/) {}
  /// Nothing is left to run, and no node is hung.
  virtual void on_idle(const Event& /*event*/) {}

 protected:
  /// Reports at the event, about another object.
  void charge(const Rule& rule, const Event& event, ObjectId object, ObjectId blame,
              std::string message) const {
    judge_.report(rule, {event.seq, object}, blame, std::move(message));
  }

  const Judge& judge_;
  const State& state_;
  const Facts& facts_;
};

struct WatchSet {
  std::vector<const Rule*> rules;
  std::unique_ptr<Watch> (*make)(const Watch::Bench&);
};

template <class T>
std::unique_ptr<Watch> make_watch(const Watch::Bench& bench) {
  return std::make_unique<T>(bench);
}

WatchSet ring_rules();
WatchSet message_rules();
WatchSet reply_rules();
WatchSet endpoint_rules();
WatchSet call_rules();
WatchSet window_rules();
WatchSet transfer_rules();
WatchSet node_rules();

}  // namespace fabscope::scif
