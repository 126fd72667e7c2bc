#pragma once

#include "app/host/driver/runtime/memory/pins.h"

namespace fabscope::driver {

/// The bus addresses that a module has given to processes and devices. An owner is a process's
/// addresses, or a region that a device knows.
class Mappings : Immovable {
 public:
  /// `pins` is null without a GPU.
  Mappings(DriverTracer& driver_tracer, const Pins* pins)
      : driver_tracer_(driver_tracer), pins_(pins) {}

  /// Gives 0 or a negative errno.
  int map(const Fiber& fiber, std::uint64_t owner, Extent place, std::uint64_t bus_address,
          bool for_device);
  void unmap(const Fiber& fiber, std::uint64_t owner, Extent place);
  void map_alike(std::uint64_t owner, std::uint64_t new_owner, Extent place);
  /// Of the first byte of `place`, or else of some other that is mapped.
  [[nodiscard]] std::optional<std::uint64_t> bus_address(std::uint64_t owner, Extent place) const;
  /// A device reaches memory, with addresses that it has from the module.
  bool dma(Extent on_bus, bool writes);

 private:
  struct Range {
    Extent place;
    std::uint64_t bus_address = 0;
    bool for_device = false;
    Pins::Supplier supplier;
    std::string stack;  ///< Where it was mapped, also for what remains of it or is inherited.
    Subject subject;    ///< Only pages of the GPU are traced.
  };

  void add(std::uint64_t owner, Range range);
  [[nodiscard]] Pins::Supplier supplier_of(std::uint64_t bus_address) const;
  [[nodiscard]] std::uint64_t page_bytes() const;
  [[nodiscard]] bool is_in_bar1(std::uint64_t bus_address) const;

  DriverTracer& driver_tracer_;
  const Pins* pins_;
  std::map<std::uint64_t, std::vector<Range>> ranges_;  ///< By owner.
};

}  // namespace fabscope::driver
