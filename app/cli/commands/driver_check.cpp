#include <cstdlib>

#include "app/cli/campaign_run.h"
#include "app/cli/commands/commands.h"
#include "app/cli/driver_options.h"
#include "app/cli/report/output.h"
#include "replay/io/interruption.h"

namespace fabscope::cli {
namespace {

namespace fs = std::filesystem;

struct DriverCheckOptions {
  DriverOptions driver;
  CampaignOptions campaign;
  ModuleReportOptions report;
  std::string folder;
  std::string junit;
};

/// Where the modules and their campaigns go. One that the user has not named stays only if the
/// report leads there.
class CheckFolder : Immovable {
 public:
  explicit CheckFolder(const std::string& given) : path_(given), stays_(!given.empty()) {
    if (stays_) return;
    std::string name = fs::temp_directory_path() / "fabscope-check-XXXXXX";
    if (mkdtemp(name.data()) == nullptr)
      throw InputError("{}: cannot make the folder: {}; give --dir", name,
                       std::generic_category().message(errno));
    path_ = name;
  }
  ~CheckFolder() override {
    std::error_code ignored;
    if (!stays_) fs::remove_all(path_, ignored);
  }

  [[nodiscard]] const fs::path& path() const { return path_; }
  void keep() { stays_ = true; }

 private:
  fs::path path_;
  bool stays_;
};

/// Nothing if it does not build, of which `report` is told.
std::optional<fs::path> build_for_check(const driver::BuildRequest& request, const fs::path& folder,
                                        ModuleReport& report) {
  print_progress("building " + request.name);
  driver::BuiltModule built;
  try {
    built = driver::build_module(request);
  } catch (const InputError& error) {
    print_error(error.what());
    const std::string_view said = error.what();
    const std::vector<std::string_view> lines = split(said, '\n');
    const auto first = std::ranges::find_if(lines, [](auto it) { return it.contains("error: "); });
    const std::string_view reason = first == lines.end() ? lines.at(0) : *first;
    report.add_unexamined(request.name,
                          fmt::format("{} does not build: {}", request.name,
                                      reason.substr(0, reason.find_last_not_of(':') + 1)));
    return std::nullopt;
  }
  if (!built.warnings.empty()) print_progress(built.warnings);
  make_folder(folder);
  fs::path module = folder / (request.name + ".so");
  report.protect(module);
  write_whole(module, built.contents);
  return module;
}

Exit check_driver(const Context& context, const DriverCheckOptions& given) {
  if (!given.driver.has_folder())
    throw InputError("{}: there is no such folder; name one with a Kbuild or Makefile",
                     given.driver.words[0]);
  std::vector<std::string> outputs = given.report.outputs();
  outputs.push_back(given.junit);
  if (!given.folder.empty()) make_room_for(outputs, {given.folder});
  Results results("driver check", given.junit, context);
  ModuleReport report(context, given.report, given.junit);
  const driver::Kbuild kbuild = given.driver.modules();
  for (const fs::path& input : kbuild.inputs) report.protect(input);
  if (!given.driver.only.empty()) report.note_left_out();

  CheckFolder folder(given.folder);
  CampaignOptions options = given.campaign;
  for (const auto& [request, is_dummy] : kbuild.modules) {
    if (was_interrupted()) {
      report.add_unexamined(request.name, request.name + " never ran");
      continue;
    }
    options.folder = folder.path() / request.name;
    make_room_for(outputs, {options.folder});
    if (const auto module = build_for_check(request, options.folder, report))
      context.with_module(*module, {}, [&](const Registry& registry) {
        search_module(registry, options, request.name, report);
        return Exit::clean;
      });
    if (!entries_of(CampaignFolder{options.folder}.findings()).empty()) folder.keep();
  }
  report.conclude(results);
  context.json ? report.print_json_of_targets() : report.print_text();
  results.print_tally();
  return finish_campaigns(results, !given.folder.empty());
}

}  // namespace

void declare_driver_check(Command& driver) {
  Command& command = driver.add("check", "Build a driver from its folder, search it, and report");
  auto& [build, campaign, report, folder, junit] = command.runs(check_driver);
  command
      .takes("folder", build.words,
             "With a Kbuild or Makefile; then any NAME=VALUE for that, and more sources")
      .required();
  build.declare(command);
  command.takes("--scenario FAB", campaign.targets, "Search this, as 'fuzz' would").reads();
  command.takes("--dir DIR", folder, "For the modules and findings (default: a temporary one)");
  declare_search_options(command, campaign, "Seconds for each module (default 60)");
  report.declare(command);
  command.allow_junit(junit, "Write a case for each module");
  command.allow_force();
  command.load_modules();
}

}  // namespace fabscope::cli
