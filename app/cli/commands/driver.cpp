#include <fmt/format.h>

#include <deque>

#include "app/cli/commands/commands.h"
#include "app/cli/driver_options.h"
#include "app/cli/report/output.h"
#include "app/host/driver/compile/compiler.h"
#include "app/host/driver/compile/embedded.h"
#include "app/host/driver/compile/module_file.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

struct DriverBuildOptions {
  DriverOptions driver;
  std::string output;
};

Exit build_driver(const Context& context, const DriverBuildOptions& options) {
  const driver::Kbuild kbuild = options.driver.modules();
  if (kbuild.modules.size() > 1)
    throw InputError("{} has the modules {}; choose one with --only", options.driver.words[0],
                     fmt::join(kbuild.module_names(), ", "));
  for (const std::filesystem::path& input : kbuild.inputs) require_distinct(options.output, input);
  const std::string& profile = options.driver.profile;
  OutputFile output(options.output, context.overwrite());
  const driver::BuiltModule built = driver::build_module(kbuild.modules[0].request);
  output.commit(built.contents);
  if (!built.warnings.empty()) print_progress(built.warnings);
  const std::string hash = driver::identify_module(options.output).hash;
  if (context.json)
    print_json(JsonObject().add("file", options.output).add("hash", hash).add("profile", profile));
  else
    print_line("{}: built for the profile {}, hash {}", options.output, profile, hash);
  return Exit::clean;
}

Exit write_examples(const Context& context, const std::string& folder) {
  make_folder(folder);
  // None is written unless all can be.
  std::deque<OutputFile> files;
  for (const driver::EmbeddedFile& example : driver::example_files())
    files.emplace_back(std::filesystem::path(folder) / example.name, context.overwrite());
  for (std::size_t index = 0; index < files.size(); ++index) {
    files[index].commit(driver::example_files()[index].text);
    print_line(files[index].path().string());
  }
  return Exit::clean;
}

void declare_examples(Command& parent) {
  Command& command = parent.add("examples", "Write an example driver, and ready scenarios");
  command.takes("folder", command.runs(write_examples), "Where to").required();
  command.refuse_json();
  command.allow_force("Replace existing files");
}

}  // namespace

void declare_driver(Command& root) {
  Command& parent =
      root.add("driver", "Check a kernel driver of your own, or build it for --module");
  Command& command = parent.add("build", "Compile a driver against the stand-in kernel");
  auto& [build, output] = command.runs(build_driver);
  command
      .takes("sources", build.words,
             "C files, and headers for each to read first; or a folder with a Kbuild or Makefile, "
             "and any NAME=VALUE for that")
      .required();
  build.declare(command);
  command.takes("-o,--output MODULE", output, "The module").writes().required();
  command.allow_force();
  declare_driver_check(parent);
  declare_examples(parent);
}

}  // namespace fabscope::cli
