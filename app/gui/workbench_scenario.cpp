// What the workbench does with a scenario that is being edited.

#include "app/gui/model/saving.h"
#include "app/gui/screens/dialogs.h"
#include "app/gui/workbench.h"
#include "core/base/text.h"

namespace fabscope::gui {

ScenarioDraft* Workbench::draft_of(const Document& document) {
  if (!draft_ || &draft_->document() != &document) return nullptr;
  draft_->is_locked = arrival_.opening && !arrival_.compares;
  return draft_.get();
}

ScenarioDraft& Workbench::draft() const {
  if (!draft_ || !shows_documents()) throw InputError("there is no scenario to edit here");
  return *draft_;
}

void Workbench::run_draft(const std::function<void(Document&)>& then) {
  if (const std::optional<ScenarioMistake>& mistake = draft().mistake())
    throw InputError("the scenario cannot run: {}{}", mistake->message,
                     mistake->line == 0 ? "" : fmt::format(", in line {}", mistake->line));
  Document& first = *documents_->documents().front();
  const auto run = [this, &first, then] {
    draft().start_run();
    then(first);
  };
  if (first.has_unsaved_work)
    show_dialog(make_question("This run is not saved",
                              "A run of the edited scenario will take its place.", "Run anyway",
                              run));
  else
    run();
}

void Workbench::save_draft(bool asks_for_name) {
  const std::filesystem::path file = draft().file();
  if (asks_for_name || file.empty()) {
    const std::filesystem::path stem = std::filesystem::path(draft().document().file()).stem();
    show_dialog(make_file_dialog(
        "Save the scenario", FilePurpose::save, home_folder() / (stem.string() + ".fab"),
        [this](const std::string& path) {
          write_file(path, [this, path](Overwrite overwrite) { draft().save(path, overwrite); });
        },
        {{"scenario", ".fab", "The text in the editor"}}));
    return;
  }
  const auto replace = [this, file] { draft().save(file, Overwrite::allow); };
  if (draft().has_file_changed())
    show_dialog(
        make_question("The file has changed",
                      file.string() + " has been written by another program since it was read.",
                      "Replace it", replace));
  else
    replace();
}

void Workbench::rescue_edits() const {
  if (!has_unsaved_edits()) return;
  const std::filesystem::path folder =
      (state_folder_.empty() ? std::filesystem::current_path() : state_folder_) / "unsaved";
  make_folder(folder);
  const std::filesystem::path file =
      unused_name(folder, std::filesystem::path(draft_->document().file()).stem(), ".fab");
  OutputFile(file, Overwrite::refuse).commit(draft_->text());
  fmt::print(stderr, "The edited scenario was not saved, and is kept in {}\n",
             printable(file.string()));
}

}  // namespace fabscope::gui
