// What the workbench asks before it reads, writes or drops a file.

#include "app/gui/model/saving.h"
#include "app/gui/screens/dialogs.h"
#include "app/gui/workbench.h"

namespace fabscope::gui {

void Workbench::leave_documents(const std::function<void()>& action) {
  const bool has_unsaved_run = std::ranges::any_of(open_documents(), &Document::has_unsaved_work);
  if (has_unsaved_edits())
    show_dialog(make_question(
        "The scenario is not saved",
        fmt::format("Your edits will be lost. {} saves them.{}", key_of(Command::save_scenario),
                    has_unsaved_run ? " So will what was done by hand in this run." : ""),
        "Discard them", action));
  else if (has_unsaved_run)
    show_dialog(make_question(
        "This run is not saved",
        "What was done by hand, and its bookmarks, will be lost. Ctrl+S saves them as a capture.",
        "Discard it", action));
  else
    action();
}

void Workbench::write_file(const std::string& path, const std::function<void(Overwrite)>& write) {
  std::error_code ignored;
  if (std::filesystem::exists(path, ignored))
    show_dialog(
        make_question("The file exists", path, "Replace it", [write] { write(Overwrite::allow); }));
  else
    write(Overwrite::refuse);
}

void Workbench::export_to(const std::string& path) {
  write_file(path, [this, path](Overwrite overwrite) {
    if (path.ends_with(picture_ending))
      picture_ = std::make_unique<OutputFile>(path, overwrite);
    else
      export_selection(documents_->document(), path, overwrite);
  });
}

void Workbench::save_picture(const std::string& png) {
  guarded([&, picture = std::shared_ptr(std::move(picture_))] {
    picture->commit(png);
    remark_ = "Exported the view to " + picture->path().string();
  });
}

std::filesystem::path Workbench::home_folder() const {
  std::error_code ignored;
  const std::filesystem::path shown = documents_ ? documents_->document().file() : "";
  return is_regular_file(shown, ignored) && shown.has_parent_path() ? shown.parent_path() : ".";
}

void Workbench::choose_file(Command command) {
  const std::filesystem::path folder = home_folder();
  if (command == Command::open) {
    show_dialog(make_file_dialog("Open", FilePurpose::open, folder,
                                 [this](const std::string& file) { open(file, {}, nullptr); }));
  } else if (command == Command::compare && documents_) {
    show_dialog(make_file_dialog(
        "Compare with", FilePurpose::open, folder,
        [this](const std::string& file) { start_opening(file, {}, true, nullptr); }));
  } else if (command == Command::export_selection) {
    if (!shows_documents()) return;
    show_dialog(make_export_dialog(documents_->document(), folder,
                                   [this](const std::string& path) { export_to(path); }));
  } else if (documents_) {
    const std::filesystem::path shown = documents_->document().file();
    const std::string ending = shown.extension() == ".fabcap" ? "-2.fabcap" : ".fabcap";
    show_dialog(make_file_dialog("Save as a capture, or as .pcapng, .json or .csv",
                                 FilePurpose::save, folder / (shown.stem().string() + ending),
                                 [this](const std::string& path) {
                                   write_file(path, [this, path](Overwrite overwrite) {
                                     save_as(documents_->document(), path, overwrite);
                                   });
                                 }));
  }
}

}  // namespace fabscope::gui
