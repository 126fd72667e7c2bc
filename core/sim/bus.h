#pragma once

#include <deque>

#include "core/sim/memory.h"

namespace fabscope {

enum class BusAddress : std::uint64_t { none = 0 };

[[nodiscard]] constexpr BusAddress operator+(BusAddress address, std::uint64_t offset) {
  return BusAddress{raw(address) + offset};
}

/// Where a posted write ends: memory behind a bus, or a device's registers.
class WriteTarget : public Pinned {
 public:
  virtual void land(BusAddress address, ByteView bytes) = 0;
};

/// A node's table of bus mappings, through which every DMA goes. Addresses are never reused, so a
/// stale one is always noticed.
class Bus final : public WriteTarget {
 public:
  Bus(Tracer& tracer, Faults& faults, Subject node, std::string_view node_name);

  /// Maps `size` bytes of `block` from `offset`. Gives `none` if a fault strikes.
  BusAddress map(Subject parent, std::string_view name, const BlockPtr& block, std::size_t size,
                 Direction direction, std::size_t offset = 0);
  void unmap(BusAddress address, std::size_t size, Direction direction);

  /// Whether one live mapping holds the range. It is no access, and no event.
  [[nodiscard]] bool covers(BusAddress address, std::size_t size) const;

  /// A device reads. As an IOMMU would, the bus refuses what no live mapping allows.
  bool dma_read(BusAddress address, MutableBytes into);
  /// A device's posted write arrives.
  void land(BusAddress address, ByteView bytes) override;

 private:
  struct Mapping {
    Subject subject;
    BlockPtr block;  ///< Null once unmapped.
    std::size_t size;
    Direction direction;
    std::size_t offset;
  };
  struct Translation {
    Block* block = nullptr;
    std::size_t offset = 0;
  };
  /// Released mappings stay in the table this long, so that a late access can name them.
  static constexpr std::size_t released_history = 256;

  Translation translate(Action action, BusAddress address, std::size_t size);

  Tracer& tracer_;
  Faults& faults_;
  Subject node_;
  FaultSite site_;
  std::map<BusAddress, Mapping> table_;
  std::deque<BusAddress> released_;
  /// One window for each direction, so that an address shows what it is for.
  std::array<std::uint64_t, 4> next_address_{0x3000'0000'0000, 0x1'0000, 0x1000'0000'0000,
                                             0x2000'0000'0000};
};

}  // namespace fabscope
