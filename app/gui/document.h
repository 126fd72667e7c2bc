#pragma once

#include "app/gui/source.h"
#include "core/trace/filter.h"

namespace fabscope::gui {

/// An event as the list shows it.
struct Row {
  Seq seq = Seq::none;
  Time time{};
  Kind kind = Kind::object;
  std::string_view action;
  std::string object;
  std::string headline;
};

/// What is open, and the one current event that every pane follows. It knows nothing of drawing.
class Document : Pinned {
 public:
  Document(const Registry& known, const WindowRequest& request);

  const Registry& registry;
  const std::string title;
  Source source;
  ObjectId selected = ObjectId::none;
  bool playing = false;
  float events_per_second = 60;

  [[nodiscard]] Seq cursor() const { return state_.seq(); }
  /// After the current event.
  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] const Event& event() const { return *event_; }
  /// The current event is about the object, or a finding on it names the object, or it is selected.
  [[nodiscard]] bool is_lit(ObjectId id) const;
  /// The node that the object lives on, if any.
  [[nodiscard]] ObjectId node_of(ObjectId id) const;
  /// The findings on events from `first` to `last`.
  [[nodiscard]] std::span<const Finding> findings_in(Seq first, Seq last) const;

  /// To the nearest event that there is.
  void move_to(std::uint64_t seq);
  /// By rows of the list, so that a filter narrows it.
  void step(std::int64_t rows);
  void go_to_finding(bool forwards);

  /// Throws SyntaxError, and then keeps the filter that it had.
  void set_filter(std::string_view text);
  [[nodiscard]] std::uint64_t row_count() const {
    return filter_.empty() ? source.event_count() : matches_.size();
  }
  /// The current event's row, or that of the next event that is listed.
  [[nodiscard]] std::uint64_t cursor_row() const;
  [[nodiscard]] Row row(std::uint64_t index);
  [[nodiscard]] Row row_for(Seq seq);

  /// Plays and filters for one frame's worth of time. Returns true if there is more to do.
  bool work(Time elapsed);
  [[nodiscard]] bool filtering() const {
    return !filter_.empty() && raw(filter_state_.seq()) < source.event_count();
  }

 private:
  [[nodiscard]] Seq telling_event();
  void search(std::uint64_t event_budget);

  State state_;
  std::shared_ptr<const Event> event_;
  Filter filter_;
  State filter_state_;
  std::vector<Seq> matches_;
  State row_state_;
  std::map<Seq, Row> rows_;
  double owed_steps_ = 0;
};

}  // namespace fabscope::gui
