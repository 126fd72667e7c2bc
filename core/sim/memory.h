#pragma once

#include <map>
#include <memory>

#include "core/sim/faults.h"

namespace fabscope {

/// Bytes that lie behind another device's bus addresses, such as a GPU's. A block that stands for
/// them can be used by any transport, and each access is passed on.
class Aperture : public Immovable {
 public:
  /// False if the access was refused.
  virtual bool load(std::size_t offset, MutableBytes into) = 0;
  virtual bool store(std::size_t offset, ByteView from) = 0;
  /// A device is about to be given the block. False refuses the mapping.
  virtual bool attach() = 0;
  /// That mapping has ended.
  virtual void detach() = 0;
  /// The memory has been taken back, so every access is refused before it reaches a bus.
  [[nodiscard]] virtual bool revoked() const { return false; }
};

/// A node's real bytes. Pages exist only once written, and read as zero until then. The C++ object
/// outlives `free`, so that a later use is an event for the rules and never a crash.
class Block {
 public:
  static constexpr std::size_t page_size = 4096;

  Block(Subject subject, std::size_t size, std::uint64_t address = 0)
      : subject_(subject), address_(address), size_(size) {}

  [[nodiscard]] Subject subject() const { return subject_; }
  [[nodiscard]] std::uint64_t address() const { return address_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] bool holds(std::size_t offset, std::size_t count) const {
    return offset <= size_ && count <= size_ - offset;
  }

  /// Accesses without an event, for callers that emit a more telling one. The range must be held.
  /// Only an aperture can refuse, so a caller that made the block has nothing to check.
  bool load(std::size_t offset, MutableBytes into) const;  // NOLINT(modernize-use-nodiscard)
  bool store(std::size_t offset, ByteView from);

  /// If set, the block has no bytes of its own.
  std::unique_ptr<Aperture> aperture;

 private:
  Subject subject_;
  std::uint64_t address_;
  std::size_t size_;
  std::vector<Bytes> pages_;
};

using BlockPtr = std::shared_ptr<Block>;

/// The addresses that `size` bytes use up: whole pages, with a gap that catches an overrun.
[[nodiscard]] constexpr std::uint64_t span_of(std::size_t size) {
  return (size / Block::page_size + 1) * Block::page_size;
}

/// A node's allocator, and its processor's accesses.
class Memory : Immovable {
 public:
  Memory(Tracer& tracer, Faults& faults, std::string_view node_name);

  /// Zeroed memory, or null if a fault strikes.
  BlockPtr allocate(Subject parent, std::string_view name, std::size_t size);
  /// The same in an address space that the caller manages, such as a device's.
  BlockPtr allocate_at(Subject parent, std::string_view name, std::uint64_t address,
                       std::size_t size);
  /// Memory that no fault can refuse: what a caller had before the operation that uses it.
  BlockPtr provide(Subject parent, std::string_view name, std::size_t size);
  void free(const Block& block);

  /// An access outside the block, or one that its aperture refuses, returns false.
  bool read(const Block& block, std::size_t offset, MutableBytes into);
  bool write(Block& block, std::size_t offset, ByteView from);
  /// The same for a driver or library that copies from or to its caller's buffer. Such a buffer may
  /// have been freed or revoked, and the event lets a rule say so.
  [[nodiscard]] bool copy_from_caller(const Block& block, std::size_t offset, MutableBytes into);
  [[nodiscard]] bool copy_to_caller(Block& block, std::size_t offset, ByteView from);

 private:
  Tracer& tracer_;
  Faults& faults_;
  FaultSite site_;
  std::uint64_t next_address_ = 0xffff'8880'0000'0000;
};

}  // namespace fabscope
