// A ladder: a line for each node or actor, and a rung for each message or call between them.

#include <set>

#include "app/gui/model/shown/relevance.h"
#include "app/gui/views/view.h"

namespace fabscope::gui {
namespace {

/// Where each party's line runs. The last is that of `none`, if a message has an unknown end.
struct LadderRails {
  std::map<ObjectId, float> places;
  Box box;
  float pitch = 0;

  LadderRails(std::span<const Transit> transits, const Box& room) : box(room) {
    for (const Transit& transit : transits)
      places.insert({{transit.from, 0.0F}, {transit.to, 0.0F}});
    const bool has_unknown = places.erase(ObjectId::none) != 0;
    const std::size_t count = places.size() + (has_unknown ? 1 : 0);
    const float margin = std::min(em(2.4F), room.width() / as_float(2 * count + 1));
    pitch = std::min(em(40),
                     (room.width() - 2 * margin) / as_float(std::max<std::size_t>(count, 2) - 1));
    const auto x_of = [&](std::size_t index) {
      return std::round(room.left + margin + pitch * as_float(index));
    };
    for (std::size_t index = 0; auto& [party, x] : places) x = x_of(index++);
    if (has_unknown) places[ObjectId::none] = x_of(count - 1);
  }
};

Colour colour_of_rung(const Transit& transit, bool goes_right) {
  if (transit.resent || transit.is_nak()) return paint().amber;
  if (transit.event->action == Action::entered) return paint().violet;
  if (transit.event->kind() == Kind::mapping) return paint().teal;
  return goes_right || transit.event->kind() == Kind::call ? paint().blue : paint().green;
}

/// It starts at the sender. If it is too long for its rung, it loses its last details, and then
/// runs on across the other lines.
void draw_rung_label(const PaneContext& context, const Transit& transit, const LadderRails& rails,
                     const Box& rung, bool goes_right, Colour ground) {
  const std::string whole = label_of(transit, context.document);
  const float room = std::min(rails.box.width(), std::max(rung.width(), em(14))) - em(0.9F);
  std::string text = whole;
  while (text_width(text, Face::small) > room && text.contains(' ')) text.resize(text.rfind(' '));
  if (text != whole) text += "…";
  const float width = std::min(rails.box.width(), text_width(text, Face::small) + em(0.7F));
  const float left = std::max(rails.box.left, std::min(goes_right ? rung.left : rung.right - width,
                                                       rails.box.right - width));
  const Box place = Box{left, rung.top, left + width, rung.bottom}.inset(em(0.25F), stroke());
  fill(place, ground);
  draw_text(place, text,
            {transit.event->seq > context.document.cursor() ? paint().faint : paint().text,
             Face::small, Align::centre});
  offer_tooltip(rung, whole);
}

void draw_rung(const PaneContext& context, const Transit& transit, const LadderRails& rails,
               const Box& row, bool is_current) {
  const Seq cursor = context.document.cursor();
  const bool is_in_flight = transit.is_in_flight_at(cursor);
  const bool is_lost = transit.is_lost() && !is_in_flight;
  const float from = rails.places.at(transit.from);
  const float to = rails.places.at(transit.to);
  const float y = std::round(row.bottom - em(0.35F));
  const Finding* finding = context.document.source().finding_at(transit.event->seq);
  const bool is_wrong = is_lost || (finding != nullptr && finding->severity == Severity::error);
  const float opacity = transit.event->seq > cursor ? 0.5F : 1;
  const Pen pen{faded(is_wrong ? paint().red : colour_of_rung(transit, to > from), opacity), 1.5F,
                transit.resent || transit.unseen_count != 0};
  Box label{std::min(from, to), row.top, std::max(from, to), y - stroke(2)};
  if (from == to) {
    canvas().AddCircle({from + em(0.3F), y - em(0.35F)}, em(0.3F), pen.colour, 0, stroke(1.5F));
    label = from < rails.box.centre().x ? Box{from + em(0.5F), label.top, rails.box.right, y}
                                        : Box{rails.box.left, label.top, from, y};
  } else if (is_lost) {
    draw_line({from, y}, {std::lerp(from, to, 0.9F), y}, pen);
    draw_cross({std::lerp(from, to, 0.9F), y}, pen.colour);
  } else {
    if (is_in_flight)
      draw_line({std::lerp(from, to, 0.6F), y}, {to, y}, {faded(pen.colour, 0.3F), 1, true});
    draw_arrow({from, y}, {is_in_flight ? std::lerp(from, to, 0.6F) : to, y}, pen);
  }
  draw_rung_label(context, transit, rails, label, label.left >= from,
                  is_current ? tint(paint().blue, 0.25F) : paint().pane);
}

void draw_rung_notes(const PaneContext& context, const Transit& transit, Box box) {
  const Source& source = context.document.source();
  const auto [remark, hue] = remark_on(transit, context.document.cursor());
  put_pill(box, remark, paint().of(hue));
  if (transit.unseen_count != 0) return;
  for (const Seq seq :
       {transit.event->seq, transit.settled, transit.corrupted, transit.discarded}) {
    const Finding* finding = source.finding_at(seq);
    if (finding == nullptr) continue;
    context.mark_finding(box.cut_left(em(1.2F)).centre(), seq);
    draw_text(box, finding->rule, {paint().of(finding->severity), Face::small});
    return;
  }
}

class SequenceView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override {
    const Traffic& traffic = document.history().traffic();
    return !traffic.between_nodes().empty() || !traffic.between_actors().empty();
  }

