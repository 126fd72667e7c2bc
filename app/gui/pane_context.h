#pragma once

#include "app/gui/commands.h"
#include "app/gui/kit/widgets.h"
#include "app/gui/model/document.h"
#include "replay/survey/ladder/transit_text.h"
#include "replay/survey/plot.h"
#include "replay/survey/units.h"

namespace fabscope::gui {

struct MenuItem {
  std::string label;
  std::function<void()> action;  ///< Without one, the item is greyed.
  std::string hint;              ///< Its key, or why it is greyed.
};

class ModuleCoverage;
class ScenarioDraft;
class SourceFolders;
class UiHost;

/// Something that lies over the window until it is answered.
struct Dialog {
  std::string title;
  Point size;  ///< At most, in heights of the font.
  /// It holds the dialog's state, and returns true once that is answered.
  std::function<bool(UiHost&, Box)> draw;
};

/// What a pane may ask of the workbench around it.
class UiHost : public Immovable {
 public:
  /// After this frame is drawn, so that nothing changes under a pane. An InputError is shown.
  virtual void later(std::function<void()> action) = 0;
  /// At the pointer.
  virtual void show_menu(std::vector<MenuItem> items) = 0;
  virtual void copy(const std::string& text) = 0;
  virtual void set_filter(const std::string& text) = 0;
  /// To the list of events.
  virtual void add_column(const std::string& field) = 0;
  virtual void show_dialog(Dialog dialog) = 0;
  /// `then` is given the document once it is open.
  virtual void open(const std::string& file, const RunConfig& variation,
                    std::function<void(Document&)> then) = 0;
  virtual void perform(Command command) = 0;
  [[nodiscard]] virtual SourceFolders& source_folders() = 0;
  /// Of the campaign that is watched, or that the open capture is a finding of.
  [[nodiscard]] virtual const ModuleCoverage& coverage() = 0;
  /// Null unless the document's scenario can be edited.
  [[nodiscard]] virtual ScenarioDraft* draft_of(const Document& document) = 0;

  /// Puts a button that performs the command, and names it and its key in its tooltip.
  void put_command(Box& box, Command command, Button button, Align align = Align::left);
};

/// A document as the panes meet it, with what a click on an event or object does everywhere.
struct PaneContext {
  Document& document;
  UiHost& ui;

  /// It changes whenever the current event does.
  [[nodiscard]] std::uint64_t moment() const {
    return raw(document.cursor()) + document.generation() * 1'000'003;
  }
  /// It also changes with the selection.
  [[nodiscard]] std::uint64_t focus() const { return moment() * 31 + raw(document.selected); }

  void go_to(Seq seq) const;
  /// Goes there, in the view that shows it best.
  void explain(Seq seq) const;
  /// Filters by the connection, and shows that event of it in the graphs.
  void follow(const ConnectionRow& row, Seq seq) const;
  /// A click on the box goes to the event, and a right click offers more.
  void link_event(const Box& box, Seq seq) const;
  /// A click on the box selects the object, and a right click offers more.
  void link_object(const Box& box, ObjectId id) const;
  /// A right click offers to filter by the field, to make it a column, or to copy it.
  void link_field(const Box& box, const Field& field) const;
  /// A border around a lit object: thick and in its finding's colour if it is involved in one.
  void light(const Box& box, ObjectId id) const;
  /// The icon of the worst finding on the event, if it has one.
  void mark_finding(Point centre, Seq seq) const;

  /// A button that looks for a failure with the scenario's suggested setting, if it has one.
  void offer_suggestion(Box& box) const;
  /// A button at the right that leads to it, if there is one.
  void offer_slowest_answer(Box& box, const TrafficSum& sum) const;

  [[nodiscard]] std::vector<MenuItem> event_menu(Seq seq) const;
  [[nodiscard]] std::vector<MenuItem> object_menu(ObjectId id) const;
  /// To drop or corrupt it, if it is in flight.
  [[nodiscard]] std::vector<MenuItem> transit_menu(const Transit& transit) const;
};

/// The event as a line of `fabscope events`.
[[nodiscard]] std::string line_of(const Row& row);

/// The message's most telling fields.
[[nodiscard]] std::string label_of(const Transit& transit, const Document& document);

}  // namespace fabscope::gui
