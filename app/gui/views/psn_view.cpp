// Packet sequence numbers against time, for one direction of one connection. A healthy one
// climbs; a resend drops back, and a timeout is a flat stretch.

#include <ranges>

#include "app/gui/kit/time_axis.h"
#include "app/gui/model/capture/psn_flows.h"
#include "app/gui/views/view.h"

namespace fabscope::gui {
namespace {

enum class PsnMark : std::uint8_t { request, resent, lost, ack, nak, response };

constexpr std::array<std::string_view, 6> psn_mark_names{"sent", "sent again", "lost",
                                                         "ACK",  "NAK",        "response"};

PsnMark mark_of(const PsnFlow::Packet& packet) {
  if (packet.transit->is_lost()) return PsnMark::lost;
  switch (packet.role) {
    case SequenceMark::Role::ack: return PsnMark::ack;
    case SequenceMark::Role::nak: return PsnMark::nak;
    case SequenceMark::Role::response: return PsnMark::response;
    default: return packet.transit->resent ? PsnMark::resent : PsnMark::request;
  }
}

void draw_psn_mark(PsnMark mark, Point at, float size, float opacity) {
  const Point up{0, -size * 1.25F};
  const Point side{size * 1.15F, 0};
  switch (mark) {
    case PsnMark::request:
      canvas().AddCircleFilled(at, size, faded(paint().blue, opacity), 10);
      break;
    case PsnMark::resent:
      canvas().AddQuadFilled(at + up * 1.15F, at + side * 1.2F, at - up * 1.15F, at - side * 1.2F,
                             faded(paint().amber, opacity));
      break;
    case PsnMark::lost: draw_cross(at, faded(paint().red, opacity)); break;
    case PsnMark::ack:
      canvas().AddTriangle(at + up, at + side - up * 0.7F, at - side - up * 0.7F,
                           faded(paint().green, opacity), stroke(1.25F));
      break;
    case PsnMark::nak:
      canvas().AddTriangleFilled(at - up * 1.3F, at - side * 1.3F + up, at + side * 1.3F + up,
                                 faded(paint().red, opacity));
      break;
    case PsnMark::response:
      fill(Box::around(at, {size * 1.6F, size * 1.6F}), faded(paint().teal, opacity));
      break;
  }
}

/// The burst of packets around an event. Beside a timeout, it would otherwise be one line.
std::pair<Time, Time> burst_around(const PsnFlow& flow, Seq seq) {
  constexpr std::size_t least = 8;
  constexpr std::size_t most = 160;
  const auto& packets = flow.packets;
  const auto time_of = [&](std::size_t index) { return packets[index].transit->event->time; };
  const auto after = std::ranges::upper_bound(
      packets, seq, {}, [](const auto& it) { return it.transit->event->seq; });
  auto first = static_cast<std::size_t>(std::max<std::ptrdiff_t>(after - packets.begin(), 1) - 1);
  std::size_t last = first;
  while (last - first + 1 < std::min(most, packets.size())) {
    const Time back = first == 0 ? Time::max() : time_of(first) - time_of(first - 1);
    const Time on = last + 1 == packets.size() ? Time::max() : time_of(last + 1) - time_of(last);
    const Time span = time_of(last) - time_of(first);
    if (last - first + 1 >= least && span > Time() && std::min(back, on) / 6 > span) break;
    back <= on ? --first : ++last;
  }
  return std::minmax({time_of(first), time_of(last)});
}

class PsnView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override {
    return std::ranges::any_of(document.history().traffic().between_nodes(),
                               [](const Transit& it) { return it.mark.has_value(); });
  }

  void draw(const PaneContext& context, Box box) override {
    const Document& document = context.document;
    const std::span<const Transit> own = context.document.connection_packets(document.event());
    const std::tuple version{document.history_version(), context.document.listed_version(),
                             own.data()};
    if (std::exchange(version_, version) != version) {
      flows_ = psn_flows(document.history(), own);
      std::erase_if(flows_, [&listing = context.document.listing()](const PsnFlow& flow) {
        return std::ranges::none_of(flow.packets,
                                    [&](const auto& it) { return listing.has(it.transit->sent); });
      });
    }
    if (flows_.empty()) {
      draw_placeholder(box, "No packet of a reliable connection is listed around this event.");
      return;
    }
    if (std::exchange(moment_, context.moment()) != context.moment() || chosen_ >= flows_.size())
      follow(document.cursor());
    Box heading = box.cut_top(em(1.8F)).inset(em(0.2F), em(0.15F));
    put_buttons(context, heading);
    draw_legend(heading, box);
    draw_plot(context, flows_[chosen_], box);
  }

