// The scenario's text, to edit and run again.

#include "app/gui/kit/text_editor.h"
#include "app/gui/model/live/interventions.h"
#include "app/gui/model/live/scenario_draft.h"
#include "app/gui/screens/dialogs.h"
#include "app/gui/views/view.h"

namespace fabscope::gui {
namespace {

class ScenarioView final : public View {
 public:
  [[nodiscard]] bool suits(const Document& document) const override {
    return document.source().metadata().config.has_value();
  }

  void draw(const PaneContext& context, Box box) override {
    const Document& document = context.document;
    const std::optional<RunConfig>& config = document.source().metadata().config;
    if (!config) {
      draw_placeholder(box, "An imported trace has no scenario.");
      return;
    }
    const Box top = box.cut_top(em(2.1F)).inset(0, em(0.2F));
    if (ScenarioDraft* draft = context.ui.draft_of(document)) {
      draw_buttons(context.ui, top, *draft);
      draw_draft(context, box, *draft);
      return;
    }
    draw_text(
        top,
        document.is_hosted()
            ? "It cannot be run again here, since the window does not have the hosted programs."
            : "Only the first of two compared runs can be edited.",
        {paint().faint});
    static_cast<void>(
        editor_.draw(box, config->text, {.is_read_only = true, .marks = failures_of(document)}));
  }

 private:
  static std::vector<TextEditor::Mark> failures_of(const Document& document) {
    std::vector<TextEditor::Mark> marks;
    if (const StatedVerdict* stated = document.verdict())
      for (const Unmet& unmet : stated->verdict.unmet)
        if (unmet.line != 0) marks.push_back({unmet.line, 0, unmet.message});
    return marks;
  }

  static void draw_buttons(UiHost& ui, Box row, ScenarioDraft& draft) {
    ui.put_command(row, Command::run_scenario,
                   {icon::play, "Run again", "", Button::Style::primary, !draft.mistake()});
    ui.put_command(row, Command::save_scenario, {icon::save, "Save"});
    if (!draft.file().empty())
      ui.put_command(row, Command::save_scenario_as, {.label = "Save as…"});
    if (!draft.is_saved() &&
        Button{.label = "Revert", .tooltip = "Back to the text as it was opened or saved"}.put(row))
      ui.show_dialog(make_question("The scenario is not saved", "Your edits will be lost.",
                                   "Discard them", [&draft] { draft.revert(); }));
    row.cut_left(em(0.4F));
    if (!draft.has_run()) put_pill(row, "not run yet", paint().amber);
    draw_text(row, fit_path(draft.file().native(), row.width(), Face::small),
              caption_ink(Align::right));
  }

  void draw_draft(const PaneContext& context, Box box, ScenarioDraft& draft) {
    const Document& document = context.document;
    TextEditor::Options options{draft.is_locked, [&](std::string_view line) {
                                  return complete_scenario(line, document.registry, draft.handles(),
                                                           document.state());
                                }};
    if (const std::optional<ScenarioMistake>& mistake = draft.mistake())
      options.marks = {{mistake->line, mistake->column, mistake->message}};
    else if (draft.has_run())
      options.marks = failures_of(document);
    const Box hints = box.cut_bottom(line_height() * 2 + em(0.5F)).inset(em(0.2F), em(0.25F));
    if (std::optional<std::string> edited = editor_.draw(box, draft.text(), options))
      draft.set_text(std::move(*edited));
    draw_hints(hints, options.marks, draft);
  }

  void draw_hints(Box box, std::span<const TextEditor::Mark> marks, const ScenarioDraft& draft) {
    const Operation* operation =
        operation_on(editor_.line_before_cursor(), draft.document().registry);
    if (draft.has_lost_characters())
      draw_text(box.cut_bottom(line_height()),
                "The editor has put \ufffd for a character that it cannot hold.", {paint().amber});
    else if (operation != nullptr)
      draw_text(box.cut_bottom(line_height()), synopsis(*operation), {paint().blue, Face::mono});
    if (marks.empty()) {
      draw_text(box.cut_top(line_height()),
                operation != nullptr
                    ? operation->summary
                    : "No mistakes. Tab completes, Ctrl+Enter runs, and Escape leaves the editor.",
                {paint().faint});
      return;
    }
    const auto& [line, column, message] = marks.front();
    if (line != 0 && is_clicked(box)) editor_.go_to(line, column);
    draw_wrapped(box, line == 0 ? message : fmt::format("Line {}: {}", line, message),
                 {paint().red});
  }

  TextEditor editor_;
};

}  // namespace

std::unique_ptr<View> make_scenario_view() { return std::make_unique<ScenarioView>(); }

}  // namespace fabscope::gui
