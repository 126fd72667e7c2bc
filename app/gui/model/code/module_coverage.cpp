#include "app/gui/model/code/module_coverage.h"

#include <algorithm>

#include "app/gui/model/live/module_watch.h"
#include "core/base/input_error.h"
#include "fuzz/campaign/reader.h"

namespace fabscope::gui {

void ModuleCoverage::update(const ModuleFile& module, ByteView marks, SourceFolders& folders) try {
  if (std::exchange(sources_version_, folders.version()) == folders.version() &&
      as_text(marks) == as_text(marks_))
    return;
  marks_.assign(marks.begin(), marks.end());
  files_.clear();
  if (marks.empty()) return;
  if (!code_) {
    problem_ = module_warning(module);
    if (!problem_.empty()) return;
    code_ = driver::ModuleCode::of(module.path);
    stamps_ = stamps_in(stamps_of_module(module.path, module.hash));
  }
  const std::vector<std::filesystem::path>& names = code_->files;
  for (std::size_t index = 0; index < names.size(); ++index) {
    SourceClues clues{
        {}, (std::filesystem::path(module.path).parent_path() / names[index]).parent_path()};
    if (stamps_.size() == names.size()) clues.stamps = {stamps_[index]};
    sources_[names[index]] = find_source(folders, clues, {.file = names[index].filename()});
  }
  const auto text_of = [this](const std::filesystem::path& name) {
    const FoundSource& found = sources_.at(name);
    return found.source ? found.source->text : "";
  };
  files_ = coverage_of(driver::ModuleSource(*code_, text_of), marks);
} catch (const InputError& error) {
  problem_ = error.what();
}

const driver::FileCoverage* ModuleCoverage::file_of(const SourceText& source) const {
  const auto found = std::ranges::find_if(files_, [&](const driver::FileCoverage& file) {
    return source_of(file).source && source_of(file).source->path == source.path;
  });
  return found == files_.end() ? nullptr : &*found;
}

Bytes marks_around(const std::filesystem::path& capture, const ModuleFile& module) try {
  std::error_code ignored;
  const std::filesystem::path home = absolute(capture, ignored).lexically_normal().parent_path();
  const CampaignFolder campaign{home.parent_path()};
  if (module.hash.empty() || home != campaign.findings() || !campaign.holds_campaign()) return {};
  return CampaignReader(campaign.root).marks_of(module.hash);
} catch (const InputError&) {
  // The capture stands by itself.
  return {};
}

}  // namespace fabscope::gui
