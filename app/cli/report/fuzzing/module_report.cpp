#include "app/cli/report/fuzzing/module_report.h"

#include <fmt/format.h>

#include "app/cli/report/fuzzing/coverage_output.h"
#include "app/cli/report/fuzzing/fuzz_output.h"
#include "app/cli/report/fuzzing/sarif.h"
#include "app/cli/report/output.h"

namespace fabscope::cli {
namespace {

std::optional<driver::BaselineEntry> entry_of(const CampaignFinding& finding,
                                              const SearchedModule& module) {
  return driver::BaselineEntry::of(finding.kept.failure, module.source);
}

void print_causes(const SearchedModule& module) {
  for (std::size_t number = 1; const driver::Cause& cause : module.causes) {
    print_line("");
    print_line("cause {} of {}, with {}:", number++, module.causes.size(),
               counted(cause.members.size(), "finding"));
    for (const auto& [finding, evidence] : cause.members) {
      for (const std::string& line : lines_of(finding)) print_line("  " + line);
      if (!evidence.empty()) print_line("    grouped:  " + evidence);
    }
  }
}

JsonObject json_of_cause(const driver::Cause& cause) {
  std::vector<JsonObject> findings;
  for (const auto& [finding, evidence] : cause.members) {
    findings.push_back(to_json(finding));
    if (!evidence.empty()) findings.back().add("grouped", evidence);
  }
  JsonObject object;
  object.add("findings", findings);
  return object;
}

}  // namespace

void ModuleReportOptions::declare(Command& command) {
  command.takes("--baseline FILE", baseline, "Accept the driver's findings that this lists")
      .reads();
  command.takes("--write-baseline FILE", new_baseline, "Accept all findings, and list them here")
      .writes()
      .excludes("--baseline");
  command.takes("--sarif FILE", sarif, "Write the driver's findings for a code review").writes();
  command.takes("--lcov FILE", lcov, "Write the coverage of the driver's source").writes();
}

void ModuleReportOptions::declare_sources(Command& command) {
  command.takes("--sources DIR", sources, "Where the driver's sources are now");
}

bool ModuleReportOptions::needs_sources() const {
  return !baseline.empty() || !new_baseline.empty() || !sarif.empty();
}

std::vector<std::string> ModuleReportOptions::outputs() const {
  std::vector<std::string> files{new_baseline, sarif, lcov};
  std::erase(files, "");
  return files;
}

void ModuleReportOptions::refuse_without_module() const {
  if (needs_sources() || !lcov.empty() || !sources.empty())
    throw InputError(
        "--baseline, --write-baseline, --sarif, --lcov and --sources are about a driver, so give "
        "--module FILE");
}

ModuleReport::ModuleReport(const Context& context, ModuleReportOptions options, std::string junit)
    : context_(context), options_(std::move(options)), junit_(std::move(junit)) {
  if (!options_.sources.empty() && !std::filesystem::is_directory(options_.sources))
    throw InputError("--sources {}: there is no such folder", options_.sources);
  for (const std::string& output : options_.outputs())
    static_cast<void>(OutputFile(output, context.overwrite()));
  if (!options_.baseline.empty() || std::filesystem::exists(options_.new_baseline))
    baseline_ = driver::Baseline(baseline_path_, *context.registry);
}

void ModuleReport::protect(const std::filesystem::path& input) const {
  for (const std::string& output : options_.outputs()) require_distinct(output, input);
  require_distinct(junit_, input);
}

void ModuleReport::begin(std::string name, const ModuleFile& file) {
  driver::ModuleSource source(file.path, options_.sources);
  for (const driver::SourceFile& it : source.files()) {
    protect(it.path);
    if (it.is_found) {
      if (last_write_time(it.path) > std::filesystem::last_write_time(file.path))
        print_warnings({{it.name + " is newer than the module, so its lines may have moved"}});
      continue;
    }
    const std::string lack =
        it.name + ": this source of the module is not found; give --sources DIR";
    if (options_.needs_sources()) throw InputError(lack);
    print_warnings({{lack + " to have its error paths listed"}});
  }
  modules_.push_back({std::move(name), file, std::move(source)});
}

bool ModuleReport::accepts(const Failure& failure) const {
  const auto entry = driver::BaselineEntry::of(failure, modules_.back().source);
  return entry && (!options_.new_baseline.empty() || baseline_.accepts(*entry));
}

void ModuleReport::add(CampaignReport campaign) {
  SearchedModule& module = modules_.back();
  // None are known if no run had this build.
  if (!campaign.marks.empty()) module.coverage = coverage_of(module.source, campaign.marks);
  module.take(std::move(campaign.targets), [this](const Failure& it) { return accepts(it); });
  is_cut_short_ = is_cut_short_ || campaign.is_cut_short;
}

void ModuleReport::add_unexamined(const std::string& name, const std::string& reason) {
  unexamined_.push_back({name, reason, {.unexamined = {reason}}});
  note_left_out();
}

std::vector<driver::BaselineEntry> ModuleReport::entries_seen() const {
  std::vector<driver::BaselineEntry> entries;
  for (const SearchedModule& module : modules_)
    for (const CampaignFinding& finding : module.accepted)
      if (auto entry = entry_of(finding, module)) entries.push_back(std::move(*entry));
  return entries;
}

/// What was not looked for is not gone.
void ModuleReport::find_gone() {
  if (is_cut_short_) return;
  gone_ = baseline_.others_than(entries_seen());
  std::erase_if(gone_, [&](const driver::Baseline::Line& line) {
    return !has_all_modules_ && std::ranges::none_of(modules_, [&](const SearchedModule& module) {
      return line.entry.is_about(module.source);
    });
  });
}

void ModuleReport::conclude(Results& results) {
  find_gone();
  std::vector<driver::FileCoverage> coverage;
  for (const SearchedModule& module : modules_) {
    for (const TargetReport& target : module.targets) results.add(module.case_of(target));
    coverage.insert(coverage.end(), module.coverage.begin(), module.coverage.end());
  }
  for (const TestCase& test : unexamined_) results.add(test);
  const auto write = [&](const std::string& path, const auto& make_text) {
    if (!path.empty()) OutputFile(path, context_.overwrite()).commit(make_text());
  };
  write(options_.lcov, [&] { return lcov_text(coverage); });
  write(options_.new_baseline, [&] { return baseline_.updated(entries_seen(), gone_); });
  write(options_.sarif, [&] {
    return sarif_text(modules_, results.cases(), *context_.registry, !baseline_path_.empty());
  });
}

void ModuleReport::print_text() const {
  for (const SearchedModule& module : modules_) {
    for (const TargetReport& target : module.targets) print_heading(module.case_of(target));
    print_unreached(module.coverage);
    print_causes(module);
  }
  for (const TestCase& test : unexamined_) print_heading(test);
  if (!gone_.empty()) print_line("");
  for (const auto& [number, entry] : gone_)
    print_line("{}:{}: gone, or not met this time: {}", baseline_path_, number, entry.text);
  if (!options_.new_baseline.empty())
    print_line("{}: written; it accepts the {} of this search", options_.new_baseline,
               counted(entries_seen().size(), "finding"));
}

JsonObject ModuleReport::json_of(const SearchedModule& module) const {
  std::vector<JsonObject> causes;
  std::ranges::transform(module.causes, std::back_inserter(causes), json_of_cause);
  std::vector<JsonObject> accepted;
  accepted.reserve(module.accepted.size());
  for (const CampaignFinding& finding : module.accepted) accepted.push_back(to_json(finding));
  std::vector<JsonObject> gone;
  for (const auto& [number, entry] : gone_)
    gone.emplace_back().add("line", std::uint64_t{number}).add("entry", entry.text);
  JsonObject object;
  if (!module.name.empty()) object.add("name", module.name);
  object.add("hash", module.file.hash)
      .add("causes", causes)
      .add("accepted", accepted)
      .add("gone", gone)
      .add("coverage", to_json(module.coverage));
  return object;
}

void ModuleReport::print_json_of_targets() const {
  for (const SearchedModule& module : modules_)
    for (const TargetReport& target : module.targets)
      print_json(to_json(target, module.case_of(target).verdict).add("module", json_of(module)));
  for (const TestCase& test : unexamined_) {
    JsonObject object;
    print_json(
        add_verdict(object, test.verdict, "").add("module", JsonObject().add("name", test.name)));
  }
}

void ModuleReport::print_json_of_modules() const {
  for (const SearchedModule& module : modules_) print_json(json_of(module).add("type", "module"));
}

}  // namespace fabscope::cli