 private:
  /// Chooses the flow of the current event, if it has one.
  void follow(Seq cursor) {
    needs_framing_ = true;
    if (chosen_ >= flows_.size()) chosen_ = 0;
    for (std::size_t index = 0; index < flows_.size(); ++index)
      if (std::ranges::any_of(flows_[index].packets,
                              [&](const auto& it) { return it.transit->involves(cursor); }))
        chosen_ = index;
  }

  void put_buttons(const PaneContext& context, Box& box) {
    constexpr std::size_t max_listed = 24;
    const auto name_of_flow = [&](const PsnFlow& flow) {
      const History& history = context.document.history();
      return fmt::format("{} → {}{}", history.name(flow.requester), history.name(flow.responder),
                         flow.qpn == 0 ? "" : fmt::format(" QP {:#x}", flow.qpn));
    };
    if (Button{icon::down, name_of_flow(flows_[chosen_]), "Choose a connection"}.put(box)) {
      std::vector<MenuItem> items;
      for (std::size_t index = 0; index < std::min(flows_.size(), max_listed); ++index)
        items.push_back({name_of_flow(flows_[index]),
                         [this, index] {
                           chosen_ = index;
                           needs_framing_ = true;
                           framed_.reset();
                         },
                         grouped(flows_[index].packets.size()) + " packets nearby"});
      context.ui.show_menu(std::move(items));
    }
    if (!axis_.is_fitted() &&
        Button{icon::fit, "Nearby", "Show all packets around this event"}.put(box))
      axis_.fit();
    if (context.document.survey())
      context.ui.put_command(box, Command::graphs, {icon::graphs, "Whole trace"});
  }

  /// In the heading if it fits there, or else on a line that is cut off `box`.
  void draw_legend(Box heading, Box& box) const {
    std::vector<PsnMark> marks;
    float width = 0;
    for (std::size_t index = psn_mark_names.size(); index-- > 0;) {
      const auto mark = static_cast<PsnMark>(index);
      if (std::ranges::count(flows_[chosen_].packets, mark, mark_of) == 0) continue;
      marks.push_back(mark);
      width += text_width(psn_mark_names[index], Face::small) + em(1.7F);
    }
    if (width > heading.width()) heading = box.cut_top(em(1.1F)).inset(em(0.2F), 0);
    for (const PsnMark mark : marks) {
      put_text(heading, psn_mark_names[raw(mark)], caption_ink(Align::right));
      draw_psn_mark(mark, heading.cut_right(em(1.2F)).centre() + Point{em(0.4F), 0}, em(0.25F), 1);
    }
  }

  /// The lowest and highest PSN in sight, with some room.
  [[nodiscard]] std::pair<double, double> range_of(const PsnFlow& flow) const {
    std::int64_t low = INT64_MAX;
    std::int64_t high = INT64_MIN;
    for (const PsnFlow::Packet& packet : flow.packets) {
      if (packet.transit->event->time < axis_.start() || packet.transit->event->time > axis_.end())
        continue;
      low = std::min(low, packet.psn);
      high = std::max(high, packet.psn);
    }
    if (low > high) low = high = flow.packets.front().psn;
    const double margin = std::max(0.6, static_cast<double>(high - low) / 14);
    return {static_cast<double>(low) - margin, static_cast<double>(high) + margin};
  }

  void draw_plot(const PaneContext& context, const PsnFlow& flow, Box box) {
    const auto [earliest, latest] =
        std::ranges::minmax(flow.packets | std::views::transform([](const auto& it) {
                              return it.transit->event->time;
                            }));
    axis_.set_extent(earliest, latest);
    // It follows the current event until the user has chosen what to see.
    if (std::exchange(needs_framing_, false) && (framed_ == std::pair(axis_.start(), axis_.end()) ||
                                                 !framed_ || context.document.can_grow())) {
      const auto [from, to] = burst_around(flow, context.document.cursor());
      axis_.show(from, to);
      framed_ = {axis_.start(), axis_.end()};
    } else {
      axis_.reveal(context.document.state().time(), context.moment());
    }
    const std::pair<double, double> range = range_of(flow);
    Box ruler = box.cut_bottom(em(1.3F));
    const Box scale = box.cut_left(
        text_width(std::to_string(std::llround(range.second)), Face::small) + em(2.4F));
    ruler.left = box.left;
    const bool clicked = axis_.interact("psn", box);
    // The findings have a strip of their own at the bottom.
    const float floor = box.bottom - em(1.2F);
    const auto y_of = [&](std::int64_t psn) {
      return floor - (floor - box.top) * as_float((static_cast<double>(psn) - range.first) /
                                                  (range.second - range.first));
    };
    axis_.draw_ruler(ruler);
    draw_text({scale.left, ruler.top, scale.right - em(0.4F), ruler.bottom}, "PSN",
              caption_ink(Align::right));
    const std::int64_t step =
        round_step((range.second - range.first) * em(1.6F) / std::max(1.0F, box.height()));
    for (std::int64_t psn = std::llround(range.first) / step * step;
         static_cast<double>(psn) < range.second; psn += step) {
      const float y = std::round(y_of(psn));
      if (y > floor || y < box.top + em(0.45F)) continue;
      draw_line({box.left, y}, {box.right, y}, {faded(paint().line, 0.45F)});
      draw_text({scale.left, y - em(0.5F), scale.right - em(0.4F), y + em(0.5F)},
                std::to_string(wrapped(psn, flow.modulus)), caption_ink(Align::right));
    }
    const Clip clip(box);
    const float now = axis_.x_of(context.document.state().time());
    draw_line({now, box.top}, {now, box.bottom}, {faded(paint().text, 0.6F), 1.5F});
    const Transit* nearest = draw_packets(context, flow, box, y_of);
    if (nearest == nullptr) return;
    offer_tooltip(box, fmt::format("Event {} at {}: {}", raw(nearest->event->seq),
                                   short_time(nearest->event->time, Time(1)),
                                   label_of(*nearest, context.document)));
    if (clicked) context.go_to(nearest->event->seq);
    if (is_right_clicked(box)) context.ui.show_menu(context.event_menu(nearest->event->seq));
  }

