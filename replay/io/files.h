#pragma once

// Reading files, and telling what they are.

#include "replay/io/output_file.h"

namespace fabscope {

enum class FileKind : std::uint8_t { capture, packets, text };

/// By content. Throws InputError, naming the file and the cause, if it is missing, unreadable,
/// empty or of no kind that Fabscope reads.
[[nodiscard]] FileKind file_kind(const std::filesystem::path& path);

/// Whether a file that starts so is no text.
[[nodiscard]] bool is_binary(ByteView head);

/// Up to `size` bytes. Throws InputError.
[[nodiscard]] Bytes read_head(const std::filesystem::path& path, std::size_t size);

/// A text file as UTF-8, also if it was saved as UTF-16. Throws InputError.
[[nodiscard]] std::string read_text(const std::filesystem::path& path);

/// Nothing if the file is missing. Throws InputError if it has more than 1 GiB.
[[nodiscard]] std::string read_whole(const std::filesystem::path& path);

/// The running program's own file.
[[nodiscard]] std::filesystem::path own_executable();

}  // namespace fabscope
