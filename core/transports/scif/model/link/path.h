#pragma once

#include "core/trace/layout.h"
#include "core/transports/scif/model/station.h"

namespace fabscope::scif {

/// One life of the PCIe mappings between two nodes. When either end takes its mappings down,
/// nothing more gets through, not even what is in flight.
struct Wire {
  std::uint64_t serial = 0;
  bool cut = false;
  bool endpoints_cut = false;  ///< Only the node queue pair still works.
  /// For each direction, the events that sent the messages in its ring.
  std::array<std::deque<Seq>, 2> sendings;
};

/// One node's way into the memory of another, or into its own. The peer chooses the addresses, so
/// an access that no mapping covers is refused.
struct Path {
  Station* near = nullptr;
  Station* far = nullptr;
  std::shared_ptr<Wire> wire;
  bool for_endpoint = false;

  [[nodiscard]] bool open() const {
    return wire && !wire->cut && !(for_endpoint && wire->endpoints_cut);
  }
  [[nodiscard]] bool reaches(BusAddress address, std::size_t size) const {
    return open() && far->node.bus.covers(address, size);
  }

  [[nodiscard]] bool read(BusAddress address, MutableBytes into) const;
  void write_now(BusAddress address, ByteView bytes) const;
  /// The write is made `times` in a row.
  void post(BusAddress address, Bytes bytes, unsigned times = 1) const;
  void post_field(BusAddress base, const BitField& field, std::uint64_t value,
                  unsigned times = 1) const;
  void ring(Doorbell doorbell) const;
};

}  // namespace fabscope::scif
