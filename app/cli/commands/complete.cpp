// What the shells' scripts in app/package/ ask for.

#include <algorithm>
#include <set>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "core/base/text.h"

namespace fabscope::cli {
namespace {

using TypedWords = std::vector<std::string>;

/// The option whose value comes after these words, or else the positional one whose turn it is.
const Option* option_due(std::span<const Option> options, std::span<const std::string> before) {
  const Option* awaited = nullptr;
  std::size_t position = 0;
  for (const std::string& word : before) {
    if (std::exchange(awaited, nullptr) != nullptr) continue;
    if (!word.starts_with('-') || word == "-") ++position;
    for (const Option& option : options)
      if (!option.is_positional() && !option.is_flag() &&
          std::ranges::count(split(option.name, ','), word) != 0)
        awaited = &option;
  }
  if (awaited != nullptr) return awaited;
  for (const Option& option : options)
    if (option.is_positional() && (option.repeats() || position-- == 0)) return &option;
  return nullptr;
}

std::set<std::string> candidates_for(const Context& context, std::span<const std::string> words) {
  const Command* command = context.root;
  while (words.size() > 1 && command->find_nested(words[0]) != nullptr) {
    command = command->find_nested(words[0]);
    words = words.subspan(1);
  }
  const std::vector<Option> options = command->options();
  const Option* due = option_due(options, words.first(words.size() - 1));
  std::set<std::string> candidates;
  if (words.back().starts_with('-') && (due == nullptr || due->is_positional())) {
    candidates = {"--help"};
    if (command == context.root) candidates.emplace("--version");
    for (const Option& option : options)
      for (const std::string_view name : split(option.name, ',')) candidates.emplace(name);
    return candidates;
  }
  if (words.size() == 1)
    for (const Command& nested : command->nested()) candidates.insert(nested.name());
  if (due == nullptr) return candidates;
  for (const std::string_view word : due->words) candidates.emplace(word);
  for (const std::string_view what : due->lists)
    for (std::string& name : listed_names(*context.registry, what))
      candidates.insert(std::move(name));
  return candidates;
}

Exit complete_command(const Context& context, const TypedWords& typed) {
  const TypedWords words = typed.empty() ? TypedWords{""} : typed;
  for (const std::string& candidate : candidates_for(context, words))
    if (candidate.starts_with(words.back())) print_line(candidate);
  return Exit::clean;
}

}  // namespace

void declare_complete(Command& root) {
  Command& command = root.add("complete", "Print the ways to finish a word, for a shell");
  command.words_after_dashes(command.runs(complete_command),
                             "The words so far, with the unfinished one last");
  command.refuse_json();
}

}  // namespace fabscope::cli
