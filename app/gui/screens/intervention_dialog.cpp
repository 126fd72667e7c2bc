// All that can be done to a run by hand, at the current event.

#include <fmt/format.h>

#include <set>

#include "app/gui/kit/text_field.h"
#include "app/gui/model/live/interventions.h"
#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

class InterventionDialog {
 public:
  InterventionDialog(Document& document, Intervention tab, std::string& statement)
      : document_(document), tab_(tab), last_statement_(statement), config_(config_of(document)) {
    document.playback.playing = false;
    std::set<std::string_view> used{core_transport};

    const Scenario scenario = recorded_scenario(document.source().metadata(), document.registry);
    handles_.assign(scenario.variables.begin(), scenario.variables.end());
    for (const Object* object : document.objects()) {
      used.insert(object->transport);
      const bool is_new =
          std::ranges::count(handles_, object->name, &Scenario::Variable::name) == 0;
      if (object->alive() && object->is_handle && is_new) handles_.push_back({object->name});
    }
    for (const Statement& declaration : scenario.declarations)
      used.insert(declaration.operation->transport);
    // Those of the transports in use come first, then the machine's own.
    for (const bool is_core : {false, true})
      for (const Operation* operation : document.registry.operations())
        if (operation->declare == nullptr && used.contains(operation->transport) &&
            (operation->transport == core_transport) == is_core)
          operations_.push_back(operation);
    for (const bool is_used : {true, false})
      for (const Transport& transport : document.registry.transports())
        for (const Defect& defect : transport.defects)
          if (used.contains(transport.name) == is_used) defects_.push_back(&defect);
    statement_.set_text(statement);
    statement_.focus();
    std::string settings;
    for (const auto& [name, value] : config_.settings)
      settings += fmt::format("{}={} ", name, value);
    settings_.set_text(settings);
  }

  bool operator()(UiHost& ui, Box box) {
    const std::array tabs{Tab{icon::hand, "Operation"}, Tab{icon::message, "Messages"},
                          Tab{icon::node, "Nodes"},     Tab{icon::bug, "Defects"},
                          Tab{icon::fork, "Choices"},   Tab{icon::again, "Settings"}};
    Box heading = box.cut_top(em(1.7F));
    const auto chosen = static_cast<Intervention>(put_tabs(heading, tabs, raw(tab_)));
    if (std::exchange(tab_, chosen) != chosen) rows_ = {};
    box.cut_top(em(0.5F));
    if (document_.cursor() < document_.source().last() && tab_ != Intervention::settings)
      draw_text(box.cut_bottom(em(1.5F)),
                "The run goes on from here; what came later is left behind. No file is changed.",
                caption_ink());
    switch (tab_) {
      case Intervention::operation: draw_operations(ui, box); break;
      case Intervention::messages: draw_messages(ui, box); break;
      case Intervention::nodes: draw_nodes(ui, box); break;
      case Intervention::defects: draw_defects(ui, box); break;
      case Intervention::choices: draw_choices(ui, box); break;
      case Intervention::settings: draw_settings(ui, box); break;
    }
    return is_closed_;
  }

 private:
  void conclude(UiHost& ui, std::function<void(Document&)> action) {
    is_closed_ = true;
    ui.later([&document = document_, action = std::move(action)] { action(document); });
  }

  static void draw_two_lines(Box row, std::string_view first, std::string_view second) {
    row = row.inset(em(0.4F), em(0.1F));
    draw_text(row.cut_top(em(1.2F)), first, {.face = Face::mono});
    draw_text(row, second, caption_ink());
  }

