#pragma once

#include "app/gui/kit/text_field.h"
#include "app/gui/model/comparison.h"
#include "app/gui/model/preferences.h"
#include "app/gui/panes/event_list.h"
#include "app/gui/panes/findings_pane.h"
#include "app/gui/panes/inspector.h"
#include "app/gui/panes/object_tree.h"
#include "app/gui/panes/timeline.h"
#include "app/gui/panes/view_pane.h"

namespace fabscope::gui {

/// The panes around one document, or around two side by side.
class DocumentScreen : Immovable {
 public:
  DocumentScreen(UiHost& ui, Preferences& preferences, std::unique_ptr<Document> document);

  /// The one that keys and the toolbar act on.
  [[nodiscard]] Document& document() const { return *sides_[active_]->document; }
  [[nodiscard]] std::vector<Document*> documents() const;
  [[nodiscard]] std::string_view view_name() const { return info_of(view_.view).name; }

  [[nodiscard]] bool is_view_chosen() const { return view_.is_users; }

  /// Null ends the comparison.
  void compare_with(std::unique_ptr<Document> other);
  void choose_view(Command view) { view_ = {view, true}; }
  /// Throws InputError.
  void add_column(const std::string& field);
  /// Throws SyntaxError, and then keeps the filter that it had.
  void set_filter(const std::string& text);
  /// Any of those that are about a document. Throws InputError.
  void perform(Command command);
  /// `toolbar` has room for its buttons and the filter.
  void draw(Box toolbar, Box box);

 private:
  struct Side {
    std::unique_ptr<Document> document;
    ViewPane views;
    EventList events;
    FindingsPane findings;
    FindingsPane compared_findings;  ///< Above its view, while there is another side.
    ObjectTree objects;
    Inspector inspector;
    Timeline timeline;
  };

  /// Those around the view that is shown.
  [[nodiscard]] ShownPanes& panes() const;
  void change_speed(bool faster) const;
  void ask_to_explore();
  void go_to_difference(bool forwards);
  /// A view that the user has chosen in the window, and not on the command line.
  void switch_view(Command view);
  void draw_toolbar(Box box);
  void draw_filter(Box box);
  void draw_view_bar(Box box);
  void draw_sidebar(Box& box);
  void draw_side_heading(std::size_t side, Box& box);
  void draw_middle(std::size_t side, Box box, float view_height);
  void draw_comparison(Box& box);
  void draw_difference(Box bar);
  void keep_in_step();

  UiHost& ui_;
  Preferences& preferences_;
  std::vector<std::unique_ptr<Side>> sides_;
  std::size_t active_ = 0;
  ViewChoice view_;
  TextField filter_;
  Comparison comparison_;
  Seq led_to_ = Seq::none;
  std::string statement_;
};

}  // namespace fabscope::gui
