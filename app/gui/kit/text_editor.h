#pragma once

#include "app/gui/kit/widgets.h"
#include "app/gui/model/completion.h"

namespace fabscope::gui {

/// Dear ImGui's editor of many lines, with their numbers, marks and completions.
class TextEditor {
 public:
  struct Mark {
    std::size_t line = 0;    ///< From 1.
    std::size_t column = 0;  ///< Of the word to underline, or 0.
    std::string message;
  };
  struct Options {
    bool is_read_only = false;
    std::function<Completions(std::string_view line_before_cursor)> complete;
    std::vector<Mark> marks;
  };

  /// Returns the text if it has been edited.
  [[nodiscard]] std::optional<std::string> draw(Box box, const std::string& text,
                                                const Options& options);
  /// Takes the focus, with the cursor there. Both count from 1.
  void go_to(std::size_t line, std::size_t column);
  [[nodiscard]] std::string_view line_before_cursor() const;

 private:
  static int on_edit(ImGuiInputTextCallbackData* data);
  /// Returns false if the line's end is not to be put in.
  bool on_enter();
  /// Types it in place of the text from `begin` to the cursor.
  void type(std::size_t begin, std::string text);
  void accept(std::size_t index);
  void focus_at(std::size_t offset);
  void draw_lines(const Box& gutter, const Box& page, Point origin, const Options& options) const;
  void draw_completions(const Box& page, Point origin);

  std::string buffer_;
  std::size_t cursor_ = 0;
  bool is_active_ = false;
  bool wants_focus_ = false;
  std::optional<std::pair<std::size_t, std::size_t>> wanted_selection_;
  std::string typing_;  ///< It goes in as keys would, so that it can be undone.
  Completions completions_;
  std::optional<std::size_t> chosen_;
  RowList list_;
};

}  // namespace fabscope::gui
