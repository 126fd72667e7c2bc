#pragma once

#include "app/gui/panes.h"

namespace fabscope::gui {

/// What a key asks for.
enum class Shortcut : std::uint8_t {
  next,
  previous,
  page_down,
  page_up,
  first,
  last,
  play,
  next_finding,
  previous_finding,
  filter,
  rings,
  queues,
  mappings,
  callbacks
};

/// Everything inside the window: the toolbar and the panes, or the start screen.
class Workbench {
 public:
  /// Throws InputError if the request's file cannot be opened.
  Workbench(const Registry& registry, WindowRequest request);

  /// Draws one frame. Returns true if another is needed even without input.
  bool draw(Time elapsed);
  void apply(Shortcut shortcut);
  /// A failure is shown in the window, and leaves what is open.
  void open(const std::string& file);
  [[nodiscard]] std::string title() const;

 private:
  struct Opened {
    Opened(const Registry& registry, const WindowRequest& request) : document(registry, request) {}

    Document document;
    EventList events;
    Inspector inspector;
    CallbacksView callbacks;
  };
  using TextBuffer = std::array<char, 1024>;

  void load(const WindowRequest& request);
  void attempt(const std::function<void()>& action);
  void draw_start_screen();
  void draw_toolbar(Document& document);
  void draw_filter(Document& document);
  void draw_panes(Opened& opened);
  void draw_views(Opened& opened);

  const Registry* registry_;
  WindowRequest request_;
  std::unique_ptr<Opened> opened_;
  std::optional<WindowRequest> wanted_;  ///< Opened between frames.
  bool choosing_ = false;
  std::string error_;
  TextBuffer path_{};
  TextBuffer filter_{};
  std::string filter_error_;
  bool focus_filter_ = false;
  std::optional<std::size_t> wanted_view_;
  std::size_t view_ = 0;
  float left_width_em_ = 14;
  float right_width_em_ = 20;
  float list_height_em_ = 0;  ///< Until the user drags it, a share of the window.
};

}  // namespace fabscope::gui
