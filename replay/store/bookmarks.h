#pragma once

// Notes on events. They are the only later edit of a capture, and lie outside its digest.

#include <filesystem>
#include <map>

#include "core/trace/event.h"

namespace fabscope {

using Bookmarks = std::map<Seq, std::string>;

inline constexpr std::size_t max_bookmark_count = 10'000;
inline constexpr std::size_t max_note_size = 4096;

/// None if the file is missing, or has none that can be read.
[[nodiscard]] Bookmarks read_bookmarks(const std::filesystem::path& database);

/// Sets those in `changed` and takes away the one at `removed`, leaving all others, which another
/// window may have made. The file has to exist. Throws InputError.
void write_bookmarks(const std::filesystem::path& database, const Bookmarks& changed,
                     Seq removed = Seq::none);

}  // namespace fabscope