  void draw(const PaneContext& context, Box box) override {
    const Document& document = context.document;
    const bool is_new = relevance_.update(context.document);
    if (is_new) narrow(document.history());
    want_height(0);
    if (!suits(document)) {
      draw_placeholder(box, "There is no message or call around this event.");
      return;
    }
    if (std::exchange(moment_, context.moment()) != context.moment() || is_new)
      follow(context.document);
    const Scope scope = usable_scope();
    const std::span<const Transit> transits = rungs_[raw(scope)];
    const bool by_actors = scope == Scope::actors;
    if (transits.empty()) {
      draw_placeholder(box,
                       "The filter lists no message or call around this event. Left and Right go "
                       "to those that it lists.");
      return;
    }
    const std::size_t current = rung_at(transits, document.cursor());
    rows_.reveal(current, (context.moment() * 131 + current) * 4099 + as_count(box.height()) * 3 +
                              raw(scope));

    // Many names stand on two rows, each between its neighbours.
    const bool has_many_names = by_actors || (scope == Scope::nodes && is_crowded_);
    Box heading = box.cut_top(em(has_many_names ? 2.8F : 1.7F));
    const float row_height = std::round(em(1.6F));
    const auto [first, end] = rows_.place("rungs", box, transits.size(), row_height);
    want_height(heading.height() + row_height * as_float(transits.size()));
    std::vector<Time> shown_times;
    for (const Transit& transit : transits.subspan(first, end - first))
      shown_times.push_back(transit.event->time);
    const TimeFormat format(shown_times);
    Box lane = box;
    const Box times = lane.cut_left(std::max(
        em(5.5F), text_width(format.number_of(shown_times.back()), Face::small) + em(2.2F)));
    const float room_for_rules =
        std::min(em(by_actors ? 13 : 18), box.width() * (by_actors ? 0.26F : 0.34F));
    const Box notes =
        lane.cut_right(std::max(put_scopes(heading, scope), document.source().findings().empty()
                                                                ? std::min(em(7.5F), room_for_rules)
                                                                : room_for_rules));
    const LadderRails rails(rail_makers(transits, first, end), lane);
    for (std::uint64_t index = first; index < end; ++index) {
      const Transit& transit = transits[index];
      const Box row = Box::at({box.left, box.top + row_height * as_float(index - first)},
                              {box.width(), row_height});
      draw_choice(row, index == current && transit.event->seq <= document.cursor());
      context.link_event(row, transit.event->seq);
      draw_time(transits, index, format, row.within(times));
      draw_rung_notes(context, transit, row.within(notes));
    }
    draw_rails(context, rails, heading, box.top + row_height * as_float(end - first));
    for (std::uint64_t index = first; index < end; ++index)
      draw_rung(context, transits[index], rails, box.cut_top(row_height),
                index == current && transits[index].event->seq <= document.cursor());
  }

 private:
  enum class Scope : std::uint8_t { connection, nodes, actors };

  void narrow(const History& history) {
    constexpr std::size_t many_ends = 16;
    const auto take = [this](Scope scope, std::span<const Transit> all) {
      rungs_[raw(scope)].clear();
      std::ranges::copy_if(all, std::back_inserter(rungs_[raw(scope)]),
                           [this](const Transit& it) { return relevance_.lists(it); });
    };
    take(Scope::nodes, history.traffic().between_nodes());
    take(Scope::actors, history.traffic().between_actors());
    std::set<ObjectId> ends;
    for (const Transit& transit : rungs_[raw(Scope::nodes)])
      if (ends.size() <= many_ends) ends.insert(transit.event->object);
    is_crowded_ = ends.size() > many_ends;
  }

  /// Of many connections, picks out the messages of the current one.
  void follow(Document& document) {
    const std::vector<Transit>& all = rungs_[raw(Scope::nodes)];
    std::vector<Transit>& own = rungs_[raw(Scope::connection)];
    own.clear();
    const bool is_filtered = !document.listing().filter().empty();
    if (all.empty() || (!is_crowded_ && !is_filtered)) return;
    const Transit& current = all[rung_at(all, document.cursor())];
    std::ranges::copy_if(document.connection_packets(*current.event), std::back_inserter(own),
                         [&](const Transit& it) { return document.listing().has(it.sent); });
    // A filter that leaves a few connections shows them together.
    const auto is_other = [&](const Transit& it) {
      return std::ranges::count(own, it.sent, &Transit::sent) == 0;
    };
    if (!is_crowded_ && (all.size() >= own.size() || std::ranges::any_of(all, is_other)))
      own.clear();
    if (!own.empty() || !is_crowded_) return;
    const ObjectId end = current.event->object;
    const auto* pair = document.history().state().find<QueuePairState>(end);
    std::ranges::copy_if(all, std::back_inserter(own), [&](const Transit& it) {
      return pair == nullptr ? std::minmax(it.from, it.to) == std::minmax(current.from, current.to)
                             : it.event->object == end || it.event->object == pair->peer;
    });
  }

