#pragma once

#include "app/gui/kit/widgets.h"
#include "app/gui/model/completion.h"

namespace fabscope::gui {

/// One line of text to edit, with completions under it.
class TextField {
 public:
  struct Mistake {
    std::size_t offset = 0;
    std::string message;
  };
  struct Options {
    std::string_view hint;
    std::string_view icon;
    Face face = Face::mono;
    std::function<Completions(std::string_view before_cursor)> complete;
    std::optional<Mistake> mistake;
  };

  [[nodiscard]] std::string text() const { return pending_.value_or(buffer_.data()); }
  void set_text(std::string_view text);
  void focus();

  /// Returns true if Enter was pressed in it.
  bool draw(const char* id, Box box, const Options& options);

 private:
  static int on_edit(ImGuiInputTextCallbackData* data);
  void accept(std::size_t index);
  void draw_completions(const Box& field, const Options& options);

  std::array<char, 4097> buffer_{};
  std::optional<std::string> pending_;  ///< While it is edited, ImGui has the text.
  std::size_t cursor_ = 0;
  std::optional<std::size_t> wanted_cursor_;
  bool wants_focus_ = false;
  bool is_active_ = false;
  Completions completions_;
  std::optional<std::string> completed_;  ///< The text that they are for.
  std::optional<std::size_t> chosen_;
  RowList list_;
  Box list_box_;
};

/// The completion above or below the chosen one, round the ends.
[[nodiscard]] std::size_t next_choice(std::optional<std::size_t> chosen, std::size_t count,
                                      bool up);
[[nodiscard]] float completion_height();
/// Returns the one that was clicked.
[[nodiscard]] std::optional<std::size_t> draw_completion_rows(RowList& list, const Box& box,
                                                              std::span<const std::string> words,
                                                              std::optional<std::size_t> chosen);
/// The left edge and the width of the line under a mistake that starts at that offset.
[[nodiscard]] std::pair<float, float> extent_of_word(std::string_view text, std::size_t offset,
                                                     Face face);

/// What is wrong with a filter, or nothing.
[[nodiscard]] std::optional<TextField::Mistake> mistake_in_filter(std::string_view text,
                                                                  const Registry& registry);

}  // namespace fabscope::gui
