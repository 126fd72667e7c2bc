#include "app/main/heap.h"

#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>

namespace fabscope {

void prepare_heap() {
#ifdef M_TOP_PAD
  constexpr int mebibyte = 1 << 20;
  constexpr int huge_page = 2 * mebibyte;
  constexpr int reserve = 64 * mebibyte;
  mallopt(M_MMAP_THRESHOLD, reserve / 4);
  mallopt(M_TRIM_THRESHOLD, 2 * reserve);
  mallopt(M_TOP_PAD, reserve);
  // A short command stays within this first block, and so never has a huge page cleared for it.
  void* volatile first = std::malloc(huge_page);
  const auto start = reinterpret_cast<std::uintptr_t>(first) / huge_page * huge_page + huge_page;
  std::free(first);
  auto* const end = static_cast<char*>(sbrk(0));
  const std::uintptr_t size = reinterpret_cast<std::uintptr_t>(end) - start;
  // It is out of range if the block did not come from there.
  if (size <= reserve + huge_page) madvise(end - size, size, MADV_HUGEPAGE);
  mallopt(M_TOP_PAD, huge_page);
#endif
}

}  // namespace fabscope
