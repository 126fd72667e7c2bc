#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <vector>

namespace fabscope::gui {

struct SourceText {
  std::filesystem::path path;
  std::string text;
  std::string hash;
  std::vector<std::string> lines;       ///< With spaces for tabs.
  std::vector<std::string> code_lines;  ///< The same, with spaces for comments too.
};

/// The folders in which the user lets the window read source files, and the only way that it reads
/// one. A capture may name any path, so one outside them is not even looked at.
class SourceFolders {
 public:
  struct Folder {
    std::filesystem::path path;
    bool is_new = false;  ///< It was confirmed in this window, and not just remembered.
  };
  /// Neither, if there is no such file.
  struct Reading {
    std::shared_ptr<const SourceText> source;
    std::string refusal;
  };

  /// Without a `state_folder` nothing is remembered, and the `given` ones never are. Throws
  /// InputError if one of those is no folder.
  SourceFolders(std::filesystem::path state_folder, std::span<const std::string> given);

  /// The latest first.
  [[nodiscard]] std::span<const Folder> all() const { return folders_; }
  /// By its name alone.
  [[nodiscard]] bool covers(const std::filesystem::path& path) const;
  /// Both throw InputError.
  void confirm(const std::filesystem::path& folder);
  void forget(const std::filesystem::path& folder);

  [[nodiscard]] Reading read(const std::filesystem::path& file);
  /// Looks whether a file that was asked for has changed, come or gone, which it returns.
  bool poll();
  /// It changes whenever `read` may give something else.
  [[nodiscard]] std::uint64_t version() const { return version_; }

 private:
  using Look = std::pair<std::filesystem::file_time_type, std::uintmax_t>;

  static Look look_at(const std::filesystem::path& file);
  [[nodiscard]] Reading read_anew(const std::filesystem::path& file) const;
  [[nodiscard]] std::vector<std::string> remembered() const;
  void remember(const std::filesystem::path& folder, bool is_confirmed) const;
  std::filesystem::path add(const std::filesystem::path& folder);
  void note_change();

  std::filesystem::path state_folder_;
  std::vector<Folder> folders_;
  std::map<std::filesystem::path, std::pair<Look, Reading>> readings_;
  std::uint64_t version_ = 0;
};

}  // namespace fabscope::gui
