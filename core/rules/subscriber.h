#pragma once

#include <functional>
#include <memory>

#include "core/base/lookup.h"
#include "core/rules/interest.h"
#include "core/rules/rule.h"
#include "core/trace/state.h"

namespace fabscope {

class Subscriber;
class TrafficSink;

/// What the judges of one trace share.
struct Court {
  const State* state;  ///< Before the current event.
  std::function<void(Finding)> report;
  std::vector<std::unique_ptr<Subscriber>>* facts;
  TrafficSink* traffic = nullptr;
  ObjectId liar = ObjectId::none;  ///< The actor of the latest `lie_fault`.
};

/// Hears the events to which its constructor subscribes with `on`, and no others. An event goes to
/// its handlers in the order of their subscriptions.
///
/// A Judge is one. Any other is a set of facts: what several judges need to remember of a trace.
/// Facts hear an event after all judges, which thus see them, like the state, as they were before.
class Subscriber : public Immovable {
 public:
  using Handler = std::function<void(const Event&)>;

  struct Subscription {
    Interest interest;
    Handler handler;
  };

  [[nodiscard]] std::span<const Subscription> subscriptions() const { return subscriptions_; }

 protected:
  explicit Subscriber(const Court& court) : court_(court), state_(*court.state) {}

  void on(const Interest& interest, Handler handler) {
    subscriptions_.push_back({interest, std::move(handler)});
  }

  /// Calls `handler(event)`.
  template <class Self, class Method>
  void on(const Interest& interest, Method Self::* handler) {
    on(interest,
       [this, handler](const Event& event) { (static_cast<Self*>(this)->*handler)(event); });
  }

  /// Calls `handler(event, *found)` if `locate(event)` finds what the event is about. That is a
  /// method of this class or of some facts, and gives a pointer or an optional.
  template <class Locator, class Locate, class Self, class Method>
  void on(const Interest& interest, Locate Locator::* locate, Method Self::* handler) {
    const auto locator = [this] {
      if constexpr (std::is_base_of_v<Locator, Self>)
        return static_cast<Locator*>(this);
      else
        return &facts<Locator>();
    }();
    on(interest, [this, locator, locate, handler](const Event& event) {
      if (auto&& found = (locator->*locate)(event))
        (static_cast<Self*>(this)->*handler)(event, *found);
    });
  }

  /// The trace's one `Facts`, which is made when a constructor first asks for it.
  template <std::derived_from<Subscriber> Facts>
  [[nodiscard]] const Facts& facts() const {
    for (const auto& made : *court_.facts)
      if (const auto* found = dynamic_cast<const Facts*>(made.get())) return *found;
    return static_cast<const Facts&>(*court_.facts->emplace_back(std::make_unique<Facts>(court_)));
  }

  const Court& court_;
  const State& state_;

 private:
  std::vector<Subscription> subscriptions_;
};

}  // namespace fabscope
