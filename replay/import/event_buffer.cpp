#include "replay/import/event_buffer.h"

#include <algorithm>
#include <vector>

#include "core/base/bytes.h"
#include "replay/io/side_thread.h"

namespace fabscope {

/// On lines of memory of its own, since two threads work on neighbouring batches.
class alignas(128) EventBuffer::Batch {
 public:
  /// Gives false after the last step.
  bool fill(const std::function<bool()>& step, std::size_t max_steps) {
    try {
      for (std::size_t count = 0; count < max_steps && size_ < max_size && !is_last_; ++count)
        is_last_ = !step();
    } catch (...) {
      failure_ = std::current_exception();
      is_last_ = true;
    }
    return !is_last_;
  }

  void add(const Event& event) {
    Event& kept = events_.emplace_back(event);
    kept.name = as_text(keep(as_bytes(event.name)));
    kept.bytes = keep(event.bytes);
  }

  void add(std::function<void()> change) { changes_.push_back(std::move(change)); }

  /// Gives false if it was the last.
  bool empty_into(EventSink& sink) {
    for (const auto& change : std::exchange(changes_, {})) change();
    for (const Event& event : events_) sink.accept(event);
    if (failure_) std::rethrow_exception(failure_);
    events_.clear();
    room_ = {};
    used_count_ = size_ = 0;
    return !is_last_;
  }

 private:
  static constexpr std::size_t max_size = 262'144;

  ByteView keep(ByteView bytes) {
    constexpr std::size_t usual_size = 32'768;
    if (room_.size() < bytes.size()) {
      if (used_count_ == chunks_.size()) chunks_.emplace_back();
      Bytes& chunk = chunks_[used_count_++];
      chunk.resize(std::max({chunk.size(), usual_size, bytes.size()}));
      room_ = chunk;
    }
    size_ += bytes.size();
    return std::exchange(room_, copy_bytes(bytes, room_)).first(bytes.size());
  }

  std::vector<Event> events_;
  std::vector<std::function<void()>> changes_;
  std::vector<Bytes> chunks_;  ///< For the events' names and bytes.
  std::size_t used_count_ = 0;
  MutableBytes room_;
  std::size_t size_ = 0;
  bool is_last_ = false;
  std::exception_ptr failure_;
};

void EventBuffer::run_ahead(const std::function<bool()>& step) {
  constexpr std::size_t batch_count = 6;
  // Small batches stay in the cache, and large ones wake a thread less often.
  const std::size_t max_steps = ahead_ == Ahead::on_this_thread ? 192 : 1024;
  bool has_more = true;
  const auto fill = [&](Batch& batch) {
    filling_ = &batch;
    has_more = has_more && batch.fill(step, max_steps);
    filling_ = nullptr;
  };
  auto batch = std::make_unique<Batch>();
  fill(*batch);
  // A short file needs no thread.
  if (!has_more || ahead_ == Ahead::on_this_thread) {
    while (batch->empty_into(sink_)) fill(*batch);
    return;
  }
  InFlight<Batch> ahead(batch_count);
  for (std::size_t count = 1; count < batch_count; ++count)
    ahead.start(std::make_unique<Batch>(), fill);
  for (; batch->empty_into(sink_); batch = ahead.take_oldest()) ahead.start(std::move(batch), fill);
}

void EventBuffer::before_next_event(std::function<void()> change) {
  filling_ == nullptr ? change() : filling_->add(std::move(change));
}

void EventBuffer::accept(const Event& event) {
  filling_ == nullptr ? sink_.accept(event) : filling_->add(event);
}

}  // namespace fabscope
