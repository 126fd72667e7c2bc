#pragma once

#include "core/trace/event.h"

namespace fabscope::scif {

enum class Index : std::uint8_t { read, write };

/// Where one end of a ring finds the data and the published indices.
class RingMemory : public Immovable {
 public:
  virtual std::uint32_t load_index(Index index) = 0;
  virtual void store_index(Index index, std::uint32_t value) = 0;
  virtual void load(std::uint32_t offset, MutableBytes into) = 0;
  virtual void store(std::uint32_t offset, ByteView from) = 0;

  /// Both shadows start again at `offset`.
  virtual void shadows_set(std::uint32_t offset) = 0;
  virtual void shadow_moved(Index index, std::uint32_t from, std::uint32_t to) = 0;
};

/// One end of a byte ring: `struct micscif_rb`. A published index that no correct peer could have
/// written is ignored, so that the peer cannot lead this end outside the ring.
class Ring {
 public:
  /// `own` is the index that this end advances.
  Ring(RingMemory& memory, Index own) : memory_(&memory), own_(own) {}

  /// Loads both shadows. `size` is a power of two.
  void init(std::uint32_t size);
  void reset();

  std::uint32_t space();
  /// Writes all or nothing. The consumer sees nothing until `commit`.
  bool write(ByteView bytes);
  void commit() { memory_->store_index(Index::write, write_); }

  /// Looks at the published index only if it knows of fewer than `wanted`, so it may understate.
  std::uint32_t count(std::size_t wanted);
  /// Reads all or nothing. The space is not freed until `update_read_ptr`.
  bool get_next(MutableBytes into);
  void update_read_ptr() { memory_->store_index(Index::read, read_); }

  // Whether `space` and `count` would give any. They move no shadow.
  [[nodiscard]] bool has_space() const { return distance(latest_read(), write_) != size_ - 1; }
  [[nodiscard]] bool has_bytes() const { return read_ != write_ || read_ != latest_write(); }

 private:
  // The peer's published index, or the shadow if that is impossible.
  [[nodiscard]] std::uint32_t latest_read() const;
  [[nodiscard]] std::uint32_t latest_write() const;
  [[nodiscard]] std::uint32_t distance(std::uint32_t from, std::uint32_t to) const {
    return (to - from) & (size_ - 1);
  }
  void move(Index index, std::size_t to);

  RingMemory* memory_;
  Index own_;
  std::uint32_t size_ = 1;
  std::uint32_t read_ = 0;
  std::uint32_t write_ = 0;
};

}  // namespace fabscope::scif
