#pragma once

#include "app/gui/pane_context.h"

namespace fabscope::gui {

enum class FilePurpose : std::uint8_t { open, save, folder };

/// What a file becomes if its name ends so.
struct FileFormat {
  std::string name;
  std::string ending;
  std::string contents;
};

/// `start` is a folder, or for saving the path to propose. A campaign's folder can be opened.
Dialog make_file_dialog(std::string title, FilePurpose purpose, const std::filesystem::path& start,
                        std::function<void(const std::string&)> chosen,
                        std::vector<FileFormat> formats = {});
/// Proposes a name in that folder which no file has.
Dialog make_export_dialog(Document& document, const std::filesystem::path& folder,
                          std::function<void(const std::string&)> chosen);

/// `answer` labels the button that does `action`.
Dialog make_question(std::string title, const std::string& text, const std::string& answer,
                     const std::function<void()>& action);

Dialog make_help_sheet();
Dialog make_bookmark_dialog(Document& document, Seq seq);
Dialog make_go_to_dialog(Document& document);
Dialog make_break_dialog(Document& document);

enum class Intervention : std::uint8_t { operation, messages, nodes, defects, choices, settings };

/// `statement` keeps the last operation from one use to the next.
Dialog make_intervention_dialog(Document& document, Intervention tab, std::string& statement);

/// Cuts a row for a dialog's buttons off the bottom of its box.
Box cut_button_row(Box& box);
/// At the right of the row. Returns true if it was clicked.
[[nodiscard]] bool put_main_button(Box& row, const std::string& label, bool enabled = true);

}  // namespace fabscope::gui
