// For each node: its bus address space, then each block of memory with its pins, a band to each of
// its bus addresses, and what a device does there.

#include <set>

#include "app/gui/model/shown/address_map.h"
#include "app/gui/views/row_board.h"
#include "app/gui/views/view.h"
#include "core/base/text.h"
#include "replay/survey/ladder/places.h"

namespace fabscope::gui {
namespace {

constexpr float mapping_row = 2.55F;
constexpr float pin_row = 1.4F;

struct MappingColumns {
  Box memory;
  Box band;
  Box bus;
  Box device;

  explicit MappingColumns(Box row) {
    row.right = std::min(row.right, row.left + em(75));
    memory = row.part(0, 0.41F);
    band = row.part(0.41F, 0.49F);
    bus = row.part(0.49F, 0.78F);
    device = row.part(0.78F, 1);
  }
};

Colour colour_of_mapping(const Object& object) {
  if (!object.alive()) return paint().faint;
  switch (object.as<MappingState>()->direction) {
    case Direction::to_device: return paint().blue;
    case Direction::from_device: return paint().green;
    case Direction::coherent: return paint().violet;
    default: return paint().teal;
  }
}

/// Where a range lies within another that fills the box; never too thin to see.
Box range_within(const Box& box, std::uint64_t offset, std::uint64_t size, std::uint64_t whole) {
  const auto share = [&](std::uint64_t bytes) {
    return std::min(1.0F, as_float(bytes) / as_float(std::max<std::uint64_t>(whole, 1)));
  };
  const float width = std::max(stroke(3), box.width() * share(size));
  const float left = std::min(box.left + box.width() * share(offset), box.right - width);
  return {left, box.top, left + width, box.bottom};
}

void draw_window_gauge(const PaneContext& context, const AddressMap& map, const BusWindow& window,
                       Box row) {
  context.link_object(row, window.object->id);
  put_text(row, short_path(context.document.state(), window.object->id), {.face = Face::small});
  const Box bar = row.cut_left(row.width() * 0.45F).inset(0, em(0.3F));
  fill(bar, paint().card);
  draw_hatch(range_within(bar, window.size - window.reserved, window.reserved, window.size),
             paint().line);
  std::uint64_t used = 0;
  for (const Object* object : map.mappings) {
    const MappingState& mapping = *object->as<MappingState>();
    if (!object->alive() || mapping.address - window.address >= window.size) continue;
    used += mapping.size;
    fill(range_within(bar, mapping.address - window.address, mapping.size, window.size),
         paint().teal);
  }
  draw_border(bar, paint().line);
  context.light(bar, window.object->id);
  row.cut_left(em(0.5F));
  draw_text(row,
            fmt::format("{} of {} in use, {} held back", short_size(used), short_size(window.size),
                        short_size(window.reserved)),
            caption_ink());
}

/// Every mapping in the order of its bus address. The gaps are left out, and sizes go by their
/// logarithm, or nothing but the largest would show.
void draw_bus_space(const PaneContext& context, const AddressMap& map, Box row) {
  if (map.mappings.empty()) return;
  const auto state_of = [](const Object* it) { return *it->as<MappingState>(); };
  const auto weight_of = [&](const Object* it) {
    return std::log2(as_float(state_of(it).size) + 4);
  };
  const MappingState last = state_of(map.mappings.back());
  put_text(row, fmt::format("bus {:#x}", state_of(map.mappings.front()).address), caption_ink());
  put_text(row, fmt::format("{:#x}", last.address + last.size), caption_ink(Align::right));
  row = row.inset(0, em(0.3F));
  draw_line({row.left, row.centre().y}, {row.right, row.centre().y}, {paint().line, 1, true});
  float total = 0;
  for (const Object* object : map.mappings) total += weight_of(object);
  float share = 0;
  for (const Object* object : map.mappings) {
    const float next = share + weight_of(object) / total;
    const Box slice = row.part(std::exchange(share, next), next);
    const Box segment = slice.inset(std::min(em(0.25F), slice.width() / 6), 0);
    fill(segment, tint(colour_of_mapping(*object), object->alive() ? 0.7F : 0.1F));
    if (!object->alive()) draw_hatch(segment, paint().faint);
    context.light(segment, object->id);
    context.link_object(segment, object->id);
    if (is_hovered(segment))
      offer_tooltip(segment,
                    fmt::format("{}: {} at {:#x}", short_path(context.document.state(), object->id),
                                short_size(state_of(object).size), state_of(object).address));
  }
}

void draw_pin(const PaneContext& context, const MappedBlock& block, const Pin& pin, Box row) {
  const Object& object = *pin.object;
  const bool is_taken_away = object.state.starts_with("revok") || object.state == "orphaned";
  const Colour resting = object.alive() ? paint().amber : paint().faint;
  const Colour colour = is_taken_away ? paint().red : resting;
  context.light(row, object.id);
  context.link_object(row, object.id);
  row = row.inset(em(0.25F), 0);
  put_icon(row, 1, icon::pin, colour, Face::small);
  if (block.block != nullptr) {
    const Box bar = row.cut_right(row.width() * 0.2F).inset(0, em(0.45F));
    fill(bar, paint().line);
    fill(range_within(bar, pin.address - block.extent().address, pin.size, block.extent().size),
         colour);
    offer_tooltip(bar.inset(0, -em(0.4F)),
                  fmt::format("{} at {:#x}", short_size(pin.size), pin.address));
    row.cut_right(em(0.3F));
  }
  put_pill(
      row,
      object.alive() ? object.state : fmt::format("{} at {}", object.state, raw(object.destroyed)),
      colour, Align::right);
  draw_text(row,
            fit_path(short_path(context.document.state(), object.id), row.width(), Face::small),
            {.face = Face::small});
}

/// The heading of a card: a name, and under it an address.
void draw_range_text(Box box, const std::string& name, const std::string& tag, Colour tag_colour,
                     const std::string& range, std::uint64_t size) {
  Box first = box.cut_top(em(1.15F));
  // In a narrow card, "unmapped at 12" must leave room for the name.
  const bool is_tight = text_width(tag, Face::small) + em(4.5F) > first.width();
  put_pill(first, is_tight ? tag.substr(0, tag.find(" at ")) : tag, tag_colour, Align::right);
  draw_text(first, fit_path(name, first.width()));
  Box second = box.cut_top(em());
  if (text_width(range, Face::small) + em(3) < second.width() && size != 0)
    put_text(second, short_size(size), caption_ink(Align::right));
  draw_text(second, range, caption_ink());
}

std::string name_of_block(const MappedBlock& block, const State& state) {
  return block.id == ObjectId::none ? "memory" : short_path(state, block.id);
}

std::string place_of_block(const MappedBlock& block) {
  if (block.stands_for_page()) return "in a user's process";
  return block.block == nullptr ? "not in the trace" : fmt::format("{:#x}", block.extent().address);
}

/// Makes a box the title of the block's row.
using PutHandle = std::function<void(Box&)>;

void draw_block(const PaneContext& context, const MappedBlock& block, Box box,
                const PutHandle& put_handle) {
  const State& state = context.document.state();
  const bool is_freed = state.is_dead(block.id);
  const bool is_in_use =
      std::ranges::any_of(block.mappings, &Object::alive) || context.document.is_involved(block.id);
  const auto live_count = std::ranges::count_if(block.mappings, &Object::alive);
  draw_card(box, is_freed && is_in_use ? paint().red : paint().faint, 0.1F);
  if (is_freed)
    draw_hatch(Box(box).cut_top(em(2.3F)), faded(is_in_use ? paint().red : paint().faint, 0.18F));
  context.light(box, block.id);
  box = box.inset(em(0.2F), em(0.1F));
  Box head = box.cut_top(em(2.2F));
  put_handle(head);
  head.left -= em(0.25F);
  std::string tag =
      live_count > 1 ? fmt::format("{} mapped {} times", icon::share, live_count) : "";
  if (is_freed)
    tag =
        block.block == nullptr ? "freed" : fmt::format("freed at {}", raw(block.block->destroyed));
  const Colour plain = is_freed ? paint().faint : paint().amber;
  draw_range_text(head.inset(em(0.25F), 0), name_of_block(block, state), tag,
                  is_freed && is_in_use ? paint().red : plain, place_of_block(block),
                  block.extent().size);
  for (const Pin& pin : block.pins) draw_pin(context, block, pin, box.cut_top(em(pin_row)));
}

void draw_band(const Box& from, const Box& to, const Object& object) {
  constexpr int slices = 16;
  const Colour colour = colour_of_mapping(object);
  const auto edge_at = [&](int slice) {
    const float along = as_float(slice) / slices;
    const float eased = along * along * (3 - 2 * along);
    const float x = std::round(std::lerp(from.right, to.left, along));
    return std::pair<Point, Point>{{x, std::lerp(from.top, to.top, eased)},
                                   {x, std::lerp(from.bottom, to.bottom, eased)}};
  };
  for (int slice = 0; slice < slices; ++slice) {
    const auto [top, bottom] = edge_at(slice);
    const auto [next_top, next_bottom] = edge_at(slice + 1);
    // What is unmapped leaves only a broken outline.
    if (object.alive()) {
      canvas().AddQuadFilled(top - Point{1, 0}, next_top, next_bottom, bottom - Point{1, 0},
                             tint(colour, 0.2F));
    } else if (slice % 2 == 0) {
      draw_line(top, next_top, {colour});
      draw_line(bottom, next_bottom, {colour});
    }
  }
  const Point middle{(from.right + to.left) / 2, (from.centre().y + to.centre().y) / 2};
  const Point reach{std::min(em(1.2F), (to.left - from.right) / 3), 0};
  const Direction direction = object.as<MappingState>()->direction;
  if (!object.alive()) draw_cross(middle, colour);
  if (object.alive() && direction != Direction::from_device)
    draw_arrow(middle - reach * 0.6F, middle + reach, {colour, 1.5F});
  if (object.alive() && direction != Direction::to_device)
    draw_arrow(middle + reach * 0.6F, middle - reach, {colour, 1.5F});
  offer_tooltip(Box::around(middle, {reach.x * 3, em(2)}), name_of(direction));
}

/// The latest DMA to each mapping, by the current event.
using LatestDmas = std::unordered_map<ObjectId, const Dma*>;

void draw_dma(const PaneContext& context, const Object& object, const Dma& dma, const Box& card,
              Box box) {
  const Document& document = context.document;
  const Event& event = *dma.event;
  const MappingState& mapping = *object.as<MappingState>();
  const bool writes = event.action == Action::dma_write;
  // A run that stands here has not shown the landing yet.
  const bool may_land =
      dma.landed == Seq::none && document.can_grow() && event.time == document.state().time();
  const bool is_in_flight = writes && (dma.landed > document.cursor() || may_land);
  const bool is_now = event.seq == document.cursor() || is_in_flight;
  const Finding* finding = document.source().finding_at(event.seq);
  const Colour healthy = is_now ? paint().amber : paint().faint;
  const Colour colour = finding == nullptr ? healthy : paint().of(finding->severity);
  const std::uint64_t size = event.as<DmaAccess>().size;
  if (is_now)
    fill(range_within(Box(card).cut_bottom(stroke(4)),
                      event.as<DmaAccess>().address - mapping.address, size, mapping.size),
         colour);
  context.link_event(box, event.seq);
  const Box way = box.cut_left(std::min(em(2), box.width() / 5)).inset(em(0.2F), 0);
  const Point near{way.left, way.centre().y};
  const Point far{way.right, way.centre().y};
  draw_arrow(writes ? far : near, writes ? near : far, {colour, is_now ? 2.5F : 1, is_in_flight});
  Box first = box.cut_top(box.height() / 2);
  if (finding != nullptr) context.mark_finding(first.cut_left(em(1.2F)).centre(), event.seq);
  const std::string_view verb =
      (is_now ? std::array{"reads", "writes"} : std::array{"read", "wrote"})[writes ? 1 : 0];
  draw_text(first, document.state().name(event.actor), {colour, is_now ? Face::bold : Face::small});
  std::string when = is_now ? " now" : fmt::format(" at {}", raw(event.seq));
  if (is_in_flight) when = ", in flight";
  const std::string what = fmt::format("{} {}", verb, short_size(size));
  draw_text(box, text_width(what + when, Face::small) > box.width() ? what : what + when,
            {colour, Face::small});
  offer_tooltip(box, what + when);
}

void draw_mapping(const PaneContext& context, const MappedBlock& block, const Object& object,
                  const Box& card) {
  const State& state = context.document.state();
  const MappingState& mapping = *object.as<MappingState>();
  const bool is_misused = !object.alive() && context.document.is_involved(object.id);
  const Colour colour = is_misused ? paint().red : colour_of_mapping(object);
  draw_card(card, colour, object.alive() ? 0.2F : 0.08F);
  if (!object.alive()) draw_hatch(card, faded(colour, 0.18F));
  context.light(card, object.id);
  context.link_object(card, object.id);
  // Pins share the extent that a window's mapping belongs to.
  const Object* extent = block.pins.size() > 1 ? state.find(object.parent) : nullptr;
  const auto start = extent == nullptr ? std::nullopt : context.document.origin(*extent, "address");
  const auto sharers = std::ranges::count_if(block.pins, [&](const Pin& pin) {
    return start && pin.object->alive() && pin.address < *start + mapping.size &&
           *start < pin.address + pin.size;
  });
  std::string tag = sharers > 1 ? fmt::format("{} {} pins", icon::share, sharers) : "";
  if (!object.alive()) tag = fmt::format("unmapped at {}", raw(object.destroyed));
  if (tag.empty() && card.width() > em(11)) tag = name_of(mapping.direction);
  draw_range_text(card.inset(em(0.45F), em(0.1F)), object.name, tag,
                  sharers > 1 ? paint().amber : colour, fmt::format("{:#x}", mapping.address),
                  mapping.size);
}

void draw_mapped_block(const PaneContext& context, const MappedBlock& block, const LatestDmas& dmas,
                       const Box& row, const PutHandle& put_handle) {
  MappingColumns columns(row);
  const Box memory = columns.memory.inset(1, em(0.1F));
  const float share =
      std::min(em(1.6F), (memory.height() - em(0.6F)) /
                             as_float(std::max<std::size_t>(1, block.mappings.size())));
  Box source = memory.inset(0, (memory.height() - share * as_float(block.mappings.size())) / 2);
  for (const Object* object : block.mappings) {
    const Box card = columns.bus.cut_top(em(mapping_row)).inset(0, em(0.1F));
    const Box device = columns.device.cut_top(em(mapping_row)).inset(0, em(0.2F));
    const Box origin = source.cut_top(share);
    if (!is_visible(card)) continue;
    draw_band(origin, card.inset(0, em(0.35F)), *object);
    draw_mapping(context, block, *object, card);
    if (const auto dma = dmas.find(object->id); dma != dmas.end())
      draw_dma(context, *object, *dma->second, card, device);
  }
  draw_block(context, block, memory, put_handle);
}

float height_of_block(const MappedBlock& block) {
  const float row_height = std::round(em(mapping_row));
  return std::max(row_height * as_float(block.mappings.size()),
                  row_height + std::round(em(pin_row)) * as_float(block.pins.size()));
}

void draw_folded_block(const State& state, ObjectId node, const MappedBlock& block, Box line) {
  const Object* mapping = block.mappings.empty() ? nullptr : block.mappings.back();
  if (mapping != nullptr) {
    const MappingState& range = *mapping->as<MappingState>();
    put_text(line,
             block.mappings.size() > 1
                 ? counted(block.mappings.size(), "mapping")
                 : fmt::format("{} at {:#x}", short_size(range.size), range.address),
             {colour_of_mapping(*mapping), Face::small, Align::right});
  }
  if (!block.pins.empty())
    put_pill(line, counted(block.pins.size(), "pin"), paint().amber, Align::right);
  if (std::ranges::none_of(block.mappings, &Object::alive) && mapping != nullptr)
    put_pill(line, "unmapped", paint().faint, Align::right);
  put_text(line, fit_path(name_of_block(block, state), line.width()));
  draw_text(line, "on " + state.name(node), caption_ink());
}

float height_of_node(const AddressMap& map) {
  return std::round(em(1.6F)) + std::round(em(1.4F)) * as_float(map.windows.size());
}

void draw_node_heading(const PaneContext& context, Scroll& scroll, const AddressMap& map) {
  const Document& document = context.document;
  Box title = scroll.next(em(1.6F)).inset(em(0.4F), em(0.1F));
  context.link_object(
      put_text(title, fmt::format("{}  {}", icon::node, document.state().name(map.node)),
               {.face = Face::bold}),
      map.node);
  if (is_visible(title)) draw_bus_space(context, map, title);
  for (const BusWindow& window : map.windows)
    draw_window_gauge(context, map, window, scroll.next(em(1.4F)).inset(em(0.4F), 0));
}

class MappingsView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override {
    return std::ranges::any_of(document.objects(), [&](const Object* it) {
      return it->type == ObjectType::mapping || is_pin(*it, document.registry);
    });
  }

