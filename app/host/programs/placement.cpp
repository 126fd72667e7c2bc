#include "app/host/programs/placement.h"

#include "core/base/input_error.h"
#include "core/base/text.h"
#include "core/scenario/core_operations.h"
#include "replay/io/files.h"

namespace fabscope::host {
namespace {

/// Nodes that can run the programs of every transport.
std::string default_machine(std::size_t node_count, const Registry& registry) {
  const std::span<const Transport> transports = registry.transports();
  std::string text = "node node0\nswitch lan\n";
  for (const Transport& it : transports) text += it.hosting.first_lines;
  for (std::size_t node = 0; node < node_count; ++node) {
    const auto add = [&](std::string_view lines) {
      text += fmt::format(fmt::runtime(lines), node);
    };
    const auto cards = std::ranges::find_if(
        transports, [&](const Transport& it) { return node <= it.hosting.max_cards; });
    if (node > 0) add(cards == transports.end() ? "node node{0}\n" : cards->hosting.card_lines);
    for (const Transport& it : transports) add(it.hosting.node_lines);
  }
  return text;
}

bool declares_node(std::string_view text) {
  for (std::size_t at = 0; (at = text.find("node", at)) != std::string_view::npos; ++at) {
    const std::string_view before = text.substr(0, at);
    const std::string_view after = text.substr(at + 4);
    // The text may begin with a byte order mark.
    if ((before.empty() || before.ends_with('\n') || before.ends_with('\r') ||
         before == "\xef\xbb\xbf") &&
        after.find_first_of(" \t\xc2") == 0)
      return true;
  }
  return false;
}

std::vector<std::string> node_names(const RunConfig& config, const Registry& registry) {
  // Without a process or a thread it would not parse.
  const Scenario scenario =
      parse_scenario(config.text + "node _spare\nprocess _command on _spare\n", config.name,
                     registry, config.settings);
  std::vector<std::string> names;
  for (const Statement& declaration : scenario.declarations)
    if (declaration.variable &&
        (declaration.operation->makes == handle_type::node || declaration.operation->runs_threads))
      names.push_back(scenario.variables[*declaration.variable].name);
  names.pop_back();
  return names;
}

}  // namespace

std::vector<std::string> place_commands(RunConfig& config, std::span<const std::string> commands,
                                        const Registry& registry) {
  if (commands.size() > max_commands)
    throw InputError("at most {} commands can be hosted", max_commands);
  // What is added goes last, so that errors keep their line numbers.
  if (!config.text.empty()) config.text += '\n';
  if (!declares_node(config.text)) config.text += default_machine(commands.size(), registry);
  std::vector<std::string> nodes = node_names(config, registry);
  if (nodes.size() < commands.size())
    throw InputError("{}: the scenario has {}, too few for {}", config.name,
                     counted(nodes.size(), "node"), counted(commands.size(), "command"));
  nodes.resize(commands.size());
  for (std::size_t index = 0; index < commands.size(); ++index)
    config.text += fmt::format("# {}\nprocess command{} on {}\n", printable(commands[index]), index,
                               nodes[index]);
  return nodes;
}

std::vector<std::string> nodes_of_commands(const RunConfig& config, const Registry& registry) {
  std::vector<std::string> nodes = node_names(config, registry);
  std::size_t count = 0;
  while (count < nodes.size() &&
         config.text.contains(fmt::format("\nprocess command{} on {}\n", count, nodes[count])))
    ++count;
  nodes.resize(count);
  return nodes;
}

std::filesystem::path library_folder() {
  const std::filesystem::path own = own_executable().parent_path();
  for (const std::filesystem::path& base : {own, own.parent_path()})
    if (std::filesystem::exists(base / "lib/fabscope/libscif.so.0")) return base / "lib/fabscope";
  throw InputError(
      "the libraries for hosted programs are neither in {0}/lib/fabscope "
      "nor in {0}/../lib/fabscope. The static program comes without them",
      own.string());
}

}  // namespace fabscope::host
