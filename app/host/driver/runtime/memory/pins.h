#pragma once

#include "app/host/driver/runtime/memory/heap.h"
#include "core/transports/nvp2p/model/provider.h"

namespace fabscope::driver {

/// A module's calls of nv-p2p.h. It sees a copy of each table and DMA mapping at its own addresses,
/// which it may touch for exactly as long as the provider's lives.
class Pins : Immovable {
 public:
  /// Calls a function of the module's with its argument.
  using Invoke = std::function<Task<>(std::uint64_t function, std::uint64_t data)>;
  /// Where a page of the GPU's came from.
  struct Supplier {
    ObjectId pin = ObjectId::none;  ///< The newest that lives, or else the newest; none if never.
    bool is_shared = false;         ///< Several live pins have the page.

    bool operator==(const Supplier&) const = default;
  };

  Pins(DriverTracer& driver_tracer, KernelMemory& memory, Heap& heap, nvp2p::Provider& gpu,
       Invoke invoke)
      : provider(gpu),
        driver_tracer_(driver_tracer),
        memory_(memory),
        heap_(heap),
        invoke_(std::move(invoke)) {}

  nvp2p::Provider& provider;

  /// Does what the fiber's request says.
  Task<int> serve(const Fiber& fiber, ObjectId process);
  [[nodiscard]] Supplier supplier_of(std::uint64_t bus_address) const;
  /// Whether any pin may yet get a callback.
  [[nodiscard]] bool has_live() const;

 private:
  struct Table {
    nvp2p::PinPtr pin;
    Extent header;  ///< Both are empty until the driver can know of it.
    Extent pages;
  };
  using TablePtr = std::shared_ptr<Table>;

  Task<int> init_mapping(const Fiber& fiber);
  Task<int> get(const Fiber& fiber, ObjectId process);
  Task<int> map(const Fiber& fiber);
  int free_table(const Fiber& fiber);
  /// Brings the copy up to date, and the first time stores its address at `out`.
  void publish(const TablePtr& table, std::uint64_t out, const Fiber* fiber);
  void withdraw_if_freed(const Table& table);
  void store_pointer(std::uint64_t out, std::uint64_t pointer, const Fiber* fiber);
  /// What the argument of the fiber's request at that index points to. Anything but null or one
  /// of these is a crash.
  nvp2p::PinPtr table_at(const Fiber& fiber, std::size_t index);
  nvp2p::DmaMappingPtr mapping_at(const Fiber& fiber, std::size_t index);

  DriverTracer& driver_tracer_;
  KernelMemory& memory_;
  Heap& heap_;
  Invoke invoke_;
  std::map<std::uint64_t, TablePtr> tables_;
  std::map<std::uint64_t, nvp2p::DmaMappingPtr> mappings_;
  std::multimap<std::uint64_t, const nvp2p::Pin*> pins_by_page_;
};

}  // namespace fabscope::driver
