#pragma once

// Making files so that neither a failure nor a second writer harms what is there.

#include <filesystem>

#include "replay/io/unfinished_file.h"

namespace fabscope {

enum class Overwrite : bool { refuse, allow };

/// A file being made. An existing one is refused or, if allowed, replaced only by `commit`; until
/// then it is untouched. Without `commit` or `keep`, nothing new is left behind. A path that
/// another OutputFile is making, in any process, is always refused.
class OutputFile : Immovable {
 public:
  /// The file is never seen without its `first_contents`. Throws InputError, as does `commit`.
  OutputFile(std::filesystem::path path, Overwrite overwrite, ByteView first_contents = {});
  ~OutputFile() override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Where to write. It exists, and has only the first contents.
  [[nodiscard]] const std::filesystem::path& working_path() const { return working_path_; }
  /// What has been written is worth having even if the rest fails, unless it would replace a file.
  void keep();
  /// Waits for the disk, so that the writer's own sync, which reports any failure, will be short.
  /// Another thread may call it, but not beside `commit`.
  void sync_early() const;
  void commit();
  /// Writes the whole contents and commits.
  void commit(std::string_view contents);

 private:
  /// An open file, whose lock tells other writers to keep away.
  class Claim : Immovable {
   public:
    ~Claim() override { release(); }
    /// Owns the descriptor. False if another writer has the file.
    bool take(int descriptor);
    void release();
    [[nodiscard]] int descriptor() const { return descriptor_; }

   private:
    int descriptor_ = -1;
  };

  /// False if the path exists.
  static bool create(const std::filesystem::path& path, ByteView contents, Claim& claim);

  std::filesystem::path path_;
  std::filesystem::path target_;  ///< The file to replace, with links followed.
  std::filesystem::path working_path_;
  Claim claim_;
  Claim replacement_claim_;
  bool kept_ = false;
  std::optional<UnfinishedFile> unfinished_;
};

/// False if it fails, and `errno` then says why.
[[nodiscard]] bool write_all(int descriptor, ByteView bytes);

/// Makes or replaces the file in one step. Throws InputError.
void write_whole(const std::filesystem::path& path, std::string_view contents);

/// With its parents. Throws InputError.
void make_folder(const std::filesystem::path& path);

/// A private folder that is removed with all that it holds.
class TemporaryFolder : Immovable {
 public:
  TemporaryFolder();
  ~TemporaryFolder() override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
  std::optional<UnfinishedFile> unfinished_;
};

}  // namespace fabscope
