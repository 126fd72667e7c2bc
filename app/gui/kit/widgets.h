#pragma once

#include <functional>

#include "app/gui/kit/drawing.h"
#include "app/gui/model/incremental_job.h"

namespace fabscope::gui {

struct Button {
  enum class Style : std::uint8_t { plain, flat, primary, on };

  std::string_view icon;
  std::string label;
  std::string tooltip;  ///< It is also the name of a button without a label.
  Style style = Style::plain;
  bool enabled = true;

  [[nodiscard]] float width() const;
  /// Returns true if it was clicked.
  [[nodiscard]] bool draw(const Box& box) const;
  /// The same, cutting its place and a gap off the box.
  [[nodiscard]] bool put(Box& box, Align align = Align::left) const;
};

/// Returns true if it was clicked.
[[nodiscard]] bool draw_checkbox(Box box, std::string_view label, bool checked);
/// The arrow before what can be folded. Returns true if it was clicked.
bool draw_fold_arrow(const Box& box, bool is_open);
/// Marks the row of a list. Returns true if it was clicked.
bool draw_choice(const Box& row, bool is_chosen);
/// The ground of a pane. Returns the room within.
Box draw_pane(const Box& box);
void draw_progress(Box box, const Progress& progress);

struct Tab {
  std::string_view icon;
  std::string label;
  std::string tooltip;
  bool is_faint = false;
};

/// Cuts their place off the box's left, and returns the one that is chosen after any click.
[[nodiscard]] std::size_t put_tabs(Box& box, std::span<const Tab> tabs, std::size_t chosen);

/// Whether the left button went down in the box and is still held.
[[nodiscard]] bool is_dragged(const char* id, const Box& box);
/// A gap between two panes that can be dragged. Returns by how much it was, in heights of the font.
[[nodiscard]] float draw_splitter(const char* id, const Box& gap);

/// A column of things of any height that scrolls by pixels.
class Scroll : Immovable {
 public:
  Scroll(const char* id, const Box& box);
  ~Scroll() override;

  [[nodiscard]] float width() const { return width_; }
  /// Of all that has been added so far.
  [[nodiscard]] float height() const { return height_; }
  Box next(float height);
  void add_wrapped(std::string_view text, const Ink& ink = {});
  void add_heading(std::string_view text);
  /// Scrolls to a box, once for each `moment`, so that the user can scroll away.
  void reveal(const Box& box, std::uint64_t moment) const;

 private:
  Box box_;
  Point origin_;
  float width_;
  float height_ = 0;
};

/// Rows of one height. It scrolls by whole rows, so that it is exact at any count.
class RowList {
 public:
  /// Scrolls to the row, once for each `moment`.
  void reveal(std::uint64_t row, std::uint64_t moment);
  void scroll_to(std::uint64_t top_row) { top_ = top_row; }
  void draw(const char* id, Box box, std::uint64_t count, float row_height,
            const std::function<void(std::uint64_t row, Box box)>& draw_row);
  /// Scrolls and draws the bar, which it cuts off the box. Returns the rows that can be seen.
  std::pair<std::uint64_t, std::uint64_t> place(const char* id, Box& box, std::uint64_t count,
                                                float row_height);

 private:
  void draw_bar(const char* id, const Box& bar, std::uint64_t count, std::uint64_t room);

  std::uint64_t top_ = 0;
  std::optional<std::uint64_t> wanted_;
  std::optional<std::uint64_t> moment_;
  float grip_ = 0;
  float wheel_ = 0;
};

/// A window over the whole screen, above those before it.
class Layer : Immovable {
 public:
  Layer(const char* id, int level);
  ~Layer() override;

  [[nodiscard]] static Box screen() { return Box::at({}, ImGui::GetIO().DisplaySize); }
};

/// The ground of a menu, dialog or tooltip.
void draw_floating(const Box& box);
/// That size at that place, moved as far as it takes to lie on the screen.
[[nodiscard]] Box kept_on_screen(Point corner, Point size);
inline constexpr std::chrono::milliseconds tooltip_delay(450);

/// Draws the frame's tooltip if the pointer has rested.
void draw_tooltip(Clock::duration rest);

}  // namespace fabscope::gui
