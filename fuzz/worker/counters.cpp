#include "fuzz/worker/counters.h"

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)
extern "C" {
[[gnu::weak]] void __real___sanitizer_cov_8bit_counters_init(std::uint8_t*, std::uint8_t*);
[[gnu::weak]] void __real___sanitizer_cov_pcs_init(const std::uintptr_t*, const std::uintptr_t*);
}

namespace {

// Set before any constructor of ours has run.
constinit std::span<std::uint8_t> all_counters;
constinit std::span<const std::uintptr_t> all_places;  ///< An address and flags for each counter.

void watch_counters(std::size_t first, std::size_t count) {
  if (count != 0)
    fabscope::worker::watch_counters_of(all_counters.subspan(first, count), &all_places[2 * first]);
}

}  // namespace

extern "C" void __wrap___sanitizer_cov_8bit_counters_init(std::uint8_t* begin, std::uint8_t* end) {
  all_counters = {begin, end};
}

extern "C" void __wrap___sanitizer_cov_pcs_init(const std::uintptr_t* begin,
                                                const std::uintptr_t* end) {
  all_places = {begin, end};
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl*, readability-identifier-naming)

namespace fabscope::worker {

void watch_all_counters() { watch_counters(0, all_counters.size()); }

void watch_counters_of(std::span<std::uint8_t> counters, const std::uintptr_t* places) {
  if (__real___sanitizer_cov_pcs_init == nullptr) return;
  __real___sanitizer_cov_8bit_counters_init(counters.data(), counters.data() + counters.size());
  __real___sanitizer_cov_pcs_init(places, places + 2 * counters.size());
}

void clear_counters() { std::ranges::fill(all_counters, 0); }

// Checking each read would make this ten times as slow.
__attribute__((no_sanitize("address", "undefined"))) void watch_touched_counters() {
  constexpr std::size_t block_size = 512;
  static std::vector<bool> watched((all_counters.size() + block_size - 1) / block_size);
  for (std::size_t block = 0; block < watched.size(); ++block) {
    if (watched[block]) continue;
    const std::size_t first = block * block_size;
    const std::size_t count = std::min(block_size, all_counters.size() - first);
    const std::uint8_t* counters = &all_counters[first];
    std::uint8_t touched = 0;
    for (std::size_t index = 0; index < count; ++index) touched |= counters[index];
    if (touched == 0) continue;
    watched[block] = true;
    watch_counters(first, count);
  }
}

}  // namespace fabscope::worker
