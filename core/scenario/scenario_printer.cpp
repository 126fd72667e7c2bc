#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/base/text.h"
#include "core/scenario/core_operations.h"
#include "core/scenario/errno_names.h"
#include "core/scenario/fault_syntax.h"

namespace fabscope {
namespace {

/// "read+write", or a number if a bit has no name.
std::string flags_text(std::string_view words, std::uint64_t value) {
  std::vector<std::string_view> names;
  for (std::uint64_t bit = 0, rest = value; rest != 0; ++bit, rest >>= 1U) {
    if ((rest & 1U) == 0) continue;
    names.push_back(word_at(words, bit));
    if (names.back().empty() || names.back() == "-") return fmt::format("{:#x}", value);
  }
  return names.empty() ? "0" : fmt::to_string(fmt::join(names, "+"));
}

std::string plain_value(const Argument& argument, std::uint64_t value) {
  if (argument.type == Argument::Type::duration) return format_duration(Time(value));
  if (argument.type == Argument::Type::word) return std::string(word_at(argument.words, value));
  if (argument.type == Argument::Type::flags) return flags_text(argument.words, value);
  if (argument.format == Format::signed_decimal)
    return std::to_string(static_cast<std::int64_t>(value));
  return argument.format == Format::decimal || value == 0 ? std::to_string(value)
                                                          : fmt::format("{:#x}", value);
}

/// What comes before an argument's value.
std::string argument_lead(const Argument& argument) {
  if (argument.name == "on" || argument.name == "to") return fmt::format(" {} ", argument.name);
  const bool obvious = !argument.fallback && argument.type != Argument::Type::number &&
                       argument.type != Argument::Type::flags;
  return obvious ? " " : fmt::format(" {}=", argument.name);
}

class ScenarioPrinter {
 public:
  explicit ScenarioPrinter(const Scenario& scenario) : scenario_(scenario) {}

  std::string print() {
    for (const Statement& declaration : scenario_.declarations)
      text_ += fmt::format("{} {}{}\n", declaration.operation->name,
                           name_at(declaration.variable.value_or(0)), arguments(declaration));
    for (const Scenario::Callback& callback : scenario_.callbacks) {
      text_ += fmt::format("\ncallback {}{}\n", callback.name,
                           callback.times == 0 ? "" : fmt::format(" times={}", callback.times));
      print_block(callback.body, 1);
    }
    for (const Scenario::ThreadPlan& thread : scenario_.threads) {
      const bool in_process = scenario_.variables[thread.home].type == handle_type::process;
      text_ += fmt::format("\nthread {} {} {}\n", name_at(thread.variable),
                           in_process ? "in" : "on", name_at(thread.home));
      print_block(thread.body, 1);
    }
    text_ += '\n';
    for (const FaultSpec& fault : scenario_.faults) text_ += print_fault(fault) + '\n';
    for (const Expectation& expectation : scenario_.expectations) print_expectation(expectation);
    if (!scenario_.excused.empty())
      text_ += fmt::format("excuse {}\n", fmt::join(scenario_.excused, " "));
    if (scenario_.limits != Scenario::Limits{})
      text_ += fmt::format("limit steps={} stall={} preempt={}\n", scenario_.limits.steps,
                           format_duration(scenario_.limits.stall),
                           format_duration(scenario_.limits.preempt));
    return std::move(text_);
  }

 private:
  [[nodiscard]] const std::string& name_at(std::size_t variable) const {
    return scenario_.variables[variable].name;
  }

  [[nodiscard]] std::string arguments(const Statement& statement) const {
    std::string text;
    for (std::size_t index = 0; index < statement.operation->arguments.size(); ++index) {
      const Argument& argument = statement.operation->arguments[index];
      const std::uint64_t value = statement.values[index];
      if (value == argument.fallback) continue;
      text += argument_lead(argument);
      if (argument.type == Argument::Type::handle)
        text += value == reference::self ? "this" : name_at(value - reference::first);
      else if (argument.type == Argument::Type::callback)
        text +=
            value == reference::self ? "none" : scenario_.callbacks[value - reference::first].name;
      else
        text += plain_value(argument, value);
    }
    for (const Member& member : statement.members)
      text += statement.operation->member_types.empty()
                  ? fmt::format(" {}={}", member.name, member_value(member))
                  : fmt::format("\n  {} {}{}", member.text, member.name,
                                member.count == 1 ? "" : fmt::format(" times={}", member.count));
    return text;
  }

  [[nodiscard]] std::string member_value(const Member& member) const {
    if (member.variable) return name_at(*member.variable) + member.text;
    if (parse_number(member.text)) return member.text;
    return fmt::format("{0}{1}{0}", member.text.contains('"') ? '\'' : '"', member.text);
  }

  void print_block(const Statements& block, std::size_t depth) {
    for (const Statement& statement : block) {
      text_.append(2 * depth, ' ');
      if (statement.operation != nullptr) {
        if (statement.variable) text_ += name_at(*statement.variable) + " = ";
        text_ += fmt::format("{}{}{}\n", statement.operation->name, arguments(statement),
                             statement.expected ? " -> " + result_text(*statement.expected) : "");
      } else if (statement.body.empty()) {
        text_ += fmt::format("wait until {}{}\n", scenario_.watches[statement.watch].text(),
                             statement.count == 1 ? "" : fmt::format(" times={}", statement.count));
      } else {
        text_ += fmt::format("repeat {}\n", statement.count);
        print_block(statement.body, depth + 1);
      }
    }
  }

  void print_expectation(const Expectation& expectation) {
    const bool never = expectation.count == 0;
    if (expectation.about == Expectation::About::events)
      text_ += fmt::format("expect {} {}", never ? "never" : "reached",
                           scenario_.watches[expectation.watch].text());
    else if (expectation.rule.empty())
      text_ += "expect no findings";
    else
      text_ += fmt::format("expect {}finding {}", never ? "no " : "", expectation.rule);
    text_ += expectation.count && !never ? fmt::format(" times={}\n", *expectation.count) : "\n";
  }

  const Scenario& scenario_;
  std::string text_;
};

std::string placeholder(std::string_view name) {
  std::string text(name.substr(name.rfind('.') + 1));
  for (char& letter : text) letter = static_cast<char>(std::toupper(letter));
  return text;
}

}  // namespace

std::string print_scenario(const Scenario& scenario) { return ScenarioPrinter(scenario).print(); }

std::string synopsis(const Operation& operation) {
  std::string text(operation.name);
  if (operation.declare != nullptr)
    text += " NAME";
  else if (!operation.makes.empty())
    text.insert(0, "NAME = ");
  for (const Argument& argument : operation.arguments) {
    std::string value = placeholder(argument.name);
    if (argument.type == Argument::Type::handle) {
      value = placeholder(argument.words);
    } else if (argument.type == Argument::Type::callback) {
      value = "CALLBACK";
    } else if (argument.type == Argument::Type::word) {
      // The default comes first.
      auto words = split(argument.words, ' ');
      const auto fallback =
          words.begin() + static_cast<std::ptrdiff_t>(argument.fallback.value_or(0));
      std::rotate(words.begin(), fallback, fallback + 1);
      value = fmt::to_string(fmt::join(words, "|"));
    } else if (argument.fallback) {
      value = plain_value(argument, *argument.fallback);
    }
    text += argument.fallback ? fmt::format(" [{}={}]", argument.name, value)
                              : argument_lead(argument) + value;
  }
  if (operation.check_members != nullptr) text += " [NAME=VALUE...]";
  return text;
}

}  // namespace fabscope
