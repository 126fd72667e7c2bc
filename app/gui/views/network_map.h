#pragma once

#include "app/gui/model/shown/relevance.h"
#include "app/gui/pane_context.h"

namespace fabscope::gui {

/// The nodes and the links between them, with the messages in flight at the current event.
class NetworkMap {
 public:
  /// Where there are too many nodes for `max_height`, it has only those of the latest message.
  NetworkMap(const PaneContext& context, const Relevance& relevance, float max_height);

  [[nodiscard]] float height() const { return height_; }
  /// What it would take if it had the room.
  [[nodiscard]] float wanted_height() const { return wanted_height_; }
  void draw(const Box& box) const;

 private:
  /// One direction of a link.
  struct Way {
    std::vector<const Transit*> in_flight;
    const Transit* latest = nullptr;
    std::optional<LinkTotals::Counts> totals;  ///< Nothing while they are being counted.
  };

  void add_totals();
  void draw_way(const Way& way, Point from, Point to) const;
  void draw_node(ObjectId id, const Box& box) const;

  const PaneContext& context_;
  std::vector<ObjectId> nodes_;
  std::size_t hidden_count_ = 0;
  float height_ = 0;
  float wanted_height_ = 0;
  std::map<std::pair<ObjectId, ObjectId>, Way> ways_;
};

}  // namespace fabscope::gui
