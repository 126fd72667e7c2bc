#pragma once

#include <functional>
#include <vector>

#include "core/trace/event.h"

namespace fabscope {

/// Passes events on to a sink, and can do so a few hundred at a time, so that it may look ahead.
class EventBuffer final : public EventSink {
 public:
  explicit EventBuffer(EventSink& sink) : sink_(sink) {}

  /// Holds back what `work` emits, whose transports, layouts and shapes must be constants. Even if
  /// that throws, the sink has had it all in the end.
  void during(const std::function<void()>& work);

  void accept(const Event& event) override;

 private:
  void pass_on();

  EventSink& sink_;
  bool holds_back_ = false;
  std::vector<Event> events_;
  Bytes borrowed_;  ///< Their names and bytes. It never grows while it holds any.
  MutableBytes room_;
};

}  // namespace fabscope
