#include "app/host/driver/interface/probe.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <set>
#include <utility>

#include "app/host/driver/compile/module_file.h"
#include "core/base/input_error.h"

namespace fabscope::driver {
namespace {

constexpr std::string_view value_prefix = "fabscope_value_";
constexpr std::string_view type_prefix = "fabscope_type_";

/// From here on a command is a null pointer to its type.
constexpr auto typed_commands = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"_IOC", "(...) ((void*)0)"},
    {"_IO", "(...) ((void*)0)"},
    {"_IOR", "(kind, number, type) ((__typeof__(type)*)0)"},
    {"_IOW", "(kind, number, type) ((__typeof__(type)*)0)"},
    {"_IOWR", "(kind, number, type) ((__typeof__(type)*)0)"},
});

bool is_in_identifier(char letter) {
  return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
}

std::vector<std::string_view> identifiers_in(std::string_view text) {
  std::vector<std::string_view> words;
  for (const auto* at = text.begin(); at != text.end();) {
    const auto* start = std::find_if(at, text.end(), is_in_identifier);
    at = std::find_if_not(start, text.end(), is_in_identifier);
    if (start != at && std::isdigit(static_cast<unsigned char>(*start)) == 0)
      words.emplace_back(start, at);
  }
  return words;
}

/// The driver's own macros without parameters that lead to `_IO` or its kin.
std::set<std::string> command_macros(std::string_view preprocessed) {
  std::map<std::string_view, std::vector<std::string_view>> bodies;
  std::set<std::string_view> plain;
  bool is_own = false;
  for (const std::string_view line : split(preprocessed, '\n')) {
    if (line.starts_with("# ")) is_own = !line.contains(stand_in_folder);
    const std::vector<std::string_view> words =
        is_own && line.starts_with("#define ") ? identifiers_in(line) : decltype(words)();
    if (words.size() < 3 || line.find_first_of("{};\"") != std::string_view::npos) continue;
    bodies[words[1]] = {words.begin() + 2, words.end()};
    if (*words[1].end() == ' ') plain.insert(words[1]);
  }
  std::set<std::string_view> leading;
  for (const auto& [name, body] : typed_commands) leading.insert(name);
  for (std::size_t before = 0; std::exchange(before, leading.size()) != leading.size();)
    for (const auto& [name, words] : bodies)
      if (std::ranges::any_of(words, [&](std::string_view it) { return leading.contains(it); }))
        leading.insert(name);
  std::set<std::string> names;
  for (const std::string_view name : leading)
    if (plain.contains(name)) names.emplace(name);
  return names;
}

/// The names in capitals after "case", "==" or "!=".
std::set<std::string> compared_names(std::string_view source) {
  std::set<std::string> names;
  for (const std::string_view word : identifiers_in(source)) {
    std::string_view before(source.begin(), word.begin());
    before = before.substr(0, before.find_last_not_of(" \t") + 1);
    if ((before.ends_with("case") || before.ends_with("==") || before.ends_with("!=")) &&
        std::ranges::none_of(word, [](unsigned char it) { return std::islower(it) != 0; }))
      names.emplace(word);
  }
  return names;
}

}  // namespace

std::string translate_with_probes(std::string_view source, const Translator& translate) {
  const std::set<std::string> commands =
      command_macros(translate("", {"-E", "-dD"}).output.value_or(""));
  std::set<std::string> names = compared_names(source);
  names.insert(commands.begin(), commands.end());
  std::vector<std::string> lines;
  lines.reserve(names.size());
  for (const std::string& name : names)
    lines.push_back(
        fmt::format("unsigned long {0}{1} = (unsigned long)({1});", value_prefix, name));
  for (const auto& [name, body] : typed_commands)
    lines.insert(lines.end(),
                 {fmt::format("#undef {}", name), fmt::format("#define {}{}", name, body)});
  for (const std::string& name : commands)
    lines.push_back(fmt::format("__typeof__({1}) {0}{1};", type_prefix, name));
  // Not each name is a constant here. The lines that the compiler refuses are left out.
  while (true) {
    Translation made = translate(fmt::format("{}\n", fmt::join(lines, "\n")), {"-S", "-emit-llvm"});
    if (made.output) return std::move(*made.output);
    if (lines.empty()) throw InputError("the driver does not build:\n{}", made.messages);
    bool has_dropped = false;
    for (std::size_t index = 0; index < lines.size(); ++index)
      if (!lines[index].empty() && !lines[index].starts_with('#') &&
          made.messages.contains(fmt::format("{}:{}:", probe_file, index + 1))) {
        lines[index].clear();
        has_dropped = true;
      }
    if (!has_dropped) lines.clear();
  }
}

std::vector<NamedConstant> named_constants(const ir::Program& program) {
  std::map<std::string_view, NamedConstant> constants;
  for (const ir::Unit& unit : program.units)
    for (const auto& [symbol, global] : unit.globals) {
      const std::optional<std::uint64_t> value = global.number();
      if (!symbol.substr(1).starts_with(value_prefix) || !value) continue;
      const std::string_view name = symbol.substr(1 + value_prefix.size());
      NamedConstant constant{std::string(name), *value};
      if (const auto typed = unit.globals.find(fmt::format("@{}{}", type_prefix, name));
          typed != unit.globals.end()) {
        const CType pointer(typed->second.debug.child("type"));
        constant.is_command = pointer.is_pointer();
        constant.type = pointer.inner();
      }
      constants.emplace(name, std::move(constant));
    }
  std::vector<NamedConstant> all;
  all.reserve(constants.size());
  for (auto& [name, constant] : constants) all.push_back(std::move(constant));
  return all;
}

}  // namespace fabscope::driver