  void draw(const PaneContext& context, Box box) override {
    Document& document = context.document;
    const std::vector<AddressMap> maps = address_maps(document);
    board_.update(context);
    const std::vector<Place> places = make_rows(document, maps);
    want_height(0);
    const float whole = box.height();
    // A device's DMA to an address at which nothing was ever mapped is about the node.
    if (const Event& event = document.event();
        event.kind() == Kind::mapping && node_of(document.state(), event.object) == event.object)
      draw_text(box.cut_top(em(1.3F)),
                fmt::format("{}  {} at {:#x} on {}, where nothing is mapped", icon::error,
                            name_of(event.action), *event.as<DmaAccess>().address,
                            document.state().name(event.object)),
                {paint().red});
    if (places.empty() && !maps.empty()) {
      Scroll scroll("mappings", box);
      for (const AddressMap& map : maps) draw_node_heading(context, scroll, map);
      scroll.add_wrapped(nothing, {paint().faint});
      return;
    }
    if (!board_.draw_notes(context, box, nothing)) return;
    Box heading = box.cut_top(em(1.3F));
    heading.cut_right(ImGui::GetStyle().ScrollbarSize);
    const MappingColumns titles(heading);
    draw_text(titles.memory.inset(em(0.4F), 0), "Virtual memory and its pins", caption_ink());
    draw_text(titles.bus.inset(em(0.4F), 0), "Bus addresses", caption_ink());
    draw_text(titles.device.inset(em(0.4F), 0), "Latest DMA", caption_ink());
    Scroll scroll("mappings", box);
    std::set<const AddressMap*> headed;
    draw_cards(context, scroll, places, board_.choose_cards(box.size(), [&](std::size_t index) {
      const auto [map, block] = places[index];
      return height_of_block(*block) + (headed.insert(map).second ? height_of_node(*map) : 0);
    }));
    board_.draw_lines(context, scroll, [&](std::size_t index, const Box& line) {
      draw_folded_block(document.state(), places[index].map->node, *places[index].block, line);
    });
    want_height(board_.is_cramped() ? FLT_MAX : whole - box.height() + scroll.height());
  }

