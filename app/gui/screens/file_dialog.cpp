#include "app/gui/kit/text_field.h"
#include "app/gui/screens/dialogs.h"
#include "fuzz/campaign/folder.h"

namespace fabscope::gui {
namespace {

/// One path to type, and under it what its folder holds, narrowed by the name so far.
class FileDialog {
 public:
  FileDialog(FilePurpose purpose, const std::filesystem::path& start,
             std::function<void(const std::string&)> chosen, std::vector<FileFormat> formats)
      : purpose_(purpose), chosen_(std::move(chosen)), formats_(std::move(formats)) {
    std::error_code ignored;
    const bool is_folder = purpose != FilePurpose::save;
    folder_ = absolute(is_folder ? start / "" : start, ignored).lexically_normal().parent_path();
    if (!is_folder) name_.set_text(start.filename().string());
    name_.focus();
  }

  bool operator()(UiHost& ui, Box box) {
    Box buttons = cut_button_row(box);
    Box place = box.cut_top(em(1.7F));
    if (Button{icon::up, "", "The folder above"}.put(place)) enter(folder_.parent_path());
    if (Button{icon::home, "", "Your home folder"}.put(place)) enter(expanded("~"));
    place.cut_left(em(0.3F));
    draw_text(place, fit_path(folder_.native(), place.width(), Face::mono),
              {paint().faint, Face::mono});
    box.cut_top(em(0.4F));
    const Box formats = box.cut_bottom(formats_.size() > 1 ? em(2.2F) : 0);
    const bool entered = name_.draw("name", box.cut_bottom(em(1.8F)), {.hint = "A name or a path"});
    if (!formats.is_empty()) draw_formats(formats);
    box.cut_bottom(em(0.4F));
    const std::filesystem::path typed = expanded(name_.text());
    draw_entries(ui, box, typed);
    const bool takes_folder = purpose_ == FilePurpose::folder;
    if (put_main_button(buttons, std::array{"Open", "Save", "Choose this folder"}[raw(purpose_)],
                        takes_folder || !name_.text().empty()) ||
        entered)
      takes_folder ? conclude(ui, expanded(name_.text())) : choose(ui, expanded(name_.text()));
    if (Button{.label = "Cancel"}.put(buttons, Align::right)) is_closed_ = true;
    draw_text(buttons, caption(), {paint().faint});
    return is_closed_;
  }

 private:
  struct Entry {
    bool is_file = false;
    std::string name;
    std::uintmax_t size = 0;

    auto operator<=>(const Entry&) const = default;
  };

  [[nodiscard]] std::filesystem::path expanded(const std::string& text) const {
    const char* home = std::getenv("HOME");
    if (home != nullptr && (text == "~" || text.starts_with("~/"))) return home + text.substr(1);
    return folder_ / text;
  }

  [[nodiscard]] std::string_view caption() const {
    for (const FileFormat& format : formats_)
      if (name_.text().ends_with(format.ending)) return format.contents;
    if (!formats_.empty() || purpose_ == FilePurpose::folder) return {};
    return purpose_ == FilePurpose::save ? "A capture, with its bookmarks"
                                         : "A capture, pcap, log, scenario or campaign";
  }

  void draw_formats(Box row) {
    row.cut_top(em(0.4F));
    put_text(row, "Format", {paint().faint});
    for (const FileFormat& format : formats_) {
      const bool is_chosen = name_.text().ends_with(format.ending);
      if (!Button{"", format.name, "", is_chosen ? Button::Style::on : Button::Style::plain}.put(
              row))
        continue;
      name_.set_text(std::filesystem::path(name_.text()).replace_extension(format.ending).native());
      name_.focus();
    }
  }

  void conclude(UiHost& ui, const std::string& file) {
    is_closed_ = true;
    ui.later([chosen = chosen_, file] { chosen(file); });
  }

  void enter(const std::filesystem::path& folder) {
    folder_ = (folder / "").lexically_normal().parent_path();
    if (purpose_ != FilePurpose::save || name_.text().contains('/') || !name_.text().contains('.'))
      name_.set_text("");
    name_.focus();
  }

  void choose(UiHost& ui, const std::filesystem::path& path) {
    std::error_code ignored;
    const bool is_campaign =
        purpose_ == FilePurpose::open && exists(CampaignFolder{path}.database(), ignored);
    if (is_directory(path, ignored) && !is_campaign) {
      enter(path);
      return;
    }
    if (purpose_ == FilePurpose::folder) return;
    // A name that is no file may be a built-in scenario's.
    const bool is_plain_name =
        purpose_ == FilePurpose::open && !exists(path, ignored) && !name_.text().contains('/');
    conclude(ui, is_plain_name ? name_.text() : path.string());
  }

  void read_folder(const std::filesystem::path& folder) {
    constexpr std::size_t max_entries = 10'000;
    listed_ = folder;
    entries_.clear();
    rows_ = {};
    std::error_code error;
    for (std::filesystem::directory_iterator entry(folder, error), end;
         !error && entry != end && entries_.size() < max_entries; entry.increment(error)) {
      std::error_code ignored;
      const bool is_file = !entry->is_directory(ignored);
      const std::uintmax_t bytes = is_file ? entry->file_size(ignored) : 0;
      entries_.push_back({is_file, entry->path().filename(), ignored ? 0 : bytes});
    }
    problem_ = error ? error.message() : "";
    std::ranges::sort(entries_);
  }

  void draw_entries(UiHost& ui, const Box& box, const std::filesystem::path& typed) {
    if (typed.parent_path() != listed_) read_folder(typed.parent_path());
    const std::string start = purpose_ != FilePurpose::save ? typed.filename().string() : "";
    std::vector<const Entry*> shown;
    for (const Entry& entry : entries_)
      if (entry.name.contains(start) && (!entry.name.starts_with('.') || start.starts_with('.')))
        shown.push_back(&entry);
    draw_border(box, paint().line);
    if (shown.empty()) draw_placeholder(box, problem_.empty() ? "Nothing here." : problem_);
    rows_.draw("files", box.inset(em(0.2F), em(0.2F)), shown.size(), em(1.4F),
               [&](std::uint64_t index, const Box& row) {
                 const Entry& entry = *shown[index];
                 if (draw_choice(row, false)) {
                   if (entry.is_file && purpose_ == FilePurpose::save)
                     name_.set_text(entry.name);
                   else
                     choose(ui, listed_ / entry.name);
                 }
                 Box inner = row.inset(em(0.3F), 0);
                 put_icon(inner, 1.4F, entry.is_file ? icon::file : icon::folder,
                          entry.is_file ? paint().faint : paint().amber);
                 if (entry.is_file)
                   put_text(inner, short_size(entry.size), caption_ink(Align::right));
                 draw_text(inner, entry.name);
               });
  }

  FilePurpose purpose_;
  std::function<void(const std::string&)> chosen_;
  std::vector<FileFormat> formats_;
  std::filesystem::path folder_;
  TextField name_;
  std::filesystem::path listed_;
  std::vector<Entry> entries_;
  std::string problem_;
  RowList rows_;
  bool is_closed_ = false;
};

}  // namespace

Dialog make_file_dialog(std::string title, FilePurpose purpose, const std::filesystem::path& start,
                        std::function<void(const std::string&)> chosen,
                        std::vector<FileFormat> formats) {
  return {std::move(title),
          {44, 30},
          FileDialog(purpose, start, std::move(chosen), std::move(formats))};
}

}  // namespace fabscope::gui
