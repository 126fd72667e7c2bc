#include "core/transports/btl/model/fifo.h"

#include <algorithm>

#include "core/transports/btl/wire/events.h"

namespace fabscope::btl {

void SendFifo::init(Subject parent, std::uint32_t length, std::uint32_t age) {
  length_ = length;
  ring_ = create_ring(adapter_->machine.tracer, parent, names::send_fifo,
                      {.slots = length, .start = age});
  index_ = {ring_, Action::produced, "current_index", age};
  completed_ = {ring_, Action::consumed, "completed", age};
}

Result SendFifo::set_msg(const Word& entry, ObjectId request) {
  if (full()) return Result::resource_busy;
  index_.advance(adapter_->machine.tracer);
  adapter_->write_entry(index_.value() & mask(), entry, request);
  return Result::success;
}

void ReceiveFifo::init(Subject parent, std::uint32_t length, std::uint32_t age) {
  length_ = length;
  const std::uint32_t first_slot = (age + 1) & mask();
  ring_ = create_ring(adapter_->machine.tracer, parent, names::recv_fifo,
                      {.slots = length, .start = first_slot});
  index_ = {ring_, Action::published, "current_index", first_slot};
  fills_ = {ring_, Action::produced, "filled", first_slot};
  clears_ = {ring_, Action::consumed, "cleared", first_slot};
  filled_.assign(length, false);
  adapter_->node.memory.write(*adapter_->sma, sma::fifo, Bytes(sma::word_size * length));
}

std::uint64_t ReceiveFifo::peek(std::size_t slot) const {
  return value_of(adapter_->load_word(sma::slot(slot)), adapter_->order);
}

std::uint64_t ReceiveFifo::get_msg() {
  const std::uint32_t slot = index_.value();
  const std::uint64_t entry = peek(slot);
  if (entry == 0) return 0;
  Tracer& tracer = adapter_->machine.tracer;
  const Word word = adapter_->load_word(sma::slot(slot));
  tracer.emit(ring_, entry_message(Action::delivered, sma::slot(slot), word, adapter_->order));
  adapter_->node.memory.write(*adapter_->sma, sma::slot(slot), Word{});
  note_slot(slot, false);
  index_.move_to(tracer, (slot + 1) & mask());
  return entry;
}

void ReceiveFifo::note_slot(std::size_t slot, bool filled) {
  if (filled_[slot] == filled) return;
  filled_[slot] = filled;
  (filled ? fills_ : clears_).advance(adapter_->machine.tracer);
}

bool ReceiveFifo::observe(const Adapter::Landing& landing) {
  bool intact = true;
  // A peer with a shorter FIFO puts its fragments over these slots.
  for (std::size_t slot = (std::max(landing.offset, sma::fifo) - sma::fifo) / sma::word_size;
       slot < length_ && sma::slot(slot) < landing.offset + landing.size; ++slot) {
    intact = intact && !filled_[slot];
    note_slot(slot, peek(slot) != 0);
  }
  return intact;
}

}  // namespace fabscope::btl
