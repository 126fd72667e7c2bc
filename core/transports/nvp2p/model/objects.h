#pragma once

// What the provider hands out. Callers keep these as they would keep pointers, and only read them.
// Each outlives what it stands for, so that passing a stale one is a finding and never a crash.

#include <list>

#include "core/transports/nvp2p/model/extent_list.h"
#include "core/transports/nvp2p/wire/interface.h"

namespace fabscope::nvp2p {

/// A function of the client's, and the `void *data` that it is called with.
struct Callback {
  std::function<Task<>()> function;  ///< Empty for NULL.
  std::uint64_t data = 0;
  ObjectId data_block = ObjectId::none;  ///< The block that `data` points into, if any.
};

/// A callback as the provider keeps it.
struct Registration {
  Callback callback;
  ObjectId client = ObjectId::none;  ///< The actor whose code it is.
  Subject subject;
};

/// Something that can end while a caller still points to it.
struct Referent {
  Subject subject;
  bool ended = false;
  /// The one thing that a caller may set.
  std::function<void()> on_end;

  void end() {
    ended = true;
    if (on_end) on_end();
  }
};

/// A P2P object: what a process's context on a GPU is to this interface.
struct Context {
  static constexpr VaSpace first_va_space{0xfe00};
  static constexpr std::uint32_t max_va_spaces = 0x100;

  Subject subject;
  Token token{};
  ObjectId process = ObjectId::none;
  Link link = Link::bar1;
  std::uint32_t va_space_count = 1;
  bool initialised = false;  ///< By `init_mapping`.
  bool closed = false;
  Registration on_destroy;

  [[nodiscard]] bool usable() const { return link != Link::proprietary || initialised; }
  [[nodiscard]] bool has(VaSpace space) const {
    return raw(space) - raw(first_va_space) < va_space_count;
  }
};

using ContextPtr = std::shared_ptr<Context>;

struct Pin;
using PinPtr = std::shared_ptr<Pin>;

/// GPU memory. It ends when it has been freed and no persistent pin holds it.
struct Allocation : Referent {
  std::string name;
  BlockPtr block;  ///< At its virtual address.
  ContextPtr context;
  VaSpace va_space{};
  bool freed = false;
  std::list<PinPtr> pins;  ///< Oldest first.
  /// By window and persistence.
  std::map<std::pair<ObjectId, bool>, ExtentList> extents;

  [[nodiscard]] GpuAddress address() const { return GpuAddress{block->address()}; }
  [[nodiscard]] bool holds(GpuAddress start, std::uint64_t length) const {
    return !freed && start >= address() && block->holds(raw(start) - block->address(), length);
  }
};

using AllocationPtr = std::shared_ptr<Allocation>;

/// A `struct pci_dev *`.
struct PciDevice {
  std::uint64_t pointer = 0;
  bool reaches_gpu = true;  ///< Whether the PCI topology allows peer traffic.
};

/// A `nvidia_p2p_dma_mapping *`.
struct DmaMapping : Referent {
  BlockPtr block;  ///< The structure, and then its addresses.
  std::weak_ptr<Pin> pin;
};

using DmaMappingPtr = std::shared_ptr<DmaMapping>;

/// A `nvidia_p2p_page_table *`, and the pin that it describes. The table can outlive the pin.
struct Pin : Referent, std::enable_shared_from_this<Pin> {
  enum class State : std::uint8_t { none, pinning, pinned, persistent, revoking, revoked, gone };

  BlockPtr table;  ///< The structure, and then the GPU's UUID.
  BlockPtr pages;  ///< The array of pointers, and then the pages.
  bool table_freed = false;
  std::vector<DmaMappingPtr> mappings;
  std::vector<BusAddress> addresses;

  State state = State::none;
  ObjectId provider = ObjectId::none;
  Subject holder;
  ContextPtr context;
  bool forced_bar1 = false;
  bool cacheable = false;
  std::uint64_t offset = 0;  ///< In its allocation.
  std::uint64_t length = 0;
  /// Both are null once it has ended.
  Allocation* allocation = nullptr;
  ExtentList* extents = nullptr;
  std::list<PinPtr>::iterator place;  ///< Among its allocation's pins.
  Registration on_free;
  Seq ended_at = Seq::none;
};

/// The values of those pointers, with 0 for NULL.
[[nodiscard]] inline std::uint64_t pointer_of(const PinPtr& pin) {
  return pin ? pin->table->address() : 0;
}
[[nodiscard]] inline std::uint64_t pointer_of(const DmaMappingPtr& mapping) {
  return mapping ? mapping->block->address() : 0;
}

}  // namespace fabscope::nvp2p