 private:
  static constexpr std::string_view nothing = "Nothing is mapped or pinned at this event.";

  struct Place {
    const AddressMap* map = nullptr;
    const MappedBlock* block = nullptr;
  };

  /// Returns the block of each row. Pinned memory comes before a driver's own.
  std::vector<Place> make_rows(const Document& document, const std::vector<AddressMap>& maps) {
    std::vector<Place> places;
    for (const bool is_pinned : {true, false})
      for (const AddressMap& map : maps)
        for (const MappedBlock& block : map.blocks)
          if (block.pins.empty() != is_pinned) places.push_back({&map, &block});
    std::vector<RowBoard::Row> rows;
    for (const auto& [map, block] : places) {
      RowBoard::Row& row = rows.emplace_back(RowBoard::Row{.stands_out = !block->pins.empty()});
      if (block->block != nullptr) board_.add_to(row, *block->block, document);
      for (const Pin& pin : block->pins) board_.add_to(row, *pin.object, document);
      for (const Object* mapping : block->mappings) board_.add_to(row, *mapping, document);
    }
    board_.set_rows(std::move(rows));
    return places;
  }

  /// Each under its node, and the nodes in the order of their first cards.
  void draw_cards(const PaneContext& context, Scroll& scroll, std::span<const Place> places,
                  std::span<const std::size_t> cards) {
    LatestDmas dmas;
    for (const Dma& dma : context.document.history().dmas())
      if (dma.event->seq <= context.document.cursor()) dmas[dma.event->object] = &dma;
    std::set<const AddressMap*> drawn;
    for (const std::size_t first : cards) {
      const AddressMap* map = places[first].map;
      if (!drawn.insert(map).second) continue;
      draw_node_heading(context, scroll, *map);
      for (const std::size_t index : cards) {
        if (places[index].map != map) continue;
        const Box row = scroll.next(height_of_block(*places[index].block));
        if (board_.row(index).is_lit) scroll.reveal(row, context.focus());
        if (is_visible(row))
          draw_mapped_block(context, *places[index].block, dmas, row,
                            [&](Box& title) { board_.put_handle(context, title, index, true); });
      }
    }
  }

  RowBoard board_;
};

}  // namespace

std::unique_ptr<View> make_mappings_view() { return std::make_unique<MappingsView>(); }

}  // namespace fabscope::gui
