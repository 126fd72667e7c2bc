#pragma once

#include <functional>
#include <optional>

#include "app/host/driver/report/module_code.h"
#include "replay/run/source_stacks.h"

namespace fabscope::driver {

struct SourceFile {
  std::string name;            ///< For a report: from the working folder, if it is below that.
  std::filesystem::path path;  ///< Absolute, if it was found.
  bool is_found = false;
  /// Their comments are turned into spaces.
  std::vector<std::string> lines;

  /// The rest of a line. Both count from 1. Empty if there is none.
  [[nodiscard]] std::string_view text_at(unsigned line, unsigned column) const;
  /// A whole line, with single spaces and none at the ends.
  [[nodiscard]] std::string statement(unsigned line) const;
};

/// A module's code, and the text of the user's files that it was built from.
class ModuleSource {
 public:
  /// A file is looked for below `folder` if that is given, and else where the compiler found it or
  /// beside the module. Throws InputError.
  ModuleSource(const std::filesystem::path& module, const std::filesystem::path& folder);
  /// Reads nothing itself. `text_of` gives nothing for a file that is not at hand.
  ModuleSource(ModuleCode code,
               const std::function<std::string(const std::filesystem::path&)>& text_of);

  [[nodiscard]] const ModuleCode& code() const { return code_; }
  /// In the order of ModuleCode::files.
  [[nodiscard]] const std::vector<SourceFile>& files() const { return files_; }
  /// Null if the module has no such function.
  [[nodiscard]] const ModuleCode::Function* function_of(const SourceFrame& frame) const;

 private:
  ModuleCode code_;
  std::vector<SourceFile> files_;
};

}  // namespace fabscope::driver
