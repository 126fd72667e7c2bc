#pragma once

#include "app/gui/model/document.h"

namespace fabscope::gui {

/// A range of virtual addresses that a driver holds in place.
struct Pin {
  const Object* object = nullptr;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

/// A block of memory with all that pins and maps it.
struct MappedBlock {
  ObjectId id = ObjectId::none;
  const Object* block = nullptr;  ///< Null if the trace does not show it.
  std::vector<Pin> pins;
  std::vector<const Object*> mappings;  ///< By bus address.

  /// The kernel's stand-in traces a user's page by its own small record of the pin, so the block's
  /// address and size are not the page's.
  [[nodiscard]] bool stands_for_page() const {
    return block != nullptr && block->name == "pinned page of a user";
  }
  [[nodiscard]] BlockState extent() const {
    return block == nullptr || stands_for_page() ? BlockState() : *block->as<BlockState>();
  }
};

/// A device's window on the bus, such as a GPU's BAR1.
struct BusWindow {
  const Object* object = nullptr;
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t reserved = 0;
};

/// One node's way from virtual to bus addresses.
struct AddressMap {
  ObjectId node = ObjectId::none;
  std::vector<MappedBlock> blocks;      ///< By virtual address.
  std::vector<const Object*> mappings;  ///< By bus address.
  std::vector<BusWindow> windows;
};

/// At the current event. What has just ended stays for a while, so that stepping shows it go.
[[nodiscard]] std::vector<AddressMap> address_maps(Document& document);

}  // namespace fabscope::gui
