#pragma once

#include <map>

#include "core/sim/bus.h"
#include "core/transports/roce/wire/units.h"

namespace fabscope::roce {

/// An adapter's registered memory. One key serves as L_Key and R_Key, a region's virtual address
/// is its bus address, and keys are not reused, so a stale one is always refused.
class MemoryKeys {
 public:
  Key add(BusAddress address, std::uint64_t size, std::uint32_t rights);
  void remove(Key key) { regions_.erase(key); }

  /// Whether the key covers the range with all those rights. No key is needed for 0 bytes.
  [[nodiscard]] bool allows(Key key, BusAddress address, std::uint64_t size,
                            std::uint32_t rights) const;

 private:
  struct Entry {
    BusAddress address;
    std::uint64_t size;
    std::uint32_t rights;
  };

  std::map<Key, Entry> regions_;
  std::uint32_t next_key_ = 0x101;
};

}  // namespace fabscope::roce
