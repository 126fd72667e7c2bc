#include "app/gui/panes/event_list.h"

#include "app/gui/kit/text_field.h"
#include "app/gui/model/shown/event_fields.h"
#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"
#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

constexpr float list_heading = 1.3F;
constexpr float list_row = 1.25F;
constexpr float cell_margin = 0.3F;
constexpr float finding_mark = 1.2F;

/// Any other column shows the field of its name.
bool is_usual(std::string_view name) {
  static const ListColumns usual;
  return usual.has(name);
}

/// "packet" says nothing that its fields do not.
std::string details_of(const Row& row) {
  for (const std::string_view obvious : {"packet ", "nodemsg "})
    if (row.headline.starts_with(obvious)) return row.headline.substr(obvious.size());
  return row.headline;
}

std::string usual_cell(const Row& row, std::string_view name, const TimeFormat& times) {
  if (name == "seq") return std::to_string(raw(row.seq));
  if (name == "time") return times.number_of(row.time);
  if (name == "thread") return row.thread;
  if (name == "action") return std::string(row.action);
  return name == "object" ? row.object : details_of(row);
}

void draw_cell(const PaneContext& context, Seq seq, Kind kind, std::string_view name,
               const std::string& text, Box box) {
  if (name == "seq") context.mark_finding(box.cut_left(em(finding_mark)).centre(), seq);
  if (name == "seq" || name == "time") {
    draw_text(box, text, {paint().faint, Face::mono, Align::right});
  } else if (name == "thread" || name == "object") {
    draw_text(box, fit_path(text, box.width()), {paint().faint});
    offer_tooltip(box, text);
  } else if (name == "action") {
    draw_text(box, text, {paint().of(kind)});
  } else if (name == "details") {
    if (const auto mark = context.document.bookmarks().find(seq);
        mark != context.document.bookmarks().end()) {
      Box note = box.cut_right(
          std::min(box.width() / 2, text_width(mark->second, Face::small) + em(2.2F)));
      put_pill(note, std::string(icon::bookmark) + ' ' + mark->second, paint().teal, Align::right);
    }
    draw_text(box, text);
  } else {
    draw_text(box, text, {.face = Face::mono});
  }
}

/// ImGui's present cell, as high as a row.
Box present_cell(float height) {
  return Box::at(ImGui::GetCursorScreenPos(), {ImGui::GetContentRegionAvail().x, height});
}

/// A search that is under way, or was cancelled, has not seen every match.
std::string reach_of_search(Document& document) {
  const Seq searched = document.listing().searched();
  return searched < document.source().last() ? " up to event " + grouped(raw(searched)) : "";
}

Dialog make_column_dialog(const Registry& registry) {
  std::vector<std::string_view> names{"time"};
  for (const Shape shape : {Shape(common_fields), Shape(registry.filter_scope().fields)})
    for (const FieldSpec& spec : shape)
      if (spec.name != either_address.name) names.push_back(spec.name);
  TextField field;
  field.focus();
  const auto draw = [names, field](UiHost& ui, Box box) mutable {
    const std::string name = field.text();
    const bool is_known = std::ranges::count(names, name) != 0;
    TextField::Options options{
        .hint = "A field, such as bth.psn",
        .complete = [&](std::string_view text) { return complete_word(text, names); }};
    if (!is_known && !name.empty())
      options.mistake = {0, "no event has this field" + suggestion(name, names)};
    Box buttons = cut_button_row(box);
    const bool entered = field.draw("field", box.cut_top(em(1.8F)), options);
    const bool adds = put_main_button(buttons, "Add", is_known) || entered;
    if (adds && is_known) ui.add_column(name);
    if (adds && !is_known) field.focus();
    return adds && is_known;
  };
  return {"Add a column", {26, 8}, draw};
}

std::vector<MenuItem> column_menu(const PaneContext& context, ListColumns& columns,
                                  const std::string& name) {
  MenuItem removal{"Remove this column"};
  if (!ListColumns::is_needed(name)) removal.action = [&columns, name] { columns.remove(name); };
  return {{"Add a column…",
           [context] { context.ui.show_dialog(make_column_dialog(context.document.registry)); }},
          removal,
          {"Reset the columns", [&columns] { columns = {}; }}};
}

void draw_row_ground(const PaneContext& context, Seq seq, const Box& row,
                     std::span<const Difference::Stretch> marked) {
  const auto after = std::ranges::upper_bound(marked, seq, {}, &Difference::Stretch::first);
  const Difference::Stretch* stretch = after == marked.begin() ? nullptr : &after[-1];
  if (stretch != nullptr && seq < stretch->end) fill(row, faded(paint().amber, 0.1F));
  draw_choice(row, seq == context.document.cursor());
  if (stretch != nullptr && seq == stretch->first)
    draw_line(row.corner(), {row.right, row.top}, {paint().amber, 1.5F, true});
  context.link_event(row, seq);
}

}  // namespace

