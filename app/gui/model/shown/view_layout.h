#pragma once

#include <vector>

#include "app/gui/commands.h"

namespace fabscope::gui {

/// How a box is shared among views: it has one view, or two parts. No view is in it twice.
struct ViewLayout {
  enum class Axis : std::uint8_t { beside, above };

  static constexpr float min_share = 0.1F;

  Command view = Command::rings;  ///< Unless it has parts.
  Axis axis = Axis::beside;       ///< Where the first part lies.
  float share = 0.5F;             ///< Of the first part.
  std::vector<ViewLayout> parts;

  /// From a text such as "beside 0.5 rings above 0.3 queues psn". Nothing if it makes no sense.
  [[nodiscard]] static std::optional<ViewLayout> parse(std::string_view text);
  /// Queue pairs, rings, mappings and callbacks.
  [[nodiscard]] static ViewLayout of_all();
  /// What the user's own starts as.
  [[nodiscard]] static ViewLayout of_two();

  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<Command> views() const;
  /// The most views that lie one beside, or one above, another.
  [[nodiscard]] std::size_t count_along(Axis along) const;

  /// `added`, which is not shown so far, takes half of the room of `shown`.
  void divide(Command shown, Axis along, Command added);
  /// If both are shown, they change places.
  void replace(Command shown, Command other);
  /// Its neighbour takes its room. The last one stays.
  void remove(Command shown);

  bool operator==(const ViewLayout&) const = default;
};

}  // namespace fabscope::gui
