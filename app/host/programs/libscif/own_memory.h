#pragma once

// What only the program itself can find out about its memory, or do to it.

#include <cstddef>
#include <cstdint>

namespace fabscope::client {

inline constexpr std::size_t scif_page_size = 4096;

/// As the machine numbers them.
enum class Access : std::uint8_t { faults, usable, shareable };

/// Whether the kernel could read the range, or write it.
[[nodiscard]] bool is_usable(const void* address, std::size_t size, bool written);

/// Moves whole pages, with their contents, to a file that the peer can map as well. A child of
/// `fork` still gets a copy of its own. Pages of a shared file are left as they are.
[[nodiscard]] Access share_pages(void* address, std::size_t size, bool written);

}  // namespace fabscope::client