const std::vector<std::string>* EventList::field_cells(Document& document, Seq seq,
                                                       const ListColumns& columns,
                                                       Deadline deadline) {
  if (const auto found = cells_.find(seq); found != cells_.end()) return &found->second;
  std::vector<std::string> cells(columns.all.size());
  if (!std::ranges::all_of(columns.all, is_usual, &ListColumn::name)) {
    const EventPtr event = deadline.passed() ? nullptr : document.source().event_at(seq);
    if (!event) return nullptr;
    const State& state = document.listing().state_for(*event, document.history().state());
    Fields fields = document.fields_of(*event, state);
    std::ranges::move(common_fields_of(*event, state), std::back_inserter(fields));
    for (std::size_t index = 0; index < cells.size(); ++index)
      for (const Field& field : fields)
        if (field.name == columns.all[index].name)
          cells[index] += (cells[index].empty() ? "" : ", ") +
                          (field.text.empty() ? value_text(field) : field.text);
  }
  return &(cells_[seq] = std::move(cells));
}

std::vector<EventList::Line> EventList::read_lines(const PaneContext& context,
                                                   const ListColumns& columns, std::uint64_t first,
                                                   std::uint64_t end) {
  constexpr std::size_t max_cached_rows = 4096;
  Document& document = context.document;
  const std::tuple cells_for{document.generation(), document.source().last(),
                             document.survey() != nullptr, columns};
  if (std::exchange(cells_for_, cells_for) != cells_for || cells_.size() > max_cached_rows)
    cells_.clear();
  // Rows that lie far apart each cost a seek, so they may take a few frames to fill in.
  const Deadline deadline = Deadline::in(std::chrono::milliseconds(25));
  std::vector<Line> lines;
  std::vector<Row> rows;
  std::vector<Time> times;
  for (std::uint64_t index = first; index < end; ++index) {
    Line& line = lines.emplace_back(document.listing().seq_of(index));
    const Row* row = document.row(line.seq, deadline);
    rows.push_back(row == nullptr ? Row() : *row);
    const auto* cells =
        row == nullptr ? nullptr : field_cells(document, line.seq, columns, deadline);
    frame().wants_another = frame().wants_another || cells == nullptr;
    if (cells == nullptr) continue;
    line.cells = *cells;
    line.kind = rows.back().kind;
    times.push_back(rows.back().time);
  }
  const TimeFormat format(times);
  time_unit_ = format.unit_name();
  for (std::size_t place = 0; place < lines.size(); ++place)
    for (std::size_t index = 0; index < lines[place].cells.size(); ++index)
      if (is_usual(columns.all[index].name))
        lines[place].cells[index] = usual_cell(rows[place], columns.all[index].name, format);
  return lines;
}

std::string EventList::title_of(const std::string& name) const {
  if (name == "seq") return "Event";
  if (name == "time") return fmt::format("Time ({})", time_unit_);
  return is_usual(name) ? static_cast<char>(std::toupper(name[0])) + name.substr(1) : name;
}

std::vector<EventList::Placed> EventList::place_columns(const Document& document,
                                                        const ListColumns& columns,
                                                        std::span<const Line> lines, float width) {
  // In steps, so that dragging the pane's edge does not make a table for each pixel.
  const float whole = std::floor(width / em(2)) * em(2);
  float rest = whole;
  std::vector<Placed> placed;
  for (std::size_t index = 0; index < columns.all.size(); ++index) {
    const auto& [name, chosen_width] = columns.all[index];
    const bool fits_text = name == "time" || !is_usual(name);
    // Measured in heights of the font, which the user may change.
    float& widest = widest_[name];
    widest = std::max(widest, text_width(title_of(name), Face::small) / em());
    for (const Line& line : lines)
      if (fits_text && !line.cells.empty())
        widest = std::max(widest, text_width(line.cells[index], Face::mono) / em());
    float own = std::min(em(widest) + 1, std::max(em(6), whole / 4));
    if (name == "seq")
      own =
          em(finding_mark) +
          std::max(em(1.6F), text_width(std::to_string(raw(document.source().last())), Face::mono));
    if (name == "action") own = em(4.2F);
    if (name == "thread") own = std::min(em(10), whole * 0.1F);
    if (name == "object") own = 0;
    // A narrow list gives up its time and thread first.
    if (chosen_width == 0 &&
        ((name == "time" && whole < em(32)) || (name == "thread" && whole < em(50))))
      continue;
    placed.push_back({index, name, std::round(chosen_width == 0 ? own : em(chosen_width))});
    if (name != "details") rest -= placed.back().width + em(2 * cell_margin);
  }
  for (Placed& column : placed)
    if (column.width == 0) column.width = std::round(std::clamp(rest * 0.3F, em(5), em(18)));
  return placed;
}

