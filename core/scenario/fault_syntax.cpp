#include "core/scenario/fault_syntax.h"

#include <algorithm>

#include "core/base/text.h"

namespace fabscope {
namespace {

constexpr std::uint32_t millionths_per_percent = Probability::certain / 100;

/// "5%" or "0.01%". The digits are read as a duration is, which keeps them exact.
Probability parse_rate(const Token& token, std::string_view text) {
  const auto thousandths =
      text.ends_with('%') ? parse_duration(fmt::format("{}us", text.substr(0, text.size() - 1)))
                          : std::nullopt;
  if (!thousandths || thousandths->count() > 100'000)
    token.fail("rate must be from 0% to 100%, such as 0.5%, not '{}'", text);
  return {static_cast<std::uint32_t>(thousandths->count()) * (millionths_per_percent / 1000)};
}

bool takes_time(FaultType type) { return type == FaultType::delay || type == FaultType::reorder; }

void parse_option(Tokens& tokens, StatementParser& parser, FaultSpec& fault) {
  std::vector<std::string_view> known{"nth", "times", "rate", "where", "once"};
  if (takes_time(fault.type)) known.emplace_back("by");
  if (fault.type == FaultType::fail_command) known.emplace_back("status");
  const Token key = tokens.word("an option of the fault");
  if (std::ranges::find(known, key.text) == known.end())
    key.fail("fault {} has no option '{}'{}", fault_names[raw(fault.type)], key.text,
             suggestion(key.text, known));
  if (key.is("once")) {
    fault.times = 1;
    return;
  }
  if (key.is("where")) {
    if (!fault.where.empty()) key.fail("'where' is given twice; join the conditions with &&");
    fault.where = Filter::parse(tokens, parser.filter_scope);
    return;
  }
  tokens.expect("=");
  const Token value = tokens.word("a value");
  if (key.is("rate")) fault.rate = parse_rate(value, parser.substitute(value));
  if (key.is("times")) fault.times = parser.parse_value(value, {.name = "times", .min = 1});
  if (key.is("nth")) {
    fault.first = parser.parse_value(value, {.name = "nth", .min = 1});
    fault.times = std::max<std::uint64_t>(fault.times, 1);
  }
  if (key.is("by"))
    fault.delay = Time(parser.parse_value(
        value, {.name = "by", .type = Argument::Type::duration, .min = 1, .max = 10'000'000'000}));
  if (key.is("status"))
    fault.status = static_cast<std::uint8_t>(
        parser.parse_value(value, {.name = "status", .min = 1, .max = UINT8_MAX}));
}

}  // namespace

FaultSpec parse_fault(Tokens& tokens, StatementParser& parser) {
  const Token type = tokens.word("a fault such as 'drop'");
  const std::string_view name = parser.substitute(type);
  const auto* found = std::ranges::find(fault_names, name);
  if (found == fault_names.end())
    type.fail("unknown fault '{}'{}", name, suggestion(name, fault_names));
  FaultSpec fault{.type = static_cast<FaultType>(found - fault_names.begin()), .line = parser.line};
  while (!tokens.at_end()) parse_option(tokens, parser, fault);
  return fault;
}

std::string print_fault(const FaultSpec& fault) {
  std::string text = fmt::format("fault {}", fault_names[raw(fault.type)]);
  if (fault.first != 1) text += fmt::format(" nth={}", fault.first);
  if (fault.times > (fault.first == 1 ? 0U : 1U)) text += fmt::format(" times={}", fault.times);
  if (fault.rate.millionths != Probability::certain)
    text += fmt::format(" rate={}%",
                        static_cast<double>(fault.rate.millionths) / millionths_per_percent);
  if (takes_time(fault.type)) text += fmt::format(" by={}", format_duration(fault.delay));
  if (fault.type == FaultType::fail_command) text += fmt::format(" status={}", fault.status);
  if (!fault.where.empty()) text += fmt::format(" where {}", fault.where.text());
  return text;
}

}  // namespace fabscope