  /// Returns the one under the pointer.
  const Transit* draw_packets(const PaneContext& context, const PsnFlow& flow, const Box& box,
                              const std::function<float(std::int64_t)>& y_of) const {
    const Seq cursor = context.document.cursor();
    const auto place_of = [&](const PsnFlow::Packet& it) {
      return Point{axis_.x_of(it.transit->event->time), y_of(it.psn)};
    };
    const auto in_sight = std::ranges::count_if(
        flow.packets, [&](const auto& it) { return box.contains(place_of(it)); });
    const float size = em(as_float(in_sight) * em(0.4F) > box.width() ? 0.13F : 0.27F);
    std::array<Point, psn_mark_names.size()> drawn{};
    std::optional<Point> last_request;
    const Transit* nearest = nullptr;
    float nearest_distance = em();
    float labelled_to = box.left;
    for (const PsnFlow::Packet& packet : flow.packets) {
      const Transit& transit = *packet.transit;
      const Point at = place_of(packet);
      if (packet.role == SequenceMark::Role::request &&
          (!last_request || (at - *last_request).length() > size)) {
        if (last_request && at.x > box.left && last_request->x < box.right)
          draw_line(*last_request, at, {faded(paint().blue, 0.3F)});
        last_request = at;
      }
      if (!box.contains(at)) continue;
      // Marks that would fall on each other are drawn once.
      if (const PsnMark mark = mark_of(packet); (at - drawn[raw(mark)]).length() > size) {
        draw_psn_mark(mark, at, size, transit.event->seq > cursor ? 0.55F : 1);
        drawn[raw(mark)] = at;
      }
      if (transit.involves(cursor)) canvas().AddCircle(at, em(0.6F), paint().text, 0, stroke(1.5F));
      if (const float distance = (at - pointer()).length(); distance < nearest_distance) {
        nearest_distance = distance;
        nearest = &transit;
      }
      label_finding(context, transit, at, box, labelled_to);
    }
    return is_hovered(box) ? nearest : nullptr;
  }

  /// Along the bottom, named where there is room, with a line up to its packet.
  static void label_finding(const PaneContext& context, const Transit& transit, Point at,
                            const Box& box, float& labelled_to) {
    const Source& source = context.document.source();
    const Finding* finding = source.finding_at(transit.event->seq);
    if (finding == nullptr) finding = source.finding_at(transit.settled);
    if (finding == nullptr || transit.unseen_count != 0) return;
    const Colour colour = paint().of(finding->severity);
    const float y = box.bottom - em(0.8F);
    draw_line({at.x, y - em(0.5F)}, {at.x, at.y + em(0.6F)}, {faded(colour, 0.5F), 1, true});
    context.mark_finding({at.x, y}, finding->seq);
    const float width = text_width(finding->rule, Face::small);
    const Box label = Box::at({at.x - em(0.7F) - width, y - em(0.5F)}, {width, em()});
    if (label.left > labelled_to) draw_text(label, finding->rule, {colour, Face::small});
    labelled_to = at.x + em(0.7F);
  }

  std::tuple<std::pair<std::uint64_t, Seq>, std::uint64_t, const Transit*> version_;
  std::vector<PsnFlow> flows_;
  std::size_t chosen_ = 0;
  std::optional<std::uint64_t> moment_;
  TimeAxis axis_;
  bool needs_framing_ = true;
  std::optional<std::pair<Time, Time>> framed_;
};

}  // namespace

std::unique_ptr<View> make_psn_view() { return std::make_unique<PsnView>(); }

}  // namespace fabscope::gui