  void draw_operations(UiHost& ui, Box box) {
    // Above the field, where its completions do not cover it.
    const Operation* typed = operation_in(statement_.text(), document_.registry);
    draw_wrapped(box.cut_top(line_height(Face::mono) * 2 + em(0.2F)),
                 typed == nullptr ? "Type an operation, or pick one below. Tab completes."
                                  : synopsis(*typed),
                 {typed == nullptr ? paint().faint : paint().blue,
                  typed == nullptr ? Face::plain : Face::mono});
    Box line = box.cut_top(em(1.8F));
    const bool issues = put_main_button(line, "Issue", !statement_.text().empty());
    const bool entered = statement_.draw(
        "operation", line,
        {.hint = "An operation, as in a scenario", .complete = [this](std::string_view text) {
           return complete_operation(text, document_.registry, handles_);
         }});
    const std::string text = last_statement_ = statement_.text();
    if ((issues || entered) && !text.empty())
      conclude(ui, [text](Document& document) { issue_operation(document, text); });
    box.cut_top(em(0.4F));
    rows_.draw(
        "operations", box, operations_.size(), em(2.4F), [&](std::uint64_t index, const Box& row) {
          const Operation& operation = *operations_[index];
          const bool is_named = &operation == typed;
          if (draw_choice(row, is_named)) {
            statement_.set_text(fmt::format(
                "{}{} ",
                operation.makes.empty() ? "" : fmt::format("made{} = ", raw(document_.cursor())),
                operation.name));
            statement_.focus();
          }
          draw_two_lines(row, synopsis(operation), operation.summary);
        });
    const auto named = std::ranges::find(operations_, typed);
    if (const auto index = static_cast<std::uint64_t>(named - operations_.begin());
        named != operations_.end())
      rows_.reveal(index, index);
  }

  void draw_messages(UiHost& ui, const Box& box) {
    const History& history = document_.history();
    std::vector<const Transit*> flying;
    for (const Transit& transit : history.traffic().between_nodes())
      if (transit.is_in_flight_at(document_.cursor())) flying.push_back(&transit);
    if (flying.empty())
      draw_placeholder(box,
                       "No message is in flight at this event. Step to one that has just been "
                       "sent, or break on: action == sent");
    rows_.draw("messages", box, flying.size(), em(2.4F), [&](std::uint64_t index, Box row) {
      const Transit& transit = *flying[index];
      Box buttons = row.cut_right(em(11)).inset(0, em(0.35F));
      for (const MenuItem& item : PaneContext{document_, ui}.transit_menu(transit))
        if (Button{.label = item.label, .tooltip = item.hint, .enabled = item.action != nullptr}
                .put(buttons))
          conclude(ui, [action = item.action](Document& /*document*/) { action(); });
      draw_two_lines(row, label_of(transit, document_),
                     fmt::format("{} → {}, sent at event {}", history.name(transit.from),
                                 history.name(transit.to), raw(transit.event->seq)));
    });
  }

  void draw_nodes(UiHost& ui, const Box& box) {
    std::vector<const Object*> nodes;
    std::ranges::copy_if(document_.objects(), std::back_inserter(nodes),
                         [](const Object* it) { return it->type == ObjectType::node; });
    rows_.draw("nodes", box, nodes.size(), em(2.2F), [&](std::uint64_t index, Box row) {
      const Object& node = *nodes[index];
      row = row.inset(em(0.4F), em(0.25F));
      for (const auto& [label, statement] : {std::pair{"Kill " + node.name, "kill " + node.name},
                                             {"Stall for 1 ms", "stall " + node.name + " 1ms"}})
        if (Button{.label = label, .enabled = !node.halted}.put(row, Align::right))
          conclude(ui, [text = statement](Document& document) { issue_operation(document, text); });
      put_text(row, fmt::format("{}  {}", icon::node, node.name));
      put_pill(row, node.state, paint().red);
    });
  }

  void draw_defects(UiHost& ui, Box box) {
    draw_text(box.cut_top(em(1.5F)),
              "The run is executed again with the defect, making the same choices up to here.",
              {paint().faint});
    rows_.draw("defects", box, defects_.size(), em(2.4F), [&](std::uint64_t index, Box row) {
      const std::string name(defects_[index]->name);
      const bool is_on = std::ranges::count(config_.defects, name) != 0;
      if (draw_choice(row, false))
        conclude(ui, [name, is_on](Document& document) { switch_defect(document, name, !is_on); });
      put_icon(row, 1.6F, is_on ? icon::checked : icon::unchecked,
               is_on ? paint().blue : paint().faint);
      draw_two_lines(row, name, defects_[index]->summary);
    });
  }

