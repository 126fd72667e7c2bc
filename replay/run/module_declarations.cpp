#include "replay/run/module_declarations.h"

#include <fmt/format.h>

#include <set>

#include "core/base/tokens.h"

namespace fabscope {
namespace {

struct NamesInText {
  explicit NamesInText(std::string_view text) {
    for (const std::string_view line : split(text, '\n')) {
      try {
        read(line);
      } catch (const SyntaxError&) {
        // The parser says what is wrong with it.
        continue;
      }
    }
  }

  void read(std::string_view line) {
    Tokens tokens(line);
    if (tokens.at_end()) return;
    const std::string_view own_indent = line.substr(0, line.find_first_not_of(" \t"));
    if (!indent) indent = own_indent;
    if (own_indent.size() <= indent->size()) defined.insert(tokens.peek(1).text);
    if (tokens.peek(1).is("=")) defined.insert(tokens.peek().text);
    while (!tokens.at_end())
      if (const Token token = tokens.next(); !tokens.peek().is("=")) used.insert(token.text);
  }

  std::set<std::string_view> used;
  std::set<std::string_view> defined;
  std::optional<std::string_view> indent;  ///< Of the whole text.
};

}  // namespace

std::string with_declarations_of(const ModuleFile& module, std::string text) {
  if (module.declarations.empty()) return text;
  const NamesInText names(text);
  std::string added;
  bool is_needed = false;
  for (const std::string_view line : split(module.declarations, '\n')) {
    if (line.empty()) continue;
    if (!line.starts_with(' ')) {
      const std::string_view name = Tokens(line).peek(1).text;
      is_needed = names.used.contains(name) && !names.defined.contains(name);
    }
    if (is_needed) added += fmt::format("{}{}\n", names.indent.value_or(""), line);
  }
  if (!added.empty()) text += "\n# From the module\n" + added;
  return text;
}

}  // namespace fabscope
