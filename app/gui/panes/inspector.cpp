#include "app/gui/panes/inspector.h"

#include <ranges>

#include "core/trace/describe.h"
#include "replay/survey/ladder/places.h"

namespace fabscope::gui {
namespace {

constexpr float inspector_row = 1.25F;

void draw_event_link(const PaneContext& context, Scroll& scroll, const Event& event) {
  const Box row = scroll.next(em(inspector_row));
  if (!is_visible(row)) return;
  const Document& document = context.document;
  draw_choice(row, event.seq == document.cursor());
  context.link_event(row, event.seq);
  const Row* text = context.document.row(event.seq);
  if (text == nullptr) return;
  Box rest = row.inset(em(0.3F), 0);
  put_text(rest, std::to_string(raw(event.seq)), {paint().faint, Face::mono});
  const bool is_call = event.kind() == Kind::call;
  if (event.action != Action::observed)
    put_text(rest, is_call ? "called" : text->action, {paint().of(text->kind)});
  const std::string_view object =
      std::string_view(text->object).substr(text->object.rfind('/') + 1);
  std::string what = text->headline;
  if (event.action == Action::changed && event.layout.empty())
    what = fmt::format("{} to {}", object, event.name);
  if (event.kind() == Kind::mapping || event.kind() == Kind::memory || what.empty()) what = object;
  if (event.name == "packet")
    what = text->headline.substr(std::min(text->headline.size(), event.name.size() + 1));
  draw_text(rest, what,
            {.face = document.is_involved(event.object) && event.action != Action::observed
                         ? Face::bold
                         : Face::plain});
  offer_tooltip(row, line_of(*text));
}

void draw_explanation(const PaneContext& context, Scroll& scroll, const Finding& finding,
                      bool is_first) {
  constexpr std::size_t fits_in_banner = 180;
  const Colour colour = paint().of(finding.severity);
  scroll.next(em(0.3F));
  Box title = scroll.next(em(1.5F)).inset(em(0.3F), 0);
  put_pill(title, name_of(finding.severity), colour, Align::right);
  draw_text(title, fmt::format("{}  {}", icon_of(finding.severity), finding.rule),
            {colour, Face::bold});
  const Rule* rule = context.document.registry.find_rule(finding.rule);
  if (rule != nullptr) scroll.add_wrapped(rule->summary, {.face = Face::bold});
  if (!is_first || finding.message.size() > fits_in_banner ||
      finding.message.contains(finding_break))
    for (const auto part : std::views::split(finding.message, finding_break))
      scroll.add_wrapped(std::string_view(part.begin(), part.end()));
  if (rule != nullptr) scroll.add_wrapped(rule->explanation, {paint().faint});
  scroll.add_wrapped("To blame: " + finding.blame);
}

void draw_involved(const PaneContext& context, Scroll& scroll) {
  const State& state = context.document.state();
  if (context.document.involved().empty()) return;
  scroll.add_heading("Involved");
  for (const ObjectId id : context.document.involved()) {
    const Box row = scroll.next(em(inspector_row));
    draw_choice(row, id == context.document.selected);
    context.link_object(row, id);
    Box rest = row.inset(em(0.3F), 0);
    const Object* object = state.find(id);
    if (object != nullptr) {
      put_icon(rest, 1.3F, icon_of(object->type), paint().faint, Face::small);
      std::string_view ending = object->state.empty() ? "gone" : std::string_view(object->state);
      if (object->type == ObjectType::mapping) ending = "unmapped";
      if (object->type == ObjectType::block) ending = "freed";
      put_text(
          rest,
          object->alive() ? object->state : fmt::format("{} at {}", ending, raw(object->destroyed)),
          {object->alive() ? paint().faint : paint().red, Face::small, Align::right});
    }
    draw_text(rest, short_path(state, id));
  }
}

/// The latest events before the current one about an object or its peer.
void draw_lead_up(const PaneContext& context, Scroll& scroll, std::string_view heading, ObjectId id,
                  Seq last) {
  constexpr std::size_t max_count = 6;
  const auto* pair = context.document.state().find<QueuePairState>(id);
  const ObjectId peer = pair == nullptr || pair->peer == ObjectId::none ? id : pair->peer;
  std::size_t count = 0;
  for (const Event* event : std::views::reverse(context.document.history().events())) {
    if (event->seq > last || (event->object != id && event->object != peer)) continue;
    if (count == 0) scroll.add_heading(heading);
    draw_event_link(context, scroll, *event);
    if (++count == max_count) return;
  }
}

void draw_selection(const PaneContext& context, Scroll& scroll) {
  const Document& document = context.document;
  const Object* object = document.state().find(document.selected);
  if (object == nullptr) return;
  Box title = scroll.next(em(1.6F)).inset(em(0.3F), em(0.1F));
  if (Button{icon::close, "", "Deselect", Button::Style::flat}.put(title, Align::right))
    context.ui.later([context] { context.document.selected = ObjectId::none; });
  context.ui.put_command(title, Command::next_change, {icon::right}, Align::right);
  context.ui.put_command(title, Command::previous_change, {icon::left}, Align::right);
  draw_text(title,
            fmt::format("{}  {}", icon_of(object->type), short_path(document.state(), object->id)),
            {paint().blue, Face::bold});
  Fields fields{{"type", Format::text, 0, std::string(name_of(object->type))}};
  if (!object->state.empty()) fields.push_back({"state", Format::text, 0, object->state});
  std::ranges::move(fields_of(*object, document.state()), std::back_inserter(fields));
  const auto& known = document.registry.filter_scope().fields;
  for (const Field& field : fields)
    draw_named_value(context, scroll, field,
                     std::ranges::count(known, field.name, &FieldSpec::name) != 0);
  draw_lead_up(context, scroll, "Its latest events", object->id, document.cursor());
  scroll.next(em(0.6F));
}

/// Whether its bytes only carry a text, such as a stack or a file, and were never on a wire or in
/// the machine's memory. The layout of such bytes has no field at a fixed place.
bool carries_text(const Event& event, Layouts layouts) {
  const Layout* layout = find_layout(layouts, event.layout);
  return layout != nullptr && !event.bytes.empty() && !layout->headers.empty() &&
         std::ranges::all_of(layout->headers, [](Header header) {
           return std::ranges::all_of(header, [](const BitField& field) {
             return field.format == Format::text && field.size == 0;
           });
         });
}

void draw_carried_text(Scroll& scroll, std::string_view text) {
  constexpr std::size_t max_size = 4096;
  scroll.add_heading("Text");
  scroll.add_wrapped(text.substr(0, max_size), {.face = Face::mono});
  if (text.size() > max_size) scroll.add_wrapped("…");
}

}  // namespace

void Inspector::draw(const PaneContext& context, Box box, const FindingTrail& trail) {
  constexpr std::size_t first_cause_count = 8;
  const Document& document = context.document;
  const std::optional<Peek> peek = document.peek;
  const EventPtr event = document.source().event_at(peek ? peek->seq : document.cursor());
  if (!event) return;
  const std::uint64_t moment = context.focus() + raw(event->seq);
  const bool is_new = std::exchange(moment_, moment) != moment;
  // While the user walks a finding's causes, it is still that finding's which are listed.
  const Finding* ahead = peek ? nullptr : trail.finding_ahead();
  const EventPtr walked = ahead == nullptr ? nullptr : document.source().event_at(ahead->seq);
  const Event& explained = walked ? *walked : *event;
  if (std::exchange(explained_, explained.seq) != explained.seq) cause_count_ = first_cause_count;

  Box title = box.cut_top(em(1.6F)).inset(em(0.3F), em(0.1F));
  if (peek &&
      Button{.label = fmt::format("Go to {}", raw(peek->seq)), .tooltip = "The event that wrote it"}
          .put(title, Align::right))
    context.go_to(peek->seq);
  put_text(title, peek ? peek->title : "Event " + grouped(raw(event->seq)), {.face = Face::bold});
  if (!peek) put_pill(title, name_of(event->action), paint().of(event->kind()));
  const Fields fields = context.document.fields_of(*event, document.state());
  const bool has_text = carries_text(*event, document.registry.layouts());
  if (!event->bytes.empty() && !has_text) draw_bytes(context, box, *event, fields);

  Scroll scroll("inspector", box);
  if (is_new && fields_.marked(fields) == nullptr) ImGui::SetScrollY(0);
  if (!peek) {
    draw_selection(context, scroll);
    if (const auto mark = document.bookmarks().find(event->seq); mark != document.bookmarks().end())
      scroll.add_wrapped(fmt::format("{}  {}", icon::bookmark, mark->second), {paint().teal});
    for (const Finding& finding : document.findings_here())
      draw_explanation(context, scroll, finding, &finding == document.findings_here().data());
    draw_involved(context, scroll);
  }
  // At a finding the question is why; elsewhere it is what.
  const bool asks_why = !peek && trail.finding() != nullptr;
  if (ahead != nullptr)
    scroll.add_wrapped(fmt::format("{}  {} at event {}", icon_of(ahead->severity), ahead->rule,
                                   grouped(raw(ahead->seq))),
                       {paint().of(ahead->severity), Face::bold});
  if (asks_why) draw_causes(context, scroll, explained);
  if (!fields.empty()) scroll.add_heading("Fields");
  fields_.draw(context, scroll, *event, fields);
  if (has_text) draw_carried_text(scroll, as_text(event->bytes));
  scroll.add_heading("Event");
  for (const Field& field : common_fields_of(*event, document.state()))
    draw_named_value(context, scroll, field);
  if (!asks_why) draw_causes(context, scroll, *event);
}

void Inspector::draw_causes(const PaneContext& context, Scroll& scroll, const Event& event) {
  const Document& document = context.document;
  if (event.cause == Seq::none) {
    draw_lead_up(context, scroll, "What led up to it", event.object, event.seq - 1);
    return;
  }
  scroll.add_heading("Caused by");
  std::optional<ObjectId> thread;
  EventPtr cause = document.source().event_at(event.cause);
  for (std::size_t count = 0; cause && count < cause_count_; ++count) {
    if (std::exchange(thread, cause->thread) != cause->thread && cause->thread != ObjectId::none)
      draw_text(scroll.next(em(1.1F)).inset(em(0.3F), 0),
                fmt::format("{}  on {}", icon::thread, document.history().name(cause->thread)),
                caption_ink());
    draw_event_link(context, scroll, *cause);
    cause = document.source().event_at(cause->cause);
  }
  if (!cause || cause_count_ >= max_cause_count) return;
  Box more = scroll.next(em(1.5F)).inset(em(0.3F), em(0.1F));
  if (Button{icon::down, "Earlier causes", "", Button::Style::flat}.put(more)) cause_count_ *= 2;
}

void Inspector::draw_bytes(const PaneContext& context, Box& box, const Event& event,
                           const Fields& fields) {
  const float rows = std::floor(box.height() * 0.24F / line_height(Face::mono));
  Box place = box.cut_bottom(std::min(rows * line_height(Face::mono),
                                      HexView::wanted_height(event.bytes, box.width() - em(0.6F))) +
                             em(1.6F));
  draw_line(place.corner(), {place.right, place.top}, {});
  place = place.inset(em(0.3F), 0);
  Box title = place.cut_top(em(1.5F));
  if (Button{.label = "Copy", .tooltip = "Copy the bytes as hex", .style = Button::Style::flat}.put(
          title, Align::right))
    context.ui.copy(to_hex(event.bytes));
  put_text(title, fmt::format("{} bytes", event.bytes.size()), {paint().faint, Face::bold});
  if (const Layout* layout = find_layout(context.document.registry.layouts(), event.layout)) {
    draw_text(title, layout->summary, caption_ink());
    offer_tooltip(title, layout->summary);
  }
  if (const auto clicked = hex_.draw(place, event.bytes, fields_.marked(fields)))
    fields_.mark_byte(fields, *clicked);
}

}  // namespace fabscope::gui
