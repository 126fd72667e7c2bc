#include "app/gui/panes/event_list.h"

#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

struct EventColumns {
  Box mark;
  Box seq;
  Box time;
  Box thread;
  Box action;
  Box object;
  Box event;

  /// A narrow list gives up its time and thread first.
  EventColumns(Box row, const Document& document) {
    const auto cut = [&](float width) {
      return cut_place(row, Align::left, width, width > 0 ? em(0.6F) : 0);
    };
    const float whole = row.width();
    const std::string last_time = format_time(document.source().summaries().back().end);
    mark = row.cut_left(em(1.4F));
    seq = cut(
        std::max(em(2.2F), text_width(std::to_string(raw(document.source().last())), Face::mono)));
    time = cut(whole > em(34) ? text_width(last_time, Face::mono) : 0);
    thread = cut(whole > em(50) ? std::min(em(10), whole * 0.1F) : 0);
    action = cut(em(4.2F));
    object = cut(std::min(em(22), row.width() * 0.3F));
    event = row;
  }
};

void draw_event_row(const PaneContext& context, const Row& row, const EventColumns& columns) {
  const Ink faint{paint().faint, Face::mono, Align::right};
  draw_text(columns.seq, std::to_string(raw(row.seq)), faint);
  draw_text(columns.time, format_time(row.time), faint);
  draw_text(columns.thread, row.thread, {paint().faint});
  draw_text(columns.action, row.action, {paint().of(row.kind)});
  draw_text(columns.object, fit_path(row.object, columns.object.width()), {paint().faint});
  offer_tooltip(columns.object, row.object);
  Box rest = columns.event;
  if (const auto mark = context.document.bookmarks().find(row.seq);
      mark != context.document.bookmarks().end()) {
    Box note = rest.cut_right(
        std::min(rest.width() / 2, text_width(mark->second, Face::small) + em(2.2F)));
    put_pill(note, std::string(icon::bookmark) + ' ' + mark->second, paint().teal, Align::right);
  }
  constexpr std::string_view obvious = "packet ";
  draw_text(rest, std::string_view(row.headline)
                      .substr(row.headline.starts_with(obvious) ? obvious.size() : 0));
  context.mark_finding(columns.mark.centre(), row.seq);
}

}  // namespace

void EventList::draw(const PaneContext& context, Box box, Seq divergence) {
  Document& document = context.document;
  const Listing& listing = document.listing();
  Box heading = box.cut_top(em(1.3F));
  heading.cut_right(ImGui::GetStyle().ScrollbarSize);
  EventColumns titles(heading, document);
  draw_text(titles.seq, "Event", caption_ink(Align::right));
  draw_text(titles.time, "Time (s)", caption_ink(Align::right));
  draw_text(titles.thread, "Thread", caption_ink());
  draw_text(titles.action, "Action", caption_ink());
  draw_text(titles.object, "Object", caption_ink());
  // A search that is under way, or was cancelled, has not seen every match.
  const std::string reach = listing.searched() < document.source().last()
                                ? " up to event " + grouped(raw(listing.searched()))
                                : "";
  if (!listing.filter().empty())
    put_pill(titles.event, grouped(listing.row_count()) + " listed" + reach, paint().blue,
             Align::right);
  draw_text(titles.event, "Details", caption_ink());
  if (listing.row_count() == 0) {
    draw_placeholder(box, listing.is_searching() ? "Looking for a match…"
                                                 : "No event matches the filter" + reach + ".");
    return;
  }
  const std::uint64_t current = listing.rows_before(document.cursor());
  rows_.reveal(std::min(current, listing.row_count() - 1), context.moment() * 131 + current);
  // Rows that lie far apart each cost a seek, so they may take a few frames to fill in.
  const Deadline deadline = Deadline::in(std::chrono::milliseconds(25));
  rows_.draw("event list", box, listing.row_count(), em(1.25F),
             [&](std::uint64_t index, const Box& place) {
               const Seq seq = listing.seq_of(index);
               if (divergence != Seq::none && seq >= divergence)
                 fill(place, faded(paint().amber, 0.08F));
               draw_choice(place, seq == document.cursor());
               if (seq == divergence)
                 draw_line(place.corner(), {place.right, place.top}, {paint().amber, 1.5F, true});
               if (const Row* row = document.row(seq, deadline))
                 draw_event_row(context, *row, EventColumns(place, document));
               else
                 frame().wants_another = true;
               context.link_event(place, seq);
             });
}

}  // namespace fabscope::gui
