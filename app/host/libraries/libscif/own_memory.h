#pragma once

// What only the program itself can find out about its memory, or do to it.

#include <cstddef>

#include "core/transports/scif/hosted/calls.h"

namespace fabscope::client {

inline constexpr std::size_t scif_page_size = 4096;

using scif::calls::Access;

/// Whether the kernel could read the range, or write it.
[[nodiscard]] bool is_usable(const void* address, std::size_t size, bool written);

/// Moves whole pages, with their contents, to a file that the peer can map as well. A child of
/// `fork` still gets a copy of private ones, shares shared ones, and gets none after MADV_DONTFORK.
/// Pages that another process may have, those of a shared file too, are left as they are.
[[nodiscard]] Access share_pages(void* address, std::size_t size, bool written);

/// As MADV_DONTFORK, for the library's own mappings.
void withhold_from_children(void* address, std::size_t size);

/// Says that a mapping is about to be put there, perhaps in place of the program's own memory.
void note_replacement(void* address, std::size_t size);
/// As `munmap`, but where a mapping has replaced memory it leaves fresh pages. Intel's samples map
/// over a block of the heap, and a hole there would crash this library's next allocation.
[[nodiscard]] int unmap_pages(void* address, std::size_t size);

}  // namespace fabscope::client
