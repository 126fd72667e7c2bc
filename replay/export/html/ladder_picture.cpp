#include "replay/export/html/ladder_picture.h"

#include <algorithm>

#include "replay/survey/ladder/transit_text.h"
#include "replay/survey/units.h"

namespace fabscope::html {
namespace {

constexpr std::size_t rungs_before = 14;
constexpr std::size_t rungs_after = 10;

/// The events that a ladder is made of.
struct LadderStretch {
  Seq first = Seq::none;
  Seq last = Seq::none;
  Filter packets;
};

/// Among many connections, or beside a timeout, a connection's packets lie far apart.
LadderStretch stretch_around(const Survey& survey, Seq seq, const Registry& registry) {
  constexpr std::uint64_t usual_reach = 500;
  const std::optional<std::size_t> row = survey.connection_at(seq);
  if (!row) return {seq - usual_reach, seq + usual_reach};
  // Twice as many, since the packets before a rung tell whether it is a resend.
  const std::vector<Seq> before = survey.packets_before(*row, seq, 2 * rungs_before);
  const std::vector<Seq> after = survey.packets_after(*row, seq, rungs_after);
  return {before.empty() ? seq : before.front(), (after.empty() ? seq : after.back()) + usual_reach,
          Filter::parse(survey.connections.rows[*row].connection.filter, registry.filter_scope())};
}

class Ladder : Immovable {
 public:
  Ladder(const Examination& examined, Seq seq, const Registry& registry)
      : findings_(examined.findings), seq_(seq), layouts_(registry.layouts()), traffic_(layouts_) {
    read(*examined.file.capture, stretch_around(*examined.survey, seq, registry));
    rungs_ = traffic_.between_nodes();
    const auto involves = [&](const Transit& it) { return it.involves(seq); };
    if (rungs_.empty() || (std::ranges::none_of(rungs_, involves) &&
                           std::ranges::any_of(traffic_.between_actors(), involves)))
      rungs_ = traffic_.between_actors();
    const std::size_t current = rung_at(rungs_, seq);
    rungs_ = rungs_.first(std::min(rungs_.size(), current + rungs_after + 1))
                 .subspan(current - std::min(current, rungs_before));
    for (const Transit& rung : rungs_) rails_.insert({{rung.from, 0}, {rung.to, 0}});
    const double pitch =
        rails_width / static_cast<double>(std::max<std::size_t>(rails_.size(), 2) - 1);
    for (double place = 0; auto& [party, x] : rails_) x = rails_left + pitch * place++;
  }

  void add_to(Page& page) const {
    if (rails_.size() < 2) return;
    const double height = y_of(rungs_.size());
    page.add(
        R"(<h2>Around event {}</h2><svg viewBox="0 0 1134 {}" role="img" aria-label="Ladder">)",
        raw(seq_), height);
    for (int name_y = 12; const auto& [party, x] : rails_) {
      page.add(
          R"(<path class="grid" d="M{0:.0f} {3}V{1}"/><text x="{0:.0f}" y="{4}" class="middle name">{2}</text>)",
          x, height, party == ObjectId::none ? "elsewhere" : state_.name(party), name_y + 4,
          name_y);
      // Many names stand on two rows.
      if (rails_.size() > few_rails) name_y = 40 - name_y;
    }
    for (std::size_t index = 0; index < rungs_.size(); ++index)
      add_rung(page, rungs_[index], y_of(index));
    page.add("</svg>\n");
  }

 private:
  static constexpr std::size_t few_rails = 5;
  static constexpr double rails_left = 190;
  static constexpr double rails_width = 620;

  static double y_of(std::size_t rung) { return 55 + 25 * static_cast<double>(rung); }

  void read(CaptureReader& capture, const LadderStretch& stretch) {
    state_ = capture.state_at(stretch.first - 1);
    while (state_.seq() < stretch.last) {
      const auto batch = capture.batch_at(state_.seq() + 1);
      if (!batch) break;
      for (const Event& event : batch->events()) {
        if (event.seq <= state_.seq() || event.seq > stretch.last) continue;
        state_.apply(event);
        // A line of a log is no message from one host to another.
        if (event.action == Action::observed && event.value("line")) continue;
        const bool tells_fate = event.kind() == Kind::fault || event.action == Action::dropped;
        if (!tells_fate && !stretch.packets.matches(event, state_, layouts_)) continue;
        // A transit borrows its event.
        if (batches_.empty() || batches_.back() != batch) batches_.push_back(batch);
        traffic_.accept(event, state_);
      }
    }
    traffic_.infer_destinations(state_);
  }

  void add_rung(Page& page, const Transit& rung, double y) const {
    const double from = rails_.at(rung.from);
    const double to = rails_.at(rung.to);
    const double sign = to < from ? -1 : 1;
    const double end = from == to ? from + 14 : std::lerp(from, to, rung.is_lost() ? 0.9 : 1.0);
    const Hue by_direction = sign > 0 ? Hue::blue : Hue::green;
    const Hue usual = rung.resent || rung.is_nak() ? Hue::amber : by_direction;
    const std::string_view colour = class_of(rung.is_lost() ? Hue::red : usual);
    if (rung.involves(seq_)) page.add(R"(<path class="current" d="M0 {}h1134v25H0z"/>)", y - 19);
    page.add(R"(<text x="110" y="{}" class="end">{}</text>)", y,
             short_time(rung.event->time, Time(1)));
    page.add(R"(<path class="{} line{}" d="M{:.0f} {}H{:.0f})", colour,
             rung.resent || rung.unseen_count != 0 ? " dashed" : "", from, y, end);
    page.add(R"("/><path class="{} line" d="M{:.0f} {})", colour, end, y);
    if (rung.is_lost())
      page.add(R"(m-4 -4l8 8m0 -8l-8 8"/>)");
    else
      page.add(R"(m{0} -4l{1} 4l{0} 4"/>)", -7 * sign, 7 * sign);
    constexpr std::size_t longest_label = 90;
    page.add(R"(<text x="{:.0f}" y="{}" class="name{}">{}</text>)", from + 8 * sign, y - 5,
             sign < 0 ? " end" : "", label_of(rung, state_, layouts_).substr(0, longest_label));
    const auto [remark, hue] = remark_on(rung, state_.seq());
    page.add(R"(<text x="{}" y="{}"><tspan class="{} solid">{}</tspan>)",
             rails_left + rails_width + 50, y, class_of(hue), remark);
    if (const auto found = std::ranges::equal_range(findings_, rung.event->seq, {}, &Finding::seq);
        !found.empty() && rung.unseen_count == 0) {
      const Finding& worst = *std::ranges::max_element(found, {}, &Finding::severity);
      page.add(R"( <tspan class="{} solid">{}</tspan>)", class_of(hue_of(worst.severity)),
               worst.rule);
    }
    page.add("</text>\n");
  }

  std::span<const Finding> findings_;
  Seq seq_;
  Layouts layouts_;
  State state_;
  std::vector<std::shared_ptr<const Batch>> batches_;
  Traffic traffic_;
  std::span<const Transit> rungs_;
  std::map<ObjectId, double> rails_;
};

}  // namespace

void add_ladder(Page& page, const Examination& examined, Seq seq, const Registry& registry) {
  Ladder(examined, seq, registry).add_to(page);
}

}  // namespace fabscope::html
