#include "app/gui/model/completion.h"

#include <set>

#include "core/base/text.h"
#include "core/sim/faults.h"
#include "core/trace/describe.h"

namespace fabscope::gui {
namespace {

/// "bytes=" comes before "bytes2=".
struct ByName {
  bool operator()(std::string_view one, std::string_view other) const {
    return std::pair(one.substr(0, one.find('=')), one) <
           std::pair(other.substr(0, other.find('=')), other);
  }
};

using Candidates = std::set<std::string, ByName>;

std::size_t start_of_last_word(std::string_view text) {
  return text.find_last_of(" ()!&|=<>{},") + 1;
}

/// Those that start with the word come first, then those that contain it.
Completions matching(const Candidates& candidates, std::string_view text) {
  Completions found{start_of_last_word(text)};
  const std::string_view word = text.substr(found.begin);
  for (const bool at_start : {true, false})
    for (const std::string& candidate : candidates)
      if (candidate.starts_with(word) == at_start && candidate.contains(word))
        found.words.push_back(candidate);
  if (found.words.size() == 1 && found.words[0] == word) found.words.clear();
  return found;
}

Candidates values_of(std::string_view field, const Registry& registry, const State& state) {
  constexpr std::uint64_t labelled_values = 0x1000;
  const FilterScope& scope = registry.filter_scope();
  Candidates values;
  if (field == "kind") values.insert(kind_names.begin(), kind_names.end());
  if (field == "transport") values.insert(scope.transports.begin(), scope.transports.end());
  if (field == "action")
    for (const ActionInfo& action : action_table) values.emplace(action.name);
  bool names_object = false;
  for (const Shape shape : {Shape(common_fields), Shape(scope.fields)})
    for (const FieldSpec& spec : shape) {
      if (spec.name != field) continue;
      names_object = names_object || spec.format == Format::object;
      for (const std::string_view word : split(spec.words, ' ')) values.emplace(word);
    }
  if (names_object)
    for (const Object* object : state.objects()) values.insert(object->name);
  if (const auto label = scope.labels.find(field); label != scope.labels.end())
    for (std::uint64_t value = 0; value < labelled_values; ++value)
      values.emplace(label->second(value));
  values.erase("");
  return values;
}

Candidates operation_names(const Registry& registry, bool are_declarations) {
  Candidates names;
  for (const Operation* known : registry.operations())
    if ((known->declare != nullptr) == are_declarations) names.emplace(known->name);
  return names;
}

Completions complete_arguments(const Operation& operation, std::string_view text,
                               const Registry& registry,
                               std::span<const Scenario::Variable> handles) {
  const std::string_view before = text.substr(0, start_of_last_word(text));
  Candidates words;
  for (const Argument& argument : operation.arguments) {
    for (const auto& [name, type] : handles)
      if (argument.type == Argument::Type::handle &&
          (type.empty() || registry.serves_as(type, argument.words)))
        words.insert(name);
    const std::string key = fmt::format("{}=", argument.name);
    if (before.ends_with(' ' + key) && argument.type != Argument::Type::handle) {
      const std::vector<std::string_view> choices = split(argument.words, ' ');
      return matching(Candidates(choices.begin(), choices.end()), text);
    }
    if (argument.fallback && !before.ends_with('=') && !before.contains(' ' + key))
      words.insert(key);
  }
  return matching(words, text);
}

/// What can follow `before` on a line that is neither indented nor a declaration.
Candidates top_level_words(std::string_view before, const Registry& registry,
                           std::span<const Scenario::Variable> handles) {
  Candidates words;
  if (before.empty()) {
    words = operation_names(registry, true);
    words.insert({"param", "thread", "callback", "fault", "expect", "excuse", "limit"});
  } else if (before == "fault ") {
    for (const std::string_view name : fault_names) words.emplace(name);
  } else if (before.starts_with("fault ") && before.ends_with(' ')) {
    words = {"nth=", "times=", "rate=", "where", "once"};
  } else if (before == "expect ") {
    words = {"finding", "no", "reached", "never"};
  } else if (before == "expect no ") {
    words = {"finding", "findings"};
  } else if (before.starts_with("expect ") && before.ends_with(" finding ")) {
    for (const std::string_view name : registry.rule_names()) words.emplace(name);
  } else if (before.starts_with("limit ") && before.ends_with(' ')) {
    words = {"steps=", "stall=", "preempt="};
  } else if (before.ends_with(" on ") || before.ends_with(" in ")) {
    for (const Scenario::Variable& handle : handles) words.insert(handle.name);
  }
  return words;
}

}  // namespace

Completions complete_word(std::string_view text, std::span<const std::string_view> words) {
  return matching(Candidates(words.begin(), words.end()), text);
}

Completions complete_filter(std::string_view text, const Registry& registry, const State& state) {
  std::string before(text.substr(0, start_of_last_word(text)));
  // Within braces, the values so far do not matter.
  if (const std::size_t brace = before.find_last_of("{}");
      brace != std::string::npos && before[brace] == '{')
    before = before.substr(0, before.rfind("in", brace)) + "==";
  before.erase(before.find_last_not_of(' ') + 1);
  if (before.ends_with("==") || before.ends_with("!=")) {
    before.resize(before.size() - 2);
    before.erase(before.find_last_not_of(' ') + 1);
    return matching(values_of(before.substr(start_of_last_word(before)), registry, state), text);
  }
  const std::string last = before.substr(start_of_last_word(before));
  const bool starts_term = before.empty() || std::string_view("&|(!").contains(before.back()) ||
                           last == "and" || last == "or" || last == "not";
  if (!starts_term) return {};
  Candidates names;
  for (const Shape shape : {Shape(common_fields), Shape(registry.filter_scope().fields)})
    for (const FieldSpec& spec : shape) names.emplace(spec.name);
  return matching(names, text);
}

const Operation* operation_in(std::string_view statement, const Registry& registry) {
  const std::vector<std::string_view> words = split(statement, ' ');
  const std::size_t place = words.size() > 1 && words[1] == "=" ? 2 : 0;
  return place < words.size() ? registry.find_operation(words[place]) : nullptr;
}

Completions complete_operation(std::string_view text, const Registry& registry,
                               std::span<const Scenario::Variable> handles) {
  const std::string_view before = text.substr(0, start_of_last_word(text));
  const Operation* operation = operation_in(before, registry);
  if (operation == nullptr) return matching(operation_names(registry, false), text);
  return complete_arguments(*operation, text, registry, handles);
}

const Operation* operation_on(std::string_view line, const Registry& registry) {
  const std::size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
  const Operation* declaration = registry.find_declaration(line.substr(0, line.find(' ')));
  return indent == 0 ? declaration : operation_in(line.substr(indent), registry);
}

Completions complete_scenario(std::string_view line, const Registry& registry,
                              std::span<const Scenario::Variable> handles, const State& state) {
  if (line.contains('#')) return {};
  const auto from = [](std::size_t start, Completions found) {
    found.begin += start;
    return found;
  };
  for (const std::string_view lead : {" where ", "wait until ", "expect reached ", "expect never "})
    if (const std::size_t at = line.find(lead); at != std::string_view::npos)
      return from(at + lead.size(),
                  complete_filter(line.substr(at + lead.size()), registry, state));
  const std::size_t indent = std::min(line.find_first_not_of(" \t"), line.size());
  const std::string_view text = line.substr(indent);
  const std::string_view before = text.substr(0, start_of_last_word(text));
  if (before == "wait ") return from(indent, matching({"idle", "until"}, text));
  if (const Operation* operation = operation_on(line.substr(0, indent + before.size()), registry)) {
    // The name of a declaration is the user's to choose.
    if (indent == 0 && split(before, ' ').size() < 2) return {};
    return from(indent, complete_arguments(*operation, text, registry, handles));
  }
  if (indent == 0) return matching(top_level_words(before, registry, handles), text);
  if (!before.empty() && !before.ends_with("= ")) return {};
  Candidates words = operation_names(registry, false);
  if (before.empty()) words.insert({"repeat", "wait"});
  return from(indent, matching(words, text));
}

std::string filter_for(const Field& field, const FilterScope& scope) {
  const auto parses = [&](const std::string& text) {
    try {
      return Filter::parse(text, scope).text() == text;
    } catch (const SyntaxError&) {
      return false;
    }
  };
  const std::string value = value_text(field);
  const bool is_text = field.format == Format::text || field.format == Format::object;
  const bool looks_like_number = parse_number(value) || parse_duration(value);
  std::string plain = fmt::format("{} == {}", field.name, value);
  if (!(is_text && looks_like_number) && parses(plain)) return plain;
  return fmt::format("{0} == {1}{2}{1}", field.name, value.contains('"') ? '\'' : '"', value);
}

}  // namespace fabscope::gui
