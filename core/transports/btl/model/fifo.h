#pragma once

// The two halves of `btl_pcie_fifo_t`. The slots lie in the reader's SMA, and no index is shared.

#include "core/transports/btl/model/adapter.h"

namespace fabscope::btl {

class Fifo {
 public:
  explicit Fifo(Adapter& adapter) : adapter_(&adapter) {}

  void destroy() {
    if (ring_.exists()) adapter_->machine.tracer.destroy(ring_);
  }

  [[nodiscard]] std::uint32_t mask() const { return length_ - 1; }
  [[nodiscard]] std::uint32_t current_index() const { return index_.value(); }
  [[nodiscard]] Subject subject() const { return ring_; }

 protected:
  Adapter* adapter_;
  Subject ring_;
  std::uint32_t length_ = 0;  ///< A power of two.
  RingPointer index_;
};

/// Its ring in the trace shows the credits that are taken.
class SendFifo : public Fifo {
 public:
  using Fifo::Fifo;

  void init(Subject parent, std::uint32_t length, std::uint32_t age);
  /// `request` is the callback that the entry's ACK will end in, if any.
  Result set_msg(const Word& entry, ObjectId request = ObjectId::none);
  void complete_msg() { completed_.advance(adapter_->machine.tracer); }

  [[nodiscard]] std::uint32_t num_outstanding() const {
    return index_.value() - completed_.value();
  }
  [[nodiscard]] bool full() const { return num_outstanding() == length_; }

 private:
  RingPointer completed_;
};

/// Its ring in the trace shows the slots that are not 0.
class ReceiveFifo : public Fifo {
 public:
  using Fifo::Fifo;

  /// Zeroes the slots, which have to fit in the SMA.
  void init(Subject parent, std::uint32_t length, std::uint32_t age);
  /// 0 if the next slot is empty.
  std::uint64_t get_msg();
  [[nodiscard]] bool has_msg() const { return peek(index_.value()) != 0; }
  /// Follows a write by the peer. False if it fell on an entry that was unread.
  bool observe(const Adapter::Landing& landing);

 private:
  [[nodiscard]] std::uint64_t peek(std::size_t slot) const;
  void note_slot(std::size_t slot, bool filled);

  RingPointer fills_;
  RingPointer clears_;
  std::vector<bool> filled_;
};

}  // namespace fabscope::btl
