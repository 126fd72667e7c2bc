#pragma once

#include "core/scenario/operation.h"
#include "core/transports/roce/model/memory_keys.h"
#include "core/transports/roce/model/port.h"

namespace fabscope::roce {

/// Memory that is registered with one adapter.
class Region final : public Resource {
 public:
  static constexpr std::string_view type_name = "roce.region";

  struct Setup {
    std::string_view name;
    BlockPtr block;  ///< Null for fresh memory of `size` bytes, with test data.
    std::size_t size = 0;
    std::uint32_t rights = 0;
  };

  /// Null if the memory cannot be mapped.
  static std::shared_ptr<Region> create(Port& port, MemoryKeys& keys, const Setup& setup);

  Region(Port& owner, MemoryKeys& keys) : port(owner), keys_(keys) {}
  void deregister();

  Port& port;
  BusAddress address = BusAddress::none;
  Key key{};

 private:
  MemoryKeys& keys_;
  BlockPtr block_;
  bool owns_block_ = false;
};

}  // namespace fabscope::roce
