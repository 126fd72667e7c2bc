#include "app/host/driver/runtime/memory/heap.h"

namespace fabscope::driver {
namespace {

constexpr std::uint64_t max_block_size = 256U << 20U;
/// Linux may well give so much. It would refuse more, as we do.
constexpr std::uint64_t plausible_block_size = 64ULL << 30U;

std::string_view kind_of_address(std::uint64_t address) {
  constexpr std::uint64_t null_reach = 1U << 16U;
  if (address < null_reach) return "through a null pointer";
  if (address >> 48U == 0xdead) return "through an entry that was deleted from its list";
  if (address >> 48U == 0x5a5a || address >> 48U == 0xaaaa)
    return "through an uninitialised pointer";
  if (address < FABSCOPE_IMAGE_START || address >= FABSCOPE_HEAP_END)
    return "which is not the kernel's memory";
  if (address < FABSCOPE_STACKS_START) return "outside a global variable";
  return address < FABSCOPE_HEAP_START ? "outside a variable on the stack" : "outside any block";
}

}  // namespace

Heap::Heap(DriverTracer& driver_tracer, KernelMemory& memory, std::string_view name)
    : driver_tracer_(driver_tracer),
      memory_(memory),
      allocation_site_{FaultTarget::allocation, std::string(name)},
      command_site_{FaultTarget::command, std::string(name)} {}

std::uint64_t Heap::allocate(const Fiber& fiber, const fabscope_allocation& request) {
  const bool is_vmalloc = request.kind == FABSCOPE_VMALLOC || request.kind == FABSCOPE_VMALLOC_USER;
  const std::uint64_t address =
      request.size > max_block_size
          ? 0
          : memory_.carve({request.size, request.zeroed != 0, request.alignment, is_vmalloc});
  if (address == 0) {
    if (request.size <= plausible_block_size)
      driver_tracer_.complain(
          names::unsupported, &fiber,
          fmt::format("allocating {} bytes; a block has at most 256 MiB, and a run 1 GiB in all",
                      request.size));
    return 0;
  }
  Event event = driver_tracer_.noted({.action = Action::allocated}, &fiber);
  event.set(BlockCreation{.address = address, .size = request.size});
  const std::string name = request.name == nullptr
                               ? std::string(names::block_of).append(Note::of(event).function())
                               : memory_.text_at(reinterpret_cast<std::uint64_t>(request.name));
  event.name = name;
  FaultSite& site = request.weakness == FABSCOPE_FAIL_ALLOC ? allocation_site_ : command_site_;
  if (request.weakness != FABSCOPE_NEVER_FAILS &&
      driver_tracer_.is_struck(site, fiber, event, request.size)) {
    memory_.poison({address, request.size});
    return 0;
  }
  blocks_.emplace(address, Entry{driver_tracer_.tracer.emit_new(driver_tracer_.module, event),
                                 {address, request.size},
                                 request.kind,
                                 name});
  return address;
}

Heap::Entry Heap::free(const Fiber& fiber, std::uint64_t address) {
  const auto found = blocks_.find(address);
  if (found == blocks_.end() || found->second.is_mirror) {
    driver_tracer_.crash(&fiber,
                         fmt::format("it frees {:#x}, which {}", address,
                                     found == blocks_.end() ? "is not the start of a block"
                                                            : "belongs to the GPU's driver"));
    return {};
  }
  Entry& block = found->second;
  driver_tracer_.emit(block.subject, {.action = Action::freed}, &fiber);
  if (std::exchange(block.freed, true)) {
    driver_tracer_.panic();
    return {};
  }
  memory_.poison(block.extent);
  return block;
}

Heap::Entry Heap::block_at(std::uint64_t address) const {
  auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return {};
  const Entry& block = (--after)->second;
  return !block.freed && block.extent.holds(address, 1) ? block : Entry();
}

Extent Heap::mirror(const Block& block) {
  const Extent copy = memory_.carve_or_refuse(block.size());
  blocks_.emplace(copy.start,
                  Entry{block.subject().in(transport_name), copy, FABSCOPE_OWN, "copy", true});
  return copy;
}

bool Heap::check(const Fiber* fiber, Extent extent, bool writes) {
  if (extent.size == 0 || memory_.may_touch(extent, writes)) return true;
  report_access(fiber, extent, writes);
  return false;
}

void Heap::report_access(const Fiber* fiber, Extent extent, bool writes) {
  if (auto after = blocks_.upper_bound(extent.start); after != blocks_.begin()) {
    const auto& [start, block] = *--after;
    if (extent.start - start < block.extent.size + KernelMemory::redzone_size) {
      driver_tracer_.emit(block.subject,
                          Event{.action = writes ? Action::written : Action::read}.with(
                              MemoryAccess{.offset = extent.start - start, .size = extent.size}),
                          fiber);
      driver_tracer_.panic();
      return;
    }
  }
  driver_tracer_.crash(
      fiber, fmt::format("it {} {} bytes at {:#x}, {}", writes ? "writes" : "reads", extent.size,
                         extent.start, kind_of_address(extent.start)));
}

}  // namespace fabscope::driver
