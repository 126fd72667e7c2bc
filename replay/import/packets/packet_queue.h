#pragma once

#include "core/transports/roce/capture/packet_tracer.h"

namespace fabscope {

/// The latest few packets of a capture, outlined. They wait while a tracer fetches their
/// connections from memory.
class PacketQueue {
 public:
  struct Entry {
    roce::CapturedPacket captured;
    std::size_t input = 0;
    roce::Packet packet;
  };

  [[nodiscard]] bool empty() const { return taken_count_ == added_count_; }
  [[nodiscard]] bool full() const { return added_count_ - taken_count_ == capacity; }

  /// Copies the bytes. It must not be full.
  void add(const roce::CapturedPacket& captured, std::size_t input,
           const roce::PacketTracer& tracer) {
    const std::size_t place = added_count_++ % capacity;
    Entry& entry = entries_[place];
    bytes_[place].assign(captured.bytes.begin(), captured.bytes.end());
    entry.captured = captured;
    entry.captured.bytes = bytes_[place];
    entry.input = input;
    // An assignment would copy it.
    new (&entry.packet) roce::Packet(roce::outline(captured.framing, bytes_[place]));
    const auto earlier = [&](std::size_t count) -> const roce::Packet& {
      return entries_[(place + capacity - count) % capacity].packet;
    };
    tracer.foresee(earlier(5), earlier(3), earlier(1));
  }

  /// The oldest, which lasts until the next is added.
  Entry& take() { return entries_[taken_count_++ % capacity]; }

 private:
  static constexpr std::size_t capacity = 8;

  std::array<Entry, capacity> entries_;
  std::array<Bytes, capacity> bytes_;
  std::size_t added_count_ = 0;
  std::size_t taken_count_ = 0;
};

}  // namespace fabscope