  void draw_choices(UiHost& ui, Box box) {
    if (!choice_points_) {
      choice_points_ = std::make_shared<std::optional<std::vector<ChoicePoint>>>();
      ui.later([&document = document_, place = choice_points_] {
        list_choice_points(document,
                           [place](std::vector<ChoicePoint> found) { *place = std::move(found); });
      });
    }
    Box line = box.cut_top(em(1.8F));
    const std::uint64_t seed = config_.seed.value_or(0) + 1;
    if (Button{icon::again, fmt::format("Go on with seed {}", seed),
               "New choices for all that follows"}
            .put(line, Align::right))
      conclude(ui, [seed](Document& document) { reseed(document, seed); });
    draw_text(line, "What could go next; the ticked one did. Click another to take it.",
              {paint().faint});
    box.cut_top(em(0.4F));
    const std::optional<std::vector<ChoicePoint>>& found = *choice_points_;
    if (!found || found->empty()) {
      draw_placeholder(
          box, found ? "Nothing could have gone another way so far." : "Running again up to here…");
      return;
    }
    rows_.draw("choices", box, found->size(), em(2), [&](std::uint64_t index, Box row) {
      const ChoicePoint& choice_point = (*found)[index];
      row = row.inset(0, em(0.2F));
      draw_text(row.cut_left(em(8)), "After event " + grouped(raw(choice_point.after)),
                {paint().faint});
      for (std::size_t option = 0; option < choice_point.options.size(); ++option) {
        const bool is_taken = option == choice_point.taken;
        if (Button{is_taken ? icon::check : icon::fork, choice_point.options[option], "",
                   Button::Style::plain, !is_taken}
                .put(row))
          conclude(ui, [choice_point, option](Document& document) {
            take_turn(document, choice_point, option);
          });
      }
    });
  }

  void draw_settings(UiHost& ui, Box box) {
    Box line = box.cut_top(em(1.8F));
    const bool restarts = put_main_button(line, "Start again");
    if (settings_.draw("settings", line, {.hint = "NAME=VALUE for any param below"}) || restarts)
      conclude(ui, [text = settings_.text()](Document& document) {
        Parameters settings;
        for (const std::string_view word : split(text, ' ')) {
          const std::size_t equals = word.find('=');
          if (equals == std::string_view::npos && !word.empty())
            throw InputError("a setting is NAME=VALUE, not '{}'", word);
          if (!word.empty()) settings.emplace(word.substr(0, equals), word.substr(equals + 1));
        }
        restart(document, std::move(settings));
      });
    box.cut_top(em(0.5F));
    const std::vector<std::string_view> lines = split(config_.text, '\n');
    rows_.draw(
        "scenario", box, lines.size(), line_height(Face::mono),
        [&](std::uint64_t index, const Box& row) {
          draw_text(row, lines[index],
                    {lines[index].starts_with("param") ? paint().blue : paint().faint, Face::mono});
        });
  }

  Document& document_;
  Intervention tab_;
  std::string& last_statement_;
  RunConfig config_;
  std::vector<Scenario::Variable> handles_;
  std::vector<const Operation*> operations_;
  std::vector<const Defect*> defects_;
  std::shared_ptr<std::optional<std::vector<ChoicePoint>>> choice_points_;  ///< A job fills it in.
  TextField statement_;
  TextField settings_;
  RowList rows_;
  bool is_closed_ = false;
};

}  // namespace

Dialog make_intervention_dialog(Document& document, Intervention tab, std::string& statement) {
  return {"Intervene at event " + grouped(raw(document.cursor())),
          {50, 29},
          InterventionDialog(document, tab, statement)};
}

}  // namespace fabscope::gui