std::vector<Box> EventList::draw_table(const PaneContext& context, const Box& box,
                                       ListColumns& columns, std::span<const Line> lines) const {
  std::vector<Box> places;
  ImGui::PushID(table_number_);
  ImGui::PushStyleVar(ImGuiStyleVar_CellPadding, ImVec2{std::round(em(cell_margin)), 0});
  ImGui::SetCursorScreenPos(box.corner());
  if (ImGui::BeginTable("events", static_cast<int>(placed_.size()),
                        ImGuiTableFlags_Resizable | ImGuiTableFlags_Reorderable |
                            ImGuiTableFlags_NoBordersInBody | ImGuiTableFlags_NoSavedSettings,
                        {std::max(1.0F, box.width()), 0})) {
    for (const Placed& column : placed_)
      column.name == "details"
          ? ImGui::TableSetupColumn(nullptr, ImGuiTableColumnFlags_WidthStretch, 1)
          : ImGui::TableSetupColumn(nullptr, ImGuiTableColumnFlags_WidthFixed, column.width);
    ImGui::TableNextRow(ImGuiTableRowFlags_Headers, std::round(em(list_heading)));
    for (const Placed& column : placed_) {
      ImGui::TableNextColumn();
      Box cell = places.emplace_back(present_cell(std::round(em(list_heading))));
      ImGui::PushID(static_cast<int>(column.index));
      ImGui::TableHeader("");
      ImGui::PopID();
      if (is_right_clicked(cell)) context.ui.show_menu(column_menu(context, columns, column.name));
      offer_tooltip(cell, "Drag to move it. A right click adds or removes columns.");
      if (const Listing& listing = context.document.listing();
          column.name == "details" && !listing.filter().empty())
        put_pill(cell, grouped(listing.row_count()) + " listed" + reach_of_search(context.document),
                 paint().blue, Align::right);
      draw_text(
          cell, title_of(column.name),
          caption_ink(column.name == "seq" || column.name == "time" ? Align::right : Align::left));
    }
    for (const Line& line : lines) {
      ImGui::TableNextRow(0, std::round(em(list_row)));
      for (const Placed& column : placed_)
        if (ImGui::TableNextColumn() && !line.cells.empty())
          draw_cell(context, line.seq, line.kind, column.name, line.cells[column.index],
                    present_cell(std::round(em(list_row))));
    }
    ImGui::EndTable();
  }
  ImGui::PopStyleVar();
  ImGui::PopID();
  return places;
}

void EventList::note_drag(const Box& heading, ListColumns& columns,
                          const std::vector<Box>& places) {
  if (is_clicked(heading)) places_before_drag_ = places;
  if (ImGui::IsMouseDown(ImGuiMouseButton_Left)) return;
  const auto before = std::exchange(places_before_drag_, std::nullopt);
  if (!before || before->size() != places.size()) return;
  std::vector<std::size_t> from_left(places.size());
  for (std::size_t place = 0; place < places.size(); ++place) from_left[place] = place;
  std::ranges::sort(from_left, {}, [&](std::size_t place) { return places[place].left; });
  const ListColumns old = columns;
  for (std::size_t slot = 0; const std::size_t place : from_left) {
    ListColumn& column = columns.all[placed_[slot++].index] = old.all[placed_[place].index];
    if (column.name != "details" && std::abs(places[place].width() - (*before)[place].width()) > 1)
      column.width = places[place].width() / em();
  }
}

void EventList::draw(const PaneContext& context, Box box, ListColumns& columns,
                     std::span<const Difference::Stretch> marked) {
  Document& document = context.document;
  const Listing& listing = document.listing();
  // No `Clip` here: a table would leave it as the limit of all the window.
  Box body = box;
  const Box heading = body.cut_top(em(list_heading));
  const std::uint64_t current = listing.rows_before(document.cursor());
  if (listing.row_count() == 0)
    draw_placeholder(
        body, listing.is_searching() || listing.awaits_survey()
                  ? "Looking for a match…"
                  : "No event matches the filter" + reach_of_search(document) +
                        ". The list shortens the names of fields; the inspector has them in full.");
  else
    // The height counts too, since the current row has to stay in sight when the list shrinks.
    rows_.reveal(std::min(current, listing.row_count() - 1),
                 (context.moment() * 131 + current) * 4099 + as_count(body.height()));
  const auto [first, end] = rows_.place("event list", body, listing.row_count(), em(list_row));
  box.right = body.right;
  const std::vector<Line> lines = read_lines(context, columns, first, end);
  for (const Line& line : lines)
    draw_row_ground(context, line.seq, body.cut_top(em(list_row)), marked);
  const auto is_stale = [&](const Placed& it) {
    return it.index >= columns.all.size() || columns.all[it.index].name != it.name;
  };
  if (std::ranges::any_of(placed_, is_stale)) places_before_drag_.reset();
  if (std::vector<Placed> placed = place_columns(document, columns, lines, box.width());
      placed != placed_ && !places_before_drag_) {
    placed_ = std::move(placed);
    ++table_number_;
  }
  note_drag(heading, columns, draw_table(context, box, columns, lines));
}

}  // namespace fabscope::gui
