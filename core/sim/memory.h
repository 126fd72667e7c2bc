#pragma once

#include <map>
#include <memory>

#include "core/sim/faults.h"

namespace fabscope {

/// A node's real bytes. Pages exist only once written, and read as zero until then. The C++ object
/// outlives `free`, so that a later use is an event for the rules and never a crash.
class Block {
 public:
  static constexpr std::size_t page_size = 4096;

  Block(Subject subject, std::size_t size) : subject_(subject), size_(size) {}

  [[nodiscard]] Subject subject() const { return subject_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool holds(std::size_t offset, std::size_t count) const {
    return offset <= size_ && count <= size_ - offset;
  }

  /// Accesses without an event, for callers that emit a more telling one. The range must be held.
  void load(std::size_t offset, MutableBytes into) const;
  void store(std::size_t offset, ByteView from);

 private:
  Subject subject_;
  std::size_t size_;
  std::vector<Bytes> pages_;
};

using BlockPtr = std::shared_ptr<Block>;

/// A node's allocator, and its processor's accesses.
class Memory : Pinned {
 public:
  Memory(Tracer& tracer, Faults& faults, std::string_view node_name);

  /// Zeroed memory, or null if a fault strikes.
  BlockPtr allocate(Subject parent, std::string_view name, std::size_t size);
  /// Memory that no fault can refuse: what a caller had before the operation that uses it.
  BlockPtr provide(Subject parent, std::string_view name, std::size_t size);
  void free(const Block& block);

  /// An access outside the block does nothing and returns false.
  bool read(const Block& block, std::size_t offset, MutableBytes into);
  bool write(Block& block, std::size_t offset, ByteView from);

 private:
  [[nodiscard]] Event allocation_event(std::string_view name, std::size_t size) const;

  Tracer& tracer_;
  Faults& faults_;
  FaultSite site_;
  std::uint64_t next_address_ = 0xffff'8880'0000'0000;
};

}  // namespace fabscope
