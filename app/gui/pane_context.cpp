#include "app/gui/pane_context.h"

#include "app/gui/model/completion.h"
#include "app/gui/model/live/interventions.h"
#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"
#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

std::vector<MenuItem> filter_menu(const PaneContext& context, const std::string& condition) {
  const std::string present = context.document.listing().filter().text();
  const std::string joined = (present.contains("||") ? '(' + present + ')' : present) + " && ";
  const auto setting = [&ui = context.ui](const std::string& text) {
    return [&ui, text] { ui.set_filter(text); };
  };
  std::vector<MenuItem> items{{"Filter by this", setting(condition), condition}};
  if (!present.empty()) items.push_back({"Narrow the filter to this", setting(joined + condition)});
  items.push_back(
      {"Filter this out", setting((present.empty() ? "" : joined) + "!(" + condition + ')')});
  return items;
}

}  // namespace

void UiHost::put_command(Box& box, Command command, Button button, Align align) {
  button.tooltip = tooltip_of(command);
  if (button.put(box, align)) perform(command);
}

void PaneContext::go_to(Seq seq) const {
  ui.later([&shown = document, seq] {
    shown.playback.playing = false;
    shown.peek.reset();
    shown.move_to(seq);
  });
}

void PaneContext::explain(Seq seq) const {
  go_to(seq);
  ui.perform(Command::explain);
}

void PaneContext::follow(const ConnectionRow& row, Seq seq) const {
  ui.set_filter(row.connection.filter);
  if (seq != Seq::none) go_to(seq);
  ui.perform(Command::graphs);
}

void PaneContext::offer_slowest_answer(Box& box, const TrafficSum& sum) const {
  if (sum.slowest_answer != Seq::none &&
      Button{icon::wait, "Slowest ACK: " + rough_time(sum.slowest_latency),
             "Go to event " + grouped(raw(sum.slowest_answer))}
          .put(box, Align::right))
    explain(sum.slowest_answer);
}

void PaneContext::link_event(const Box& box, Seq seq) const {
  if (is_clicked(box)) go_to(seq);
  if (is_right_clicked(box)) ui.show_menu(event_menu(seq));
}

void PaneContext::offer_suggestion(Box& box) const {
  const auto setting = suggested_setting(document);
  if (!setting || document.has_unsaved_work) return;
  if (Button{icon::bug, fmt::format("Try {}={}", setting->first, setting->second),
             "Start again with this setting, and find a failing schedule", Button::Style::primary}
          .put(box))
    ui.later([&shown = document] { explore_suggestion(shown); });
}

std::vector<MenuItem> PaneContext::event_menu(Seq seq) const {
  const EventPtr event = document.source().event_at(seq);
  const Row* row = document.row(seq);
  if (!event || row == nullptr) return {};
  std::vector<MenuItem> items;
  const auto transits = document.history().traffic().between_nodes();
  const auto transit =
      std::ranges::find(transits, seq, [](const Transit& it) { return it.event->seq; });
  if (transit != transits.end()) items = transit_menu(*transit);
  if (const auto& survey = document.survey())
    if (const std::optional<std::size_t> place = survey->connection_at(seq))
      items.push_back(
          {"Follow this connection",
           [*this, followed = survey->connections.rows[*place], seq] { follow(followed, seq); }});
  items.push_back({"Copy", [*this, text = line_of(*row)] { ui.copy(text); }, "Ctrl+C"});
  items.push_back(
      {"Bookmark", [*this, seq] { ui.show_dialog(make_bookmark_dialog(document, seq)); }, "B"});
  for (const Field& field : {Field{"object", Format::object, 0, row->object},
                             Field{"name", Format::text, 0, std::string(event->name)},
                             Field{"kind", Format::text, 0, std::string(name_of(row->kind))}}) {
    const std::string condition = filter_for(field, document.registry.filter_scope());
    if (!field.text.empty())
      items.push_back({fmt::format("Filter by this {}", field.name),
                       [*this, condition] { ui.set_filter(condition); }, condition});
  }
  return items;
}

std::vector<MenuItem> PaneContext::transit_menu(const Transit& transit) const {
  const Seq sent = transit.event->seq;
  if (!can_intervene(document) || !transit.is_in_flight_at(document.cursor())) return {};
  if (transit.event->name != "packet") return {{"Drop it", nullptr, "PCIe loses nothing"}};
  const std::uint64_t last_bit = std::max<std::size_t>(transit.event->bytes.size(), 1) * 8 - 1;
  return {{"Drop it", [*this, sent] { strike_packet(document, sent, std::nullopt); }},
          {"Corrupt it", [*this, sent, last_bit] { strike_packet(document, sent, last_bit); },
           "Flips its last bit"}};
}

void PaneContext::link_object(const Box& box, ObjectId id) const {
  if (is_clicked(box))
    ui.later([&shown = document, id] {
      shown.selected = shown.selected == id ? ObjectId::none : id;
      shown.peek.reset();
    });
  if (is_right_clicked(box)) ui.show_menu(object_menu(id));
}

std::vector<MenuItem> PaneContext::object_menu(ObjectId id) const {
  const Object* object = document.state().find(id);
  if (object == nullptr) return {};
  const std::string path = document.state().path(id);
  const Field field{object->type == ObjectType::thread ? "thread" : "object", Format::object, 0,
                    path};
  std::vector<MenuItem> items =
      filter_menu(*this, filter_for(field, document.registry.filter_scope()));
  for (const bool forwards : {false, true})
    items.push_back({forwards ? "Next change" : "Previous change",
                     [*this, id, forwards] {
                       document.selected = id;
                       document.go_to_change(forwards);
                     },
                     forwards ? "Shift+Right" : "Shift+Left"});
  items.push_back({"Go to its making", [*this, seq = object->created] { go_to(seq); }});
  items.push_back({"Copy its path", [*this, path] { ui.copy(path); }});
  if (object->type == ObjectType::node && can_intervene(document) && !object->halted)
    items.push_back(
        {"Kill it", [*this, name = object->name] { issue_operation(document, "kill " + name); }});
  return items;
}

void PaneContext::link_field(const Box& box, const Field& field) const {
  if (!is_right_clicked(box)) return;
  std::vector<MenuItem> items =
      filter_menu(*this, filter_for(field, document.registry.filter_scope()));
  items.push_back(
      {"Add as a column", [*this, name = std::string(field.name)] { ui.add_column(name); }});
  items.push_back({"Copy the value", [*this, text = value_text(field)] { ui.copy(text); }});
  ui.show_menu(std::move(items));
}

void PaneContext::light(const Box& box, ObjectId id) const {
  if (document.is_involved(id))
    draw_border(box, paint().of(document.findings_here().front().severity), 2.5F);
  else if (document.is_lit(id))
    draw_border(box, id == document.selected ? paint().blue : faded(paint().text, 0.8F), 1.75F);
}

void PaneContext::mark_finding(Point centre, Seq seq) const {
  const Finding* finding = document.source().finding_at(seq);
  if (finding == nullptr) return;
  draw_icon(centre, icon_of(finding->severity), paint().of(finding->severity));
  offer_tooltip(Box::around(centre, {em(), em()}), finding->rule + ": " + finding->message);
}

std::string line_of(const Row& row) {
  return printable(fmt::format("{}  {}  {:<8} {:<10} {}  {}", raw(row.seq), format_time(row.time),
                               name_of(row.kind), row.action, row.object, row.headline));
}

std::string label_of(const Transit& transit, const Document& document) {
  return label_of(transit, document.history().state(), document.registry.layouts());
}

}  // namespace fabscope::gui
