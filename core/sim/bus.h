#pragma once

#include <deque>

#include "core/sim/memory.h"

namespace fabscope {

enum class BusAddress : std::uint64_t { none = 0 };

[[nodiscard]] constexpr BusAddress operator+(BusAddress address, std::uint64_t offset) {
  return BusAddress{raw(address) + offset};
}

/// Where a posted write ends: memory behind a bus, or a device's registers.
class WriteTarget : public Immovable {
 public:
  virtual void land(BusAddress address, ByteView bytes) = 0;
};

/// Where a device got an address that the maker of its mapping did not give it.
struct Provenance {
  ObjectId via = ObjectId::none;     ///< The address is good only while this object lives.
  ObjectId issuer = ObjectId::none;  ///< The actor that handed it to the device.
};

/// A node's table of bus mappings, through which every DMA goes. Outside the devices' own windows,
/// addresses are never reused, so a stale one is always noticed.
class Bus final : public WriteTarget {
 public:
  Bus(Tracer& tracer, Faults& faults, Subject node, std::string_view node_name);

  /// Maps `size` bytes of `block` from `offset`. Gives `none` if a fault strikes, or the block's
  /// aperture refuses.
  BusAddress map(Subject parent, std::string_view name, const BlockPtr& block, std::size_t size,
                 Direction direction, std::size_t offset = 0);
  /// Sets addresses aside for a device's BAR. All are reserved before anything is mapped.
  BusAddress reserve_window(std::uint64_t size);
  /// As `map`, at free addresses of such a window, which its device chooses and may reuse.
  BusAddress map_at(BusAddress address, Subject parent, std::string_view name,
                    const BlockPtr& block, std::size_t size, Direction direction,
                    std::size_t offset);
  void unmap(BusAddress address, std::size_t size, Direction direction);

  /// Whether one live mapping holds the range. It is no access, and no event.
  [[nodiscard]] bool covers(BusAddress address, std::size_t size) const;

  /// A device reads. As an IOMMU would, the bus refuses what no live mapping allows.
  bool dma_read(BusAddress address, MutableBytes into, Provenance provenance = {});
  bool dma_write(BusAddress address, ByteView bytes, Provenance provenance = {});
  /// A device's posted write arrives.
  void land(BusAddress address, ByteView bytes) override { dma_write(address, bytes); }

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

  static constexpr std::uint64_t windows_start = 0xe000'0000;

  /// The mapping, live or released, in which the address lies, and its offset there.
  [[nodiscard]] std::pair<const Mapping*, std::size_t> look_up(BusAddress address) const;
  Translation translate(Action action, BusAddress address, std::size_t size, Provenance provenance);

  Tracer& tracer_;
  Faults& faults_;
  Subject node_;
  FaultSite site_;
  std::map<BusAddress, Mapping> table_;
  std::deque<BusAddress> released_;
  std::uint64_t windows_end_ = windows_start;
  /// One range for each direction, so that an address shows what it is for.
  std::array<std::uint64_t, 4> next_address_{0x3000'0000'0000, 0x1'0000, 0x1000'0000'0000,
                                             0x2000'0000'0000};
};

}  // namespace fabscope
