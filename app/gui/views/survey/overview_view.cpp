// The whole trace at a glance: what went wrong first, to whom, and what else there is.

#include <fmt/ranges.h>

#include <ranges>

#include "app/gui/model/capture/plotting.h"
#include "app/gui/views/survey/connection_list.h"
#include "app/gui/views/survey/finding_groups.h"
#include "app/gui/views/survey/host_grid.h"
#include "app/gui/views/survey/survey_placeholder.h"
#include "app/gui/views/view.h"

namespace fabscope::gui {
namespace {

void add_first_cause(const PaneContext& context, const FirstCause& cause, Scroll& scroll) {
  scroll.add_heading(cause.heading());
  Box title = scroll.next(em(1.7F));
  if (Button{icon::right, "Show it"}.put(title, Align::right)) context.explain(cause.finding.seq);
  if (Button{.label = "Copy", .style = Button::Style::flat}.put(title, Align::right))
    context.ui.copy(printable(describe(cause.finding)));
  put_icon(title, 1.6F, icon::error, paint().red);
  draw_text(title, cause.title(), {paint().red, Face::bold});
  for (const std::string_view part : parts_of(cause.finding.message)) {
    scroll.add_wrapped(part);
    scroll.next(em(0.25F));
  }
  for (const std::string& paragraph : cause.explanation)
    scroll.add_wrapped(paragraph, caption_ink());
}

void add_verdict(const PaneContext& context, const StatedVerdict& stated, Scroll& scroll) {
  constexpr std::size_t max_count = 20;
  const Verdict& verdict = stated.verdict;
  if (stated.first_cause) {
    add_first_cause(context, *stated.first_cause, scroll);
  } else {
    scroll.add_heading("Verdict");
    scroll.add_wrapped(stated.summary, {paint().of(hue_of(verdict.answer())), Face::bold});
    for (const std::string& line : verdict.examined | std::views::take(max_count))
      scroll.add_wrapped(line, {paint().faint});
  }
  for (const Unmet& unmet : verdict.unmet | std::views::take(max_count))
    scroll.add_wrapped(describe(unmet, stated.scenario), {paint().red});
  for (const std::string& line : verdict.unexamined | std::views::take(max_count))
    scroll.add_wrapped("Not examined: " + line, {paint().amber});
}

class OverviewView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override { return !document.can_grow(); }

  void draw(const PaneContext& context, Box box) override {
    Document& document = context.document;
    if (!document.survey()) {
      draw_survey_placeholder(document, box);
      return;
    }
    update(document);
    if (const Plot* plot = plotting_.plot()) {
      draw_connections(context, *plot, box);
      if (matrix_.is_telling()) {
        draw_host_grid(
            context, matrix_,
            box.cut_right(std::min(host_grid_width(matrix_, box.height()), box.width() * 0.48F)));
        box.cut_right(em(0.8F));
      }
    }
    Scroll scroll("overview", box);
    add_verdict(context, *document.verdict(), scroll);
    groups_.add_to(context, scroll);
    text_height_ = scroll.height() + em(0.6F);
  }

 private:
  void update(Document& document) {
    const Survey& survey = *document.survey();
    if (document.listing().is_searching()) return;
    if (plotting_.update(document.survey(), {survey.extent, 1, document.listed_events()})) {
      connections_.set_rows(plotting_.plot()->listed_connections());
      matrix_ = {survey, *plotting_.plot(), document.source().findings(), document.registry};
    }
    frame().wants_another |= plotting_.is_pending();
  }

  /// They get half of the box, and what the text and the matrix leave of the other half.
  void draw_connections(const PaneContext& context, const Plot& plot, Box& box) {
    const Survey& survey = *context.document.survey();
    if (plot.total.packet_count == 0 && survey.connections.rows.empty()) return;
    const float heading_height = em(1.9F);
    const float wanted =
        heading_height +
        (connections_.size() == 0 ? 0 : Table::row_height() * as_float(connections_.size() + 2));
    const float above =
        std::max(text_height_,
                 matrix_.is_telling() ? em(5.7F + 1.6F * as_float(matrix_.hosts().size())) : 0);
    Box room = box.cut_bottom(std::max(std::min(wanted, box.height() * 0.42F),
                                       connections_.size() == 0 ? 0 : box.height() - above));
    Box heading = room.cut_top(heading_height).inset(em(0.3F), em(0.2F));
    context.ui.put_command(heading, Command::graphs, {icon::graphs, "Graphs"}, Align::right);
    context.offer_slowest_answer(heading, plot.total);
    const std::size_t count = survey.connections.rows.size();
    if (count != 0)
      put_text(heading,
               fmt::format("Connections: {}{}", grouped(connections_.size()),
                           connections_.size() == count ? "" : " of " + grouped(count)),
               {paint().faint, Face::bold});
    draw_text(heading,
              fmt::to_string(
                  fmt::join(plot.total.describe(survey.extent.to - survey.extent.from), " · ")),
              caption_ink());
    if (connections_.size() != 0) connections_.draw(context, room);
  }

  Plotting plotting_;
  FindingGroups groups_;
  ConnectionList connections_;
  HostMatrix matrix_;
  float text_height_ = 0;  ///< In the last frame.
};

}  // namespace

std::unique_ptr<View> make_overview_view() { return std::make_unique<OverviewView>(); }

}  // namespace fabscope::gui
