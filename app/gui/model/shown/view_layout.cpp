#include "app/gui/model/shown/view_layout.h"

#include <fmt/core.h>

#include <charconv>

#include "app/gui/view_table.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

constexpr std::array<std::string_view, 2> axis_names{"beside", "above"};

std::optional<ViewLayout> take_layout(std::span<const std::string_view>& words) {
  const auto take = [&] {
    return words.empty() ? "" : std::exchange(words, words.subspan(1)).front();
  };
  const std::string_view first = take();
  if (const std::optional<Command> view = view_named(first))
    return info_of(*view).room == Room::tiled ? std::nullopt : std::optional(ViewLayout{*view});
  if (std::ranges::count(axis_names, first) == 0) return std::nullopt;
  ViewLayout layout{
      .axis = first == axis_names[0] ? ViewLayout::Axis::beside : ViewLayout::Axis::above,
      .share = 0};
  const std::string_view share = take();
  std::from_chars(share.begin(), share.end(), layout.share);
  const bool leaves_room =
      layout.share >= ViewLayout::min_share && layout.share <= 1 - ViewLayout::min_share;
  while (leaves_room && layout.parts.size() < 2) {
    std::optional<ViewLayout> part = take_layout(words);
    if (!part) return std::nullopt;
    layout.parts.push_back(std::move(*part));
  }
  return leaves_room ? std::optional(layout) : std::nullopt;
}

}  // namespace

std::optional<ViewLayout> ViewLayout::parse(std::string_view text) {
  const std::vector<std::string_view> words = split(text, ' ');
  if (words.size() > 3 * view_table.size()) return std::nullopt;
  std::span<const std::string_view> rest = words;
  std::optional<ViewLayout> layout = take_layout(rest);
  if (!layout || !rest.empty()) return std::nullopt;
  std::vector<Command> shown = layout->views();
  std::ranges::sort(shown);
  return std::ranges::adjacent_find(shown) == shown.end() ? layout : std::nullopt;
}

ViewLayout ViewLayout::of_all() {
  ViewLayout layout{Command::queues};
  layout.divide(Command::queues, Axis::above, Command::mappings);
  layout.divide(Command::queues, Axis::beside, Command::rings);
  layout.divide(Command::mappings, Axis::beside, Command::callbacks);
  return layout;
}

ViewLayout ViewLayout::of_two() {
  ViewLayout layout{Command::sequence};
  layout.divide(Command::sequence, Axis::beside, Command::rings);
  return layout;
}

std::string ViewLayout::text() const {
  if (parts.empty()) return std::string(info_of(view).name);
  return fmt::format("{} {:.3f} {} {}", axis_names[std::to_underlying(axis)], share,
                     parts[0].text(), parts[1].text());
}

std::vector<Command> ViewLayout::views() const {
  if (parts.empty()) return {view};
  std::vector<Command> shown = parts[0].views();
  std::ranges::copy(parts[1].views(), std::back_inserter(shown));
  return shown;
}

std::size_t ViewLayout::count_along(Axis along) const {
  if (parts.empty()) return 1;
  const std::size_t first = parts[0].count_along(along);
  const std::size_t second = parts[1].count_along(along);
  return along == axis ? first + second : std::max(first, second);
}

void ViewLayout::divide(Command shown, Axis along, Command added) {
  if (parts.empty() && view == shown) {
    *this = {.axis = along, .parts = {{shown}, {added}}};
    return;
  }
  for (ViewLayout& part : parts) part.divide(shown, along, added);
}

void ViewLayout::replace(Command shown, Command other) {
  if (parts.empty() && (view == shown || view == other)) view = view == shown ? other : shown;
  for (ViewLayout& part : parts) part.replace(shown, other);
}

void ViewLayout::remove(Command shown) {
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (parts[index].parts.empty() && parts[index].view == shown) {
      *this = ViewLayout(parts[1 - index]);
      return;
    }
    parts[index].remove(shown);
  }
}

}  // namespace fabscope::gui
