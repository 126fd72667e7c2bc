#pragma once

#include "app/gui/model/document.h"

namespace fabscope::gui {

struct ScenarioMistake {
  std::size_t line = 0;  ///< From 1, as is the column. 0 if it is about the whole.
  std::size_t column = 0;
  std::string message;
};

/// A document's scenario as the user has edited it, apart from both its file and its run.
class ScenarioDraft : Immovable {
 public:
  /// Throws InputError unless `can_intervene`.
  explicit ScenarioDraft(Document& document);

  bool is_locked = false;  ///< Another file is on its way, and would take the place of an edit.

  [[nodiscard]] const Document& document() const { return document_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  void set_text(std::string text);
  [[nodiscard]] bool is_saved() const { return text_ == saved_; }
  /// Whether the document shows a run of this text.
  [[nodiscard]] bool has_run() const;
  /// The editor has put the sign for an unknown character in the place of one.
  [[nodiscard]] bool has_lost_characters() const;
  void revert() { set_text(saved_); }

  /// The parser's first complaint, with the settings of the run.
  [[nodiscard]] const std::optional<ScenarioMistake>& mistake();
  /// Those of the last text that parsed.
  [[nodiscard]] std::span<const Scenario::Variable> handles() const { return handles_; }

  /// Starts the run afresh with this text, and with its seed, settings and defects. The document
  /// stays as it was if this throws InputError.
  void start_run();

  /// Empty until it is saved, if the scenario is built in or a capture's.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }
  /// Whether something else has written that file since it was read or saved.
  [[nodiscard]] bool has_file_changed() const;
  /// Throws InputError.
  void save(const std::filesystem::path& path, Overwrite overwrite);

 private:
  Document& document_;
  std::string text_;
  std::string saved_;
  std::filesystem::path file_;
  std::optional<std::uint64_t> checked_;  ///< The document's generation, until the text changes.
  std::optional<ScenarioMistake> mistake_;
  std::vector<Scenario::Variable> handles_;
};

}  // namespace fabscope::gui
