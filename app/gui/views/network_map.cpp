#include "app/gui/views/network_map.h"

#include <numbers>
#include <ranges>

#include "core/base/text.h"
#include "replay/survey/ladder/places.h"

namespace fabscope::gui {

namespace {

/// The words before a label's details.
std::string tag_of(const std::string& label, const Event& event) {
  const std::size_t details = label.find_first_of(":=");
  const std::size_t end =
      details == std::string::npos || label[details] == ':' ? details : label.rfind(' ', details);
  return details != std::string::npos && end == std::string::npos ? std::string(event.name)
                                                                  : label.substr(0, end);
}

std::string text_of_totals(const LinkTotals::Counts& totals) {
  if (totals.sent == 0) return "nothing sent";
  std::string text = fmt::format("{} in flight, {} sent", totals.in_flight, totals.sent);
  if (totals.lost != 0) text += fmt::format(", {} lost", totals.lost);
  if (totals.resent != 0) text += fmt::format(", {} again", totals.resent);
  return text;
}

/// Where a line from `start` has just left a box of that size around the origin.
Point way_out_of(Point size, Point start, Point direction) {
  const auto reach = [](float length, float from, float pace) {
    return (length / 2 + em(0.3F) - (pace < 0 ? -from : from)) / std::max(0.01F, std::abs(pace));
  };
  return start + direction * std::min(reach(size.x, start.x, direction.x),
                                      reach(size.y, start.y, direction.y));
}

}  // namespace

NetworkMap::NetworkMap(const PaneContext& context, const Relevance& relevance, float max_height)
    : context_(context) {
  constexpr std::size_t max_nodes = 8;
  const Document& document = context.document;
  std::vector<ObjectId> all;
  for (const Object* object : document.objects())
    if (object->type == ObjectType::node) all.push_back(object->id);
  const auto height_for = [](std::size_t count) {
    if (count < 2) return 0.0F;
    return em(count == 2 ? 4.8F : 6 + as_float(count));
  };
  const std::size_t wanted_count = all.size() > max_nodes ? 2 : all.size();
  const std::size_t count =
      max_height < em(7.5F) ? std::min<std::size_t>(2, wanted_count) : wanted_count;
  wanted_height_ = height_for(wanted_count);
  height_ = count > 2 ? std::min(max_height, wanted_height_) : height_for(count);
  const auto add_node = [&](ObjectId id) {
    const bool is_there = std::ranges::count(nodes_, id) != 0;
    if (is_there || nodes_.size() == count || document.state().find(id) == nullptr) return is_there;
    nodes_.push_back(id);
    return true;
  };
  // The latest first, so that of many nodes the busy ones are drawn.
  for (const Transit& transit : std::views::reverse(document.history().traffic().between_nodes())) {
    if (transit.event->seq > document.cursor() || transit.from == transit.to ||
        !relevance.lists(transit) || !add_node(transit.from) || !add_node(transit.to))
      continue;
    Way& way = ways_[{transit.from, transit.to}];
    if (way.latest == nullptr) way.latest = &transit;
    if (transit.is_in_flight_at(document.cursor())) way.in_flight.push_back(&transit);
  }
  std::ranges::for_each(all, add_node);
  std::ranges::sort(nodes_);
  hidden_count_ = all.size() - std::min(all.size(), nodes_.size());
  for (const Object* object : document.objects())
    if (const auto* pair = object->as<QueuePairState>();
        pair != nullptr && object->alive() && std::ranges::count(nodes_, pair->node) != 0)
      ways_.try_emplace({pair->node, node_of(document.state(), pair->peer)});
  if (nodes_.size() > 1) add_totals();
}

void NetworkMap::add_totals() {
  Document& document = context_.document;
  LinkTotals& totals = document.link_totals();
  if (!totals.ask_for(document.source(), document.cursor())) {
    frame().wants_another = totals.is_counting() || frame().wants_another;
    return;
  }
  for (const ObjectId from : nodes_)
    for (const ObjectId to : nodes_)
      if (const LinkTotals::Counts counts = totals.between(from, to, document.cursor());
          counts.sent != 0 || ways_.contains({from, to}))
        ways_[{from, to}].totals = counts;
}

void NetworkMap::draw(const Box& box) const {
  if (nodes_.size() < 2) return;
  const Point size{std::min(em(8), box.width() / 5), em(nodes_.size() == 2 ? 2.2F : 1.7F)};
  const Point reach{std::min(em(30), (box.width() - size.x) / 2 - em(0.5F)),
                    (box.height() - size.y) / 2 - em(0.4F)};
  std::map<ObjectId, Box> places;
  for (std::size_t index = 0; index < nodes_.size(); ++index) {
    const float angle =
        std::numbers::pi_v<float> * (1 + 2 * as_float(index) / as_float(nodes_.size()));
    const Point offset{std::cos(angle) * reach.x, std::sin(angle) * reach.y};
    places[nodes_[index]] = Box::around(box.centre() + offset, size);
  }
  for (const auto& [ends, way] : ways_) {
    if (ends.first == ends.second || !places.contains(ends.first) || !places.contains(ends.second))
      continue;
    const Point from = places[ends.first].centre();
    const Point to = places[ends.second].centre();
    const Point along = (to - from).direction();
    const Point aside = along.turned() * -em(nodes_.size() == 2 ? 0.62F : 0.35F);
    draw_way(way, from + way_out_of(size, aside, along), to + way_out_of(size, aside, along * -1));
  }
  for (const auto& [id, place] : places) draw_node(id, place);
  if (hidden_count_ != 0)
    draw_text(Box(box).cut_bottom(em(1.1F)).cut_left(size.x + em(0.5F)).inset(em(0.1F), 0),
              counted(hidden_count_, "other node"), caption_ink(Align::centre));
}

void NetworkMap::draw_way(const Way& way, Point from, Point to) const {
  const Document& document = context_.document;
  const bool is_unused = way.totals && way.totals->sent == 0;
  draw_arrow(from, to, {is_unused ? paint().line : paint().faint, 1.5F, is_unused});
  const Point outwards{0, to.x > from.x ? -em(1.2F) : em(1.2F)};
  Box caption = Box::around((from + to) * 0.5F + outwards, {std::abs(to.x - from.x), em()});
  const std::string counts = way.totals ? text_of_totals(*way.totals) : "counting…";
  offer_tooltip(Box::around((from + to) * 0.5F, {em(3), em(1.2F)}), counts);
  if (way.latest == nullptr) {
    if (nodes_.size() == 2) draw_text(caption, counts, caption_ink(Align::centre));
    return;
  }
  if (nodes_.size() == 2) {
    put_text(caption, counts, caption_ink(Align::right));
    draw_text(caption, "latest: " + label_of(*way.latest, document), caption_ink());
  }

  // A packet that a tap saw is never in flight, so it shows while it is the current event.
  std::vector<const Transit*> shown = way.in_flight;
  const std::size_t room = std::max<std::size_t>(1, as_count((to - from).length() / em(1.8F)) - 1);
  if (shown.size() > room)
    shown.erase(shown.begin(), shown.end() - static_cast<std::ptrdiff_t>(room));
  if (way.latest->involves(document.cursor()) && way.latest->settled <= document.cursor())
    shown.insert(shown.begin(), way.latest);
  const float pitch = (to - from).length() / as_float(shown.size() + 1);
  for (std::size_t index = 0; index < shown.size(); ++index) {
    const Transit& transit = *shown[index];
    const bool is_lost = transit.fate_at(document.cursor()) == Transit::Fate::dropped;
    const bool is_harmed = is_lost || transit.corrupted <= document.cursor();
    const std::string_view whole = transit.resent ? icon::again : icon::message;
    const std::string_view harm = is_lost ? icon::close : icon::fault;
    const std::string label = label_of(transit, document);
    const std::string tag = tag_of(label, *transit.event);
    const float width = text_width(tag, Face::small) + em(1.9F);
    const bool has_tag = width < pitch - em(0.2F) && std::abs(to.y - from.y) < em();
    const Box envelope = Box::around(from + (to - from).direction() * (pitch * as_float(index + 1)),
                                     {has_tag ? width : em(1.5F), em(1.2F)});
    const Colour colour = is_harmed ? paint().red : paint().blue;
    draw_card(envelope, colour, 0.3F);
    if (transit.involves(document.cursor())) draw_border(envelope, paint().text, 1.5F);
    Box inner = envelope;
    put_icon(inner, 1.5F, is_harmed ? harm : whole, colour, Face::small);
    if (has_tag) draw_text(inner, tag, {.face = Face::small});
    offer_tooltip(envelope, fmt::format("Event {}: {}", raw(transit.event->seq), label));
    context_.link_event(envelope, transit.event->seq);
  }
}

void NetworkMap::draw_node(ObjectId id, const Box& box) const {
  const Object& node = *context_.document.state().find(id);
  draw_card(box, node.halted ? paint().red : paint().faint);
  if (node.halted) draw_hatch(box, faded(paint().red, 0.3F));
  context_.light(box, id);
  context_.link_object(box, id);
  Box inner = box.inset(em(0.3F), em(0.1F));
  if (!node.state.empty() && box.height() > em(2))
    draw_text(inner.cut_bottom(em()), node.state, caption_ink(Align::centre));
  else
    put_text(inner, node.state, caption_ink(Align::right));
  if (text_width(node.name, Face::bold) + em(1.5F) < inner.width())
    put_icon(inner, 1.5F, icon::node, paint().faint);
  draw_text(inner, node.name, {paint().text, Face::bold, Align::centre});
}

}  // namespace fabscope::gui
