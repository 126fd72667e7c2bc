#pragma once

// What a search of users' drivers comes to: the findings that a baseline leaves, by cause, and how
// much of the source was run.

#include <list>

#include "app/cli/report/fuzzing/searched_module.h"
#include "app/cli/report/verdict_output.h"
#include "fuzz/campaign/campaign.h"

namespace fabscope::cli {

struct ModuleReportOptions {
  std::string baseline;
  std::string new_baseline;
  std::string sarif;
  std::string lcov;
  std::string sources;

  /// All but `sources`.
  void declare(Command& command);
  void declare_sources(Command& command);
  /// Whether the findings are to be matched with the text of the source.
  [[nodiscard]] bool needs_sources() const;
  [[nodiscard]] std::vector<std::string> outputs() const;
  /// Throws InputError if any is given.
  void refuse_without_module() const;
};

class ModuleReport {
 public:
  /// It refuses now what it could not read or write later. `junit` may be empty.
  ModuleReport(const Context& context, ModuleReportOptions options, std::string junit);

  /// Throws InputError if that is one of the outputs.
  void protect(const std::filesystem::path& input) const;
  /// The next two are about this module. Its name may be empty, if it is the only one.
  void begin(std::string name, const ModuleFile& file);
  [[nodiscard]] bool accepts(const Failure& failure) const;
  void add(CampaignReport campaign);

  /// For a module that could not be searched.
  void add_unexamined(const std::string& name, const std::string& reason);
  /// For one that the user has not asked about.
  void note_left_out() { has_all_modules_ = false; }

  /// Gives `results` a case for each target, and writes the files.
  void conclude(Results& results);
  /// These come after `conclude`.
  void print_text() const;
  void print_json_of_targets() const;
  void print_json_of_modules() const;

 private:
  [[nodiscard]] std::vector<driver::BaselineEntry> entries_seen() const;
  void find_gone();
  [[nodiscard]] JsonObject json_of(const SearchedModule& module) const;

  const Context& context_;
  ModuleReportOptions options_;
  std::string junit_;
  std::string baseline_path_ = options_.baseline + options_.new_baseline;
  driver::Baseline baseline_;
  std::list<SearchedModule> modules_;
  std::vector<TestCase> unexamined_;
  std::vector<driver::Baseline::Line> gone_;
  bool has_all_modules_ = true;
  bool is_cut_short_ = false;
};

}  // namespace fabscope::cli
