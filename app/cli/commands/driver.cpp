#include <fmt/format.h>

#include <deque>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "app/host/driver/compile/compiler.h"
#include "app/host/driver/compile/embedded.h"
#include "app/host/driver/compile/module_file.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

struct DriverBuildOptions {
  driver::BuildRequest request;
  std::string profile = "current";
  std::string output;
};

nvp2p::Profile find_profile(std::string_view name) {
  const std::vector<std::string_view> names = split(nvp2p::profile_words, ' ');
  const auto found = std::ranges::find(names, name);
  if (found == names.end())
    throw InputError("--profile takes {}, not '{}'", fmt::join(names, ", "), name);
  return static_cast<nvp2p::Profile>(found - names.begin());
}

Exit build_driver(const Context& context, const DriverBuildOptions& options) {
  driver::BuildRequest request = options.request;
  request.profile = find_profile(options.profile);
  OutputFile output(options.output, context.overwrite());
  const driver::BuiltModule built = driver::build_module(request);
  output.commit(built.contents);
  if (!built.warnings.empty()) print_progress(built.warnings);
  const std::string hash = driver::identify_module(options.output).hash;
  if (context.json)
    print_json(
        JsonObject().add("file", options.output).add("hash", hash).add("profile", options.profile));
  else
    print_line("{}: built for the profile {}, hash {}", options.output, options.profile, hash);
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
  Command& parent = root.add("driver", "Prepare a kernel driver of your own for --module");
  Command& command = parent.add("build", "Compile a driver against the stand-in kernel");
  auto& [request, profile, output] = command.runs(build_driver);
  command.takes("sources", request.sources, "C files, and headers for each to read first")
      .required();
  command.takes("-I DIR", request.include_folders, "Look for headers here, too");
  command.takes("-D NAME[=VALUE]", request.definitions, "Define a macro");
  command.takes("--profile NAME", profile, "Of nv-p2p.h: legacy, r515 or current (the default)");
  command.takes("-o,--output MODULE", output, "The module").writes().required();
  command.allow_force();
  declare_examples(parent);
}

}  // namespace fabscope::cli