  /// The user's if it has any rung, or else the narrowest that has.
  [[nodiscard]] Scope usable_scope() const {
    for (const Scope scope : {chosen_, Scope::connection, Scope::nodes})
      if (!rungs_[raw(scope)].empty()) return scope;
    return Scope::actors;
  }

  /// Cuts a tab for each scope that has rungs off the right, unless there is one only. Returns
  /// their width.
  float put_scopes(Box& heading, Scope shown) {
    const std::array all{Tab{.label = "Connection", .tooltip = "Only the current message's"},
                         Tab{.label = "Nodes", .tooltip = "Messages on the links"},
                         Tab{.label = "Actors", .tooltip = "Calls, callbacks and descriptors"}};
    std::vector<Scope> scopes;
    std::vector<Tab> tabs;
    float width = 0;
    for (const Scope scope : {Scope::connection, Scope::nodes, Scope::actors}) {
      if (rungs_[raw(scope)].empty()) continue;
      scopes.push_back(scope);
      width += text_width(tabs.emplace_back(all[raw(scope)]).label) + em(1.2F);
    }
    if (tabs.size() < 2) return 0;
    Box place = heading.cut_right(width).cut_top(em(1.7F));
    const auto index = static_cast<std::size_t>(std::ranges::find(scopes, shown) - scopes.begin());
    if (const std::size_t clicked = put_tabs(place, tabs, index); clicked != index)
      chosen_ = scopes[clicked];
    return width;
  }

  /// All of them if they have few parties, so that the lines stay put while scrolling.
  static std::span<const Transit> rail_makers(std::span<const Transit> transits, std::size_t first,
                                              std::size_t end) {
    constexpr std::size_t few = 4;
    std::vector<ObjectId> parties;
    for (const Transit& transit : transits) {
      for (const ObjectId party : {transit.from, transit.to})
        if (std::ranges::count(parties, party) == 0) parties.push_back(party);
      if (parties.size() > few) return transits.subspan(first, end - first);
    }
    return transits;
  }

  /// The time, or the silence before it if that was long.
  static void draw_time(std::span<const Transit> transits, std::size_t index,
                        const TimeFormat& format, const Box& box) {
    using namespace std::chrono_literals;
    const Time time = transits[index].event->time;
    const Time gap = index == 0 ? 0ns : time - transits[index - 1].event->time;
    // Where the packets are always so far apart, the gap is no news.
    const Time usual =
        index < 3 ? 0ns : transits[index - 1].event->time - transits[index - 3].event->time;
    const bool is_silence = (gap >= 1ms && gap > 2 * usual) ||
                            (gap >= 50us && (transits[index].resent || gap > time / 2));
    draw_text(box.inset(em(0.2F), 0),
              is_silence ? fmt::format("{} +{}", icon::wait, short_time(gap))
                         : fmt::format("{} {}", format.number_of(time), format.unit_name()),
              {is_silence ? paint().amber : paint().faint, Face::small, Align::right});
    offer_tooltip(
        box, fmt::format("Event {} at {}, {} after the one before", raw(transits[index].event->seq),
                         short_time(time, 1ns), short_time(gap)));
  }

  static void draw_rails(const PaneContext& context, const LadderRails& rails, const Box& heading,
                         float bottom) {
    const bool is_staggered = heading.height() > em(2) && rails.pitch < em(7);
    for (bool is_low = true; const auto& [party, x] : rails.places) {
      is_low = !is_low || !is_staggered;
      const std::string name =
          party == ObjectId::none ? "elsewhere" : context.document.history().name(party);
      const float width = std::min({text_width(name, Face::bold) + em(0.9F),
                                    rails.pitch * (is_staggered ? 2.0F : 1.0F) - em(0.4F), em(16)});
      const Box plate =
          Box::around({x, heading.bottom - em(is_low ? 0.75F : 2.1F)}, {width, em(1.25F)})
              .within(heading);
      draw_line({x, plate.bottom}, {x, bottom}, {faded(paint().faint, 0.45F)});
      draw_card(plate, paint().faint);
      context.light(plate, party);
      if (party != ObjectId::none) context.link_object(plate, party);
      const bool is_tight = plate.width() < text_width(name, Face::bold) + em(0.3F);
      draw_text(plate.inset(em(0.1F), 0), name,
                {paint().text, is_tight ? Face::small : Face::bold, Align::centre});
    }
  }

  Relevance relevance_;
  std::optional<std::uint64_t> moment_;
  std::array<std::vector<Transit>, 3> rungs_;  ///< Those that the filter leaves, for each scope.
  bool is_crowded_ = false;
  Scope chosen_ = Scope::connection;
  RowList rows_;
};

}  // namespace

std::unique_ptr<View> make_sequence_view() { return std::make_unique<SequenceView>(); }

}  // namespace fabscope::gui
