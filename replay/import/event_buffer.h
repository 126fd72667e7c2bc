#pragma once

#include <functional>

#include "core/trace/event.h"

namespace fabscope {

/// Where events are made ahead of their sink. One that records has a second thread already, and
/// that is the slower one.
enum class Ahead : bool { on_this_thread, on_another_thread };

/// Passes events on to a sink. Where they can be made ahead of it, that is done in batches.
class EventBuffer final : public EventSink {
 public:
  EventBuffer(EventSink& sink, Ahead ahead) : sink_(sink), ahead_(ahead) {}

  /// Repeats `step` until it gives false. It must share nothing with the sink, which stays on this
  /// thread, and the transports, layouts and shapes of its events must be constants. If it throws,
  /// the sink has first had all that it emitted.
  void run_ahead(const std::function<bool()>& step);

  /// Lets a step change what the sink reads: this is done on the sink's thread, and before that
  /// gets any later event.
  void before_next_event(std::function<void()> change);

  void accept(const Event& event) override;

 private:
  class Batch;

  EventSink& sink_;
  Ahead ahead_;
  Batch* filling_ = nullptr;
};

}  // namespace fabscope
