#pragma once

#include "app/gui/model/code/source_lookup.h"
#include "app/host/driver/report/coverage.h"
#include "core/scenario/registry.h"

namespace fabscope::gui {

/// What a campaign has reached of the loaded module, line by line, as `fuzz report` counts it.
class ModuleCoverage {
 public:
  /// Computes it again if the marks or the sources have changed. There is none without marks.
  void update(const ModuleFile& module, ByteView marks, SourceFolders& folders);

  [[nodiscard]] std::span<const driver::FileCoverage> files() const { return files_; }
  [[nodiscard]] const FoundSource& source_of(const driver::FileCoverage& file) const {
    return sources_.at(file.path);
  }
  /// Null if that is none of the module's.
  [[nodiscard]] const driver::FileCoverage* file_of(const SourceText& source) const;
  /// Why there are no files, though there are marks.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  std::optional<driver::ModuleCode> code_;
  std::vector<SourceStamp> stamps_;
  Bytes marks_;
  std::uint64_t sources_version_ = 0;
  std::map<std::filesystem::path, FoundSource> sources_;
  std::vector<driver::FileCoverage> files_;
  std::string problem_;
};

/// The marks of the campaign among whose findings the capture lies, if it does.
[[nodiscard]] Bytes marks_around(const std::filesystem::path& capture, const ModuleFile& module);

}  // namespace fabscope::gui
