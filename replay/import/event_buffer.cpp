#include "replay/import/event_buffer.h"

#include <algorithm>

#include "core/trace/copy_bytes.h"

namespace fabscope {

void EventBuffer::during(const std::function<void()>& work) {
  holds_back_ = true;
  std::exception_ptr failure;
  try {
    work();
  } catch (...) {
    failure = std::current_exception();
  }
  holds_back_ = false;
  pass_on();
  if (failure) std::rethrow_exception(failure);
}

void EventBuffer::accept(const Event& event) {
  constexpr std::size_t max_events = 384;
  constexpr std::size_t usual_size = 65'536;
  if (!holds_back_) {
    sink_.accept(event);
    return;
  }
  const std::size_t size = event.name.size() + event.bytes.size();
  if (events_.size() == max_events || room_.size() < size) {
    pass_on();
    borrowed_.resize(std::max({borrowed_.size(), usual_size, size}));
    room_ = borrowed_;
  }
  const auto keep = [this](ByteView bytes) {
    return std::exchange(room_, copy_bytes(bytes, room_)).first(bytes.size());
  };
  Event& kept = events_.emplace_back(event);
  kept.name = as_text(keep(as_bytes(event.name)));
  kept.bytes = keep(event.bytes);
}

void EventBuffer::pass_on() {
  // If the sink throws, it must not be given the same again.
  std::vector<Event> events = std::exchange(events_, {});
  sink_.accept_all(events);
  events.clear();
  events_ = std::move(events);
}

}  // namespace fabscope
