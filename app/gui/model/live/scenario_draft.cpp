#include "app/gui/model/live/scenario_draft.h"

#include "app/gui/model/live/interventions.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

/// From ":LINE:COLUMN: MESSAGE" or ": MESSAGE", as the parser speaks of a text with no name.
ScenarioMistake mistake_from(std::string_view complaint) {
  complaint = complaint.substr(0, complaint.find('\n'));
  const std::size_t end = complaint.find(": ");
  if (!complaint.starts_with(':') || end == std::string_view::npos)
    return {.message = std::string(complaint)};
  std::vector<std::string_view> place = split(complaint.substr(0, end), ':');
  place.resize(3);
  return {parse_number(place[1]).value_or(0), parse_number(place[2]).value_or(0),
          std::string(complaint.substr(end + 2))};
}

}  // namespace

ScenarioDraft::ScenarioDraft(Document& document)
    : document_(document), text_(config_of(document).text), saved_(text_) {
  // A capture may give its scenario any name, so only a file that the user opened is written.
  std::error_code ignored;
  if (document.opened().config && std::filesystem::is_regular_file(document.file(), ignored))
    file_ = document.file();
}

void ScenarioDraft::set_text(std::string text) {
  text_ = std::move(text);
  checked_.reset();
}

bool ScenarioDraft::has_run() const { return config_of(document_).text == text_; }

bool ScenarioDraft::has_lost_characters() const {
  constexpr std::string_view unknown = "\ufffd";
  return text_.contains(unknown) && !saved_.contains(unknown);
}

const std::optional<ScenarioMistake>& ScenarioDraft::mistake() {
  if (std::exchange(checked_, document_.generation()) == document_.generation()) return mistake_;
  try {
    const Scenario scenario =
        prepare_scenario({"", text_, config_of(document_).settings}, document_.registry);
    handles_.assign(scenario.variables.begin(), scenario.variables.end());
    mistake_.reset();
  } catch (const InputError& error) {
    mistake_ = mistake_from(error.what());
  }
  return mistake_;
}

void ScenarioDraft::start_run() {
  RunConfig config = config_of(document_);
  config.text = text_;
  if (!file_.empty()) config.name = file_;
  require_known_names(prepare_scenario(config, document_.registry), document_.registry);
  start_afresh(document_, config);
}

bool ScenarioDraft::has_file_changed() const try {
  std::error_code ignored;
  return exists(file_, ignored) && (!is_regular_file(file_, ignored) || read_text(file_) != saved_);
} catch (const InputError&) {
  return true;
}

void ScenarioDraft::save(const std::filesystem::path& path, Overwrite overwrite) {
  std::error_code ignored;
  if (equivalent(path, document_.source().path(), ignored))
    throw InputError(path.string() + ": this is the capture that is open; choose another name");
  OutputFile(path, overwrite).commit(text_);
  file_ = path;
  saved_ = text_;
  document_.note_scenario_saved(path, text_);
  document_.remark = "Saved the scenario as " + path.string();
}

}  // namespace fabscope::gui
