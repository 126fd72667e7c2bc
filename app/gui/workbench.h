#pragma once

#include "app/gui/model/code/module_coverage.h"
#include "app/gui/model/live/module_watch.h"
#include "app/gui/model/live/scenario_draft.h"
#include "app/gui/overlays.h"
#include "app/gui/screens/campaign_screen.h"
#include "app/gui/screens/document_screen.h"
#include "app/gui/screens/start_screen.h"
#include "app/gui/window_request.h"

namespace fabscope::gui {

/// All that is in the window: which screen is shown, what lies over it, and the work under way.
class Workbench final : public UiHost {
 public:
  /// After F5 a mistake is shown in the window, and the place may lie past the end.
  enum class Occasion : bool { command, reload };

  /// Throws InputError for a file of no known kind. Long work goes on in `draw` or `finish`.
  Workbench(const Registry& registry, const WindowRequest& request,
            Occasion occasion = Occasion::command);

  /// Does all that the request asked for now. Throws InputError.
  void finish();
  /// Looks for what other processes have written. Returns true if there is something to draw.
  bool poll();
  /// One frame, with some work before it. Returns true if there is more to do.
  bool draw(Time elapsed, Clock::duration pointer_rest);
  /// All that is left to do is on other threads, which more frames would only slow down.
  [[nodiscard]] bool only_waits() const;
  void drop(std::span<const std::string> files);

  [[nodiscard]] std::string title() const;
  [[nodiscard]] const Preferences& preferences() const { return preferences_; }
  /// Null on the start screen.
  [[nodiscard]] DocumentScreen* documents() const { return documents_.get(); }
  [[nodiscard]] bool has_quit() const { return has_quit_; }
  /// If it has quit so that a new process can load a rebuilt module, what that is to show.
  [[nodiscard]] const std::optional<WindowRequest>& successor() const { return successor_; }
  void save_preferences();
  /// When there is no asking any more: keeps an unsaved scenario in a new file, and says where.
  void rescue_edits() const;
  /// If so, the next frame's views go to `save_picture`.
  [[nodiscard]] bool wants_picture() const { return picture_ != nullptr; }
  void save_picture(const std::string& png);

  void later(std::function<void()> action) override { deferred_.push_back(std::move(action)); }
  void show_menu(std::vector<MenuItem> items) override { menu_ = {std::move(items), pointer()}; }
  void copy(const std::string& text) override;
  void set_filter(const std::string& text) override;
  void add_column(const std::string& field) override {
    later([this, field] { documents_->add_column(field); });
  }
  void show_dialog(Dialog dialog) override { dialog_ = std::move(dialog); }
  void open(const std::string& file, const RunConfig& variation,
            std::function<void(Document&)> then) override;
  void perform(Command command) override;
  SourceFolders& source_folders() override { return source_folders_; }
  const ModuleCoverage& coverage() override;
  ScenarioDraft* draft_of(const Document& document) override;

 private:
  /// A file on its way in.
  struct Arrival {
    std::unique_ptr<Opening> opening;
    bool compares = false;
    std::function<void(Document&)> then;
  };

  void start_opening(const std::string& file, const RunConfig& variation, bool compares,
                     std::function<void(Document&)> then);
  void begin(const WindowRequest& request, Occasion occasion);
  /// What would show the same again.
  [[nodiscard]] WindowRequest present_place() const;
  void reload();
  void carry_out(const WindowRequest& request, Occasion occasion, Document& document);
  /// A file is being read, and not just waited for.
  [[nodiscard]] bool is_opening() const;
  void arrive(Opened opened);
  bool work(Deadline deadline, Time elapsed);
  /// Shows any error in the window.
  void guarded(const std::function<void()>& action);
  /// Asks first if that would lose something.
  void leave_documents(const std::function<void()>& action);
  void execute(Command command);
  void choose_file(Command command);
  /// Asks first if the file exists.
  void write_file(const std::string& path, const std::function<void(Overwrite)>& write);
  void export_to(const std::string& path);
  /// The folder of the open file, in which dialogs start.
  [[nodiscard]] std::filesystem::path home_folder() const;
  /// Throws InputError if no scenario can be edited.
  [[nodiscard]] ScenarioDraft& draft() const;
  [[nodiscard]] bool has_unsaved_edits() const { return draft_ && !draft_->is_saved(); }
  /// Asks first if that would lose what was done by hand.
  void run_draft(const std::function<void(Document&)>& then);
  void save_draft(bool asks_for_name);
  void cancel();
  void take_key();
  void draw_common_buttons(Box& toolbar);
  void draw_status(Box box);
  [[nodiscard]] std::optional<Progress> progress() const;
  [[nodiscard]] std::vector<Document*> open_documents() const {
    return documents_ ? documents_->documents() : std::vector<Document*>();
  }
  [[nodiscard]] bool shows_documents() const { return documents_ && !shows_campaign_; }

  const Registry& registry_;
  std::filesystem::path state_folder_;
  Opening::IfEmpty if_empty_;
  Preferences preferences_;
  Preferences saved_preferences_;
  WindowRequest request_;  ///< What was last asked for. F5 tries it again if it did not open.
  std::optional<WindowRequest> successor_;
  ModuleWatch module_;
  Arrival arrival_;
  SourceFolders source_folders_;
  ModuleCoverage coverage_;
  Bytes marks_;  ///< Of the campaign that found the open capture.

  StartScreen start_;
  CampaignScreen campaign_;
  std::unique_ptr<DocumentScreen> documents_;
  std::unique_ptr<ScenarioDraft> draft_;  ///< Of the first document.
  bool shows_campaign_ = false;
  std::optional<Dialog> dialog_;
  std::unique_ptr<OutputFile> picture_;
  Menu menu_;
  std::string error_;
  std::uint64_t generations_ = 0;  ///< Of all documents together.
  std::string remark_;
  std::vector<std::function<void()>> deferred_;
  bool was_typing_ = false;
  bool has_quit_ = false;
};

}  // namespace fabscope::gui
