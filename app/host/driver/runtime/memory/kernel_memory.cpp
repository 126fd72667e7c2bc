#include "app/host/driver/runtime/memory/kernel_memory.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "core/base/input_error.h"
#include "core/transports/nvp2p/wire/interface.h"

namespace fabscope::driver {
namespace {

constexpr std::uint8_t forbidden = 0xfa;
/// What the kernel's debugging allocator fills a new block with.
constexpr std::uint8_t uninitialised = 0x5a;

KernelMemory* resident = nullptr;

void fill_extent(Extent extent, std::uint8_t byte) {
  std::memset(extent.bytes().data(), byte, extent.size);
}

}  // namespace

KernelMemory::~KernelMemory() {
  if (resident == this) resident = nullptr;
}

std::vector<Extent> KernelMemory::extents_in_use() const {
  std::vector<Extent> extents{image.globals()};
  const auto add = [&](Extent it) {
    extents.insert(extents.end(), {it, it.shadow(), it.unwritten_bits()});
  };
  std::ranges::for_each(heaps_, add);
  std::ranges::for_each(stacks_, add);
  return extents;
}

void KernelMemory::take_turn() {
  if (resident == this) return;
  if (KernelMemory* other = std::exchange(resident, this))
    for (const Extent extent : other->extents_in_use())
      other->saved_.insert(other->saved_.end(), extent.bytes().begin(), extent.bytes().end());
  ByteView rest = saved_.empty() ? image.fresh_globals() : ByteView(saved_);
  for (const Extent extent : extents_in_use()) {
    if (extent.size != 0) std::memcpy(extent.bytes().data(), rest.data(), extent.size);
    rest = rest.subspan(extent.size);
  }
  saved_.clear();
}

fabscope_module& KernelMemory::exports() {
  take_turn();
  for (std::size_t half = 0; half < heaps_.size(); ++half)
    image.exports().heap_tops[half] = heaps_[half].start + heaps_[half].size;
  return image.exports();
}

MutableBytes KernelMemory::at(Extent extent) {
  take_turn();
  return extent.bytes();
}

bool KernelMemory::may_touch(Extent extent, bool writes) {
  const auto holds = [&](Extent it) { return it.holds(extent.start, extent.size); };
  if (std::ranges::none_of(heaps_, holds) && !holds(image.globals()) &&
      std::ranges::none_of(stacks_, holds) &&
      (writes || !image.is_constant(extent.start, extent.size)))
    return false;
  const std::uint64_t end = extent.start + extent.size;
  const ByteView whole = at({extent.shadow().start, end / 8 - extent.start / 8});
  if (std::ranges::any_of(whole, [](std::uint8_t it) { return it != 0; })) return false;
  const std::uint8_t last = at(Extent{end, 1}.shadow())[0];
  return end % 8 == 0 || last == 0 || (last < 8 && last >= end % 8);
}

std::string KernelMemory::text_at(std::uint64_t address) {
  constexpr std::uint64_t longest = 256;
  // Most are string constants, whose ends need no search byte by byte.
  std::uint64_t size = image.is_constant(address, longest) ? longest : 0;
  while (size < longest && may_touch({address + size, 1}, false) && at({address + size, 1})[0] != 0)
    ++size;
  const std::string_view text = as_text(at({address, size}));
  return std::string(text.substr(0, text.find('\0')));
}

std::uint64_t KernelMemory::carve(const Room& room) {
  constexpr std::uint64_t page_size = 4096;
  constexpr std::uint64_t half_size = FABSCOPE_VMALLOC_START - FABSCOPE_HEAP_START;
  Extent& heap = heaps_[room.is_vmalloc ? 1 : 0];
  const std::uint64_t size = room.size;
  const std::uint64_t alignment = std::max(room.alignment, size >= page_size ? page_size : 64);
  if (size > half_size || size + alignment + page_size > half_size - heap.size) return 0;
  take_turn();
  const std::uint64_t bottom = heap.start + heap.size;
  const std::uint64_t start = nvp2p::round_up(bottom + redzone_size, alignment);
  const std::uint64_t top = nvp2p::round_up(start + size + redzone_size, 8);
  fill_extent(Extent{bottom, top - bottom}.shadow(), forbidden);
  fill_extent(Extent{start, size}.shadow(), 0);
  if (size % 8 != 0) fill_extent(Extent{start + size, 1}.shadow(), size % 8);
  fill_extent({start, size}, room.zeroed ? 0 : uninitialised);
  fill_extent(Extent{start, size}.unwritten_bits(), room.zeroed ? 0 : UINT8_MAX);
  heap.size = top - heap.start;
  return start;
}

Extent KernelMemory::carve_or_refuse(std::uint64_t size) {
  const std::uint64_t address = carve({size});
  if (address == 0) throw InputError("the module has used up the 1 GiB that a run may allocate");
  return {address, size};
}

void KernelMemory::poison(Extent block) {
  take_turn();
  fill_extent(block.shadow(), forbidden);
}

Extent KernelMemory::take_stack() {
  take_turn();
  if (!free_stacks_.empty()) {
    const Extent stack = free_stacks_.back();
    free_stacks_.pop_back();
    return stack;
  }
  if (stacks_.size() == Image::stack_count)
    throw InputError("more than 256 calls into the module are under way at once");
  const Extent stack = stacks_.emplace_back(
      FABSCOPE_STACKS_START + stacks_.size() * Image::stack_spacing + Image::stack_guard_size,
      Image::stack_spacing - Image::stack_guard_size);
  // An earlier run may have ended in the middle of a call.
  fill_extent(stack.shadow(), 0);
  fill_extent(stack.unwritten_bits(), 0);
  return stack;
}

}  // namespace fabscope::driver
