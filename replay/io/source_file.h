#pragma once

// The source files of a user's driver or program: reading one whose name cannot be trusted, and
// telling later whether it is still the one that was built.

#include <filesystem>
#include <span>
#include <vector>

namespace fabscope {

inline constexpr std::size_t max_source_size = std::size_t{4} << 20U;

/// Whether it ends as a file of C, C++, CUDA, Fortran or Rust does.
[[nodiscard]] bool is_source_name(const std::filesystem::path& path);

/// Throws InputError unless it is a regular file of text, of a bounded size, with such a name. A
/// link is refused, so give the canonical path.
[[nodiscard]] std::string read_source_text(const std::filesystem::path& path);

/// Where a file may be now if its tree has been moved to `folder`, the longest path first.
[[nodiscard]] std::vector<std::filesystem::path> places_below(const std::filesystem::path& folder,
                                                              const std::filesystem::path& file);

/// C's comments become spaces, so lines and columns stay where they are.
[[nodiscard]] std::string without_comments(std::string text);

/// Where a source file was, and what it held.
struct SourceStamp {
  std::filesystem::path path;  ///< Absolute.
  std::string hash;            ///< Empty if it could not be read.
  /// It was written after its code was built, so the hash may not be of what ran.
  bool is_newer = false;

  static SourceStamp of(const std::filesystem::path& file, std::filesystem::file_time_type built);
  [[nodiscard]] static std::string hash_of(std::string_view text);

  auto operator<=>(const SourceStamp&) const = default;
};

/// A line for each: the hash or "-", a "+" if it is newer, a space, and the path.
[[nodiscard]] std::string text_of_stamps(std::span<const SourceStamp> stamps);
/// Leaves out lines that make no sense.
[[nodiscard]] std::vector<SourceStamp> stamps_in(std::string_view text);

/// In a module's file, that text follows this, and ends at the last line.
inline constexpr std::string_view module_stamps_mark = "\nfabscope sources\n";
/// Nothing if the file has none, or is no longer the module with that hash.
[[nodiscard]] std::string stamps_of_module(const std::filesystem::path& module,
                                           std::string_view hash);

}  // namespace fabscope
