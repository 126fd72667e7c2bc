#include "app/host/driver/runtime/memory/user_memory.h"

#include <cerrno>

namespace fabscope::driver {

UserMemory::UserMemory(DriverTracer& driver_tracer, KernelMemory& memory, std::string_view name)
    : driver_tracer_(driver_tracer),
      memory_(memory),
      site_{FaultTarget::user_copy, std::string(name)} {}

std::uint64_t UserMemory::take_addresses(std::uint64_t size) {
  return std::exchange(next_address_, next_address_ + span_of(size) + Block::page_size);
}

std::uint64_t UserMemory::expose(const BlockPtr& block) {
  for (const auto& [address, other] : blocks_)
    if (other == block) return address;
  return blocks_.emplace(take_addresses(block->size()), block).first->first;
}

UserMemory::Buffer UserMemory::buffer_at(std::uint64_t address) const {
  auto after = blocks_.upper_bound(address);
  if (after == blocks_.begin()) return {};
  const auto& [start, block] = *--after;
  if (address - start >= nvp2p::round_up(block->size(), Block::page_size)) return {};
  return {start, block};
}

bool UserMemory::is_struck(const Fiber& fiber, bool to_user, std::uint64_t size) {
  const Event call{.action = Action::called, .name = to_user ? "copy_to_user" : "copy_from_user"};
  return driver_tracer_.is_struck(site_, fiber, call, size);
}

std::int64_t UserMemory::copy(const Fiber& fiber) {
  const auto& arguments = fiber.request().arguments;
  const Extent kernel{arguments[0], arguments[2]};
  const bool to_user = arguments[3] != 0;
  if (kernel.size == 0) return 0;
  const auto [start, block] = buffer_at(arguments[1]);
  const std::uint64_t offset = arguments[1] - start;
  if (!block || !block->holds(offset, kernel.size) || !memory_.may_touch(kernel, !to_user) ||
      is_struck(fiber, to_user, kernel.size))
    return -EFAULT;
  const MutableBytes bytes = memory_.at(kernel);
  // An ioctl's structure is no object of the trace. A scenario's buffer is, and may have been
  // freed.
  Memory& host = driver_tracer_.node.memory;
  bool copied = false;
  if (!block->subject().exists())
    copied = to_user ? block->store(offset, bytes) : block->load(offset, bytes);
  else
    copied = to_user ? host.copy_to_caller(*block, offset, bytes)
                     : host.copy_from_caller(*block, offset, bytes);
  return copied ? 0 : -EFAULT;
}

}  // namespace fabscope::driver
