#pragma once

// Each pane draws the document at its current event into the current ImGui window. They know only
// the vocabulary of events, and nothing of any transport.

#include "app/gui/document.h"

namespace fabscope::gui {

struct Box;

void draw_object_tree(Document& document);
void draw_findings(Document& document);
void draw_timeline(Document& document);

void draw_rings(Document& document);
void draw_queue_pairs(Document& document);
void draw_ladder(Document& document);
void draw_mappings(Document& document);

/// A lane for each thread, with its calls, callbacks, waits and locks around the current event.
class CallbacksView {
 public:
  void draw(Document& document);

 private:
  State start_;  ///< At the left edge.
};

/// Scrolls by whole rows, because pixel positions lose precision in a long capture.
class EventList {
 public:
  void draw(Document& document);

 private:
  void draw_scrollbar(const Box& track, std::uint64_t row_count, std::uint64_t visible_count);

  std::uint64_t top_row_ = 0;
  Seq followed_ = Seq::none;
  std::uint64_t followed_row_ = 0;
};

class Inspector {
 public:
  void draw(Document& document);

 private:
  enum class Part : std::uint8_t { fields, bytes };

  void draw_fields(const Fields& fields, float max_height);
  void draw_bytes(ByteView bytes, const Fields& fields, float max_height);
  void mark(const Field& field, Part reveal);

  std::string marked_field_;    ///< The one whose bytes are marked, kept from event to event.
  std::optional<Part> reveal_;  ///< The part that has yet to scroll to it.
};

}  // namespace fabscope::gui
