#pragma once

#include <filesystem>

#include "core/trace/event.h"

namespace fabscope {

enum class FileKind : std::uint8_t { capture, packets, text };

/// By content. Throws InputError, naming the file and the cause, if it is missing, unreadable,
/// empty or of no kind that Fabscope reads.
[[nodiscard]] FileKind file_kind(const std::filesystem::path& path);

/// Up to `size` bytes. Throws InputError.
[[nodiscard]] Bytes read_head(const std::filesystem::path& path, std::size_t size);

/// A text file as UTF-8, also if it was saved as UTF-16. Throws InputError.
[[nodiscard]] std::string read_text(const std::filesystem::path& path);

enum class Overwrite : bool { refuse, allow };

/// A file being made. An existing one is refused or, if allowed, replaced only by `commit`; until
/// then it is untouched. Without `commit` or `keep`, nothing new is left behind.
class OutputFile : Pinned {
 public:
  OutputFile(std::filesystem::path path, Overwrite overwrite);
  ~OutputFile() override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Where to write. It exists and is empty.
  [[nodiscard]] const std::filesystem::path& working_path() const { return working_path_; }
  /// What has been written is worth having even if the rest fails, unless it would replace a file.
  void keep() { kept_ = working_path_ == path_; }
  void commit();
  /// Writes the whole contents and commits.
  void commit(std::string_view contents);

 private:
  std::filesystem::path path_;
  std::filesystem::path target_;  ///< The file to replace, with links followed.
  std::filesystem::path working_path_;
  bool kept_ = false;
};

/// A private folder that is removed with all that it holds.
class TemporaryFolder : Pinned {
 public:
  TemporaryFolder();
  ~TemporaryFolder() override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace fabscope
