#include <fmt/format.h>

#include <algorithm>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "core/base/text.h"
#include "core/scenario/scenario.h"
#include "fuzz/targets/target_list.h"
#include "replay/run/builtin_scenarios.h"

namespace fabscope::cli {
namespace {

struct Entry {
  std::string name;
  std::string_view transport;
  std::string summary;
  /// One more column, where there is one.
  std::string_view key;
  std::string value;
};

using Entries = std::vector<Entry>;

constexpr auto list_names = std::to_array<std::string_view>(
    {"scenarios", "operations", "rules", "defects", "targets", "layouts", "fields"});

/// One that is named after no transport spans several, and is listed under the core.
void list_scenarios(const Registry& registry, Entries& entries) {
  for (const auto& [name, text] : builtin_scenarios()) {
    const auto transports = registry.transports();
    const auto found =
        std::ranges::find(transports, name.substr(0, name.find('-')), &Transport::name);
    entries.push_back({std::string(name), found == transports.end() ? core_transport : found->name,
                       std::string(scenario_summary(text))});
  }
}

void list_fields(const Transport& transport, Entries& entries) {
  const auto add = [&](std::string_view name, std::string_view where) {
    if (std::ranges::find(entries, name, &Entry::name) == entries.end())
      entries.push_back({std::string(name), transport.name, fmt::format("In {}", where)});
  };
  for (const FieldSpec& field : common_fields) add(field.name, "every event");
  for (const Shape shape : transport.shapes)
    for (const FieldSpec& field : shape) add(field.name, "some events");
  for (const Operation& operation : transport.operations)
    if (transport.name != core_transport && operation.declare == nullptr)
      for (const FieldSpec& field : operation.shape)
        add(field.name, fmt::format("calls of {}", operation.name));
  for (const Layout& layout : transport.layouts)
    for (const Header header : layout.headers)
      for (const BitField& field : header) add(field.name, fmt::format("{} messages", layout.name));
}

/// Scenarios and targets are not among what a transport declares.
void list_declared(const Transport& transport, std::string_view what, Entries& entries) {
  const auto add = [&](const auto& item, std::string_view key = {}, std::string_view value = {}) {
    entries.push_back({std::string(item.name), transport.name, std::string(item.summary), key,
                       std::string(value)});
  };
  if (what == "operations") {
    for (const Operation& it : transport.operations) add(it, "usage", synopsis(it));
  } else if (what == "rules") {
    for (const RuleSet& set : transport.rule_sets)
      for (const Rule* rule : set.rules) add(*rule, "severity", name_of(rule->severity));
  } else if (what == "defects") {
    for (const Defect& defect : transport.defects) add(defect, "target", defect.target);
  } else if (what == "layouts") {
    for (const Layout& layout : transport.layouts) add(layout);
  } else if (what == "fields") {
    list_fields(transport, entries);
  }
}

Entries entries_for(const Registry& registry, std::string_view what) {
  if (std::ranges::count(list_names, what) == 0)
    throw InputError("cannot list '{}', only {}{}", what, fmt::join(list_names, ", "),
                     suggestion(what, list_names));
  Entries entries;
  if (what == "scenarios") list_scenarios(registry, entries);
  if (what == "targets")
    for (const TargetInfo& target : list_targets(registry))
      entries.push_back({target.name, target.transport, target.summary});
  for (const Transport& transport : registry.transports()) list_declared(transport, what, entries);
  return entries;
}

Exit list_command(const Context& context, const std::string& what) {
  Table rows;
  for (const Entry& entry : entries_for(*context.registry, what)) {
    if (context.json) {
      JsonObject object;
      object.add("name", entry.name)
          .add("transport", entry.transport)
          .add("summary", entry.summary);
      print_json(entry.key.empty() ? object : object.add(entry.key, entry.value));
    } else if (entry.key == "usage") {
      print_line(entry.value);
      print_line("    " + entry.summary);
    } else {
      rows.push_back(entry.key.empty() ? std::vector{entry.name, entry.summary}
                                       : std::vector{entry.name, entry.value, entry.summary});
    }
  }
  print_table(rows);
  return Exit::clean;
}

}  // namespace

std::vector<std::string> listed_names(const Registry& registry, std::string_view what) {
  std::vector<std::string> names;
  for (Entry& entry : entries_for(registry, what)) names.push_back(std::move(entry.name));
  return names;
}

void declare_list(Command& root) {
  Command& command = root.add("list", "List what is built in");
  command
      .takes("what", command.runs(list_command),
             "scenarios, operations, rules, defects, targets, layouts or fields")
      .required()
      .offers(list_names);
}

}  // namespace fabscope::cli
