// What people type: scenarios, filters, and the values in them.

#include "core/base/text.h"
#include "fuzz/parsers/parser_targets.h"
#include "replay/run/builtin_scenarios.h"
#include "replay/run/record.h"

namespace fabscope {
namespace {

/// `reprint` parses a text and prints it. What it prints has to parse, and to print the same.
std::optional<std::string> check_reprinting(
    ByteView input, const std::function<std::string(std::string_view)>& reprint) {
  const std::string printed = reprint(as_text(input));
  try {
    if (reprint(printed) != printed) return "round-trip: it changes when it is printed again";
  } catch (const InputError& error) {
    return fmt::format("reparse: what was printed is refused: {}", error.what());
  }
  return std::nullopt;
}

std::optional<std::string> check_scenario_text(const Registry& registry, ByteView input) {
  return check_reprinting(input, [&](std::string_view text) {
    return print_scenario(parse_scenario(text, "input", registry));
  });
}

std::vector<std::string> scenario_texts(const Registry& /*registry*/) {
  std::vector<std::string> texts;
  for (const BuiltinScenario& scenario : builtin_scenarios()) {
    // Mutations are wasted on comments.
    std::string& text = texts.emplace_back();
    for (const std::string_view line : split(scenario.text, '\n'))
      if (!line.starts_with('#')) text += fmt::format("{}\n", line);
  }
  return texts;
}

std::vector<std::string> filter_tokens(const Registry& registry) {
  std::vector<std::string> tokens = tokens_in(
      " == | != | < | >= | && | and | or |not |!|(|)| in {|}|,| contains |\"|\\\"|0x|-1|us|ms|KiB|"
      "::|10.0.0.1|18446744073709551615|kind|name|object|time_ns");
  tokens.emplace_back(" || ");
  for (const FieldSpec& field : registry.filter_scope().fields) tokens.emplace_back(field.name);
  return tokens;
}

std::vector<std::string> scenario_tokens(const Registry& registry) {
  std::vector<std::string> tokens = tokens_in(
      "\n|\n  |\n    | = | -> |#|\"|\r\n|\t|param |thread | on | in | to |callback |repeat 2|"
      "wait until |fault |expect |reached |finding |no |excuse |limit | rate | nth | times |this|"
      "0x|-1|us|ms|KiB|%|EINVAL|18446744073709551615|kind == ring| && ");
  for (const Operation* operation : registry.operations()) tokens.emplace_back(operation->name);
  return tokens;
}

std::optional<std::string> check_filter_text(const Registry& registry, ByteView input) {
  static constexpr std::array<std::uint8_t, 64> message{};
  return check_reprinting(input, [&](std::string_view text) {
    const Filter filter = Filter::parse_option(text, registry.filter_scope());
    const Event event{.action = Action::sent, .name = "a", .layout = "roce", .bytes = message};
    static_cast<void>(filter.matches(event, State(), registry.layouts()));
    return filter.text();
  });
}

std::vector<std::string> filter_texts(const Registry& /*registry*/) {
  return {"kind == message && bth.psn >= 12", R"(!(name contains "send") || object == "a/b")",
          "bth.opcode in {send_only, 0x11} && time_ns < 5ms", "ip.src == 10.0.0.1 || cause",
          "eth.src != \"02:00:00:00:00:01\" && transport == roce"};
}

std::optional<std::string> check_value_text(const Registry& /*registry*/, ByteView input) {
  const std::string text(as_text(input));
  if (const auto number = parse_number(text);
      number && parse_number(std::to_string(*number)) != number)
    return "round-trip: a number changes";
  if (const auto time = parse_duration(text);
      time && parse_duration(format_duration(*time)) != time)
    return "round-trip: a duration changes";
  for (const BitField::Text kind : {BitField::Text::mac, BitField::Text::ip})
    if (const auto address = normal_address(kind, text);
        address && normal_address(kind, *address) != address)
      return "round-trip: an address changes";
  const std::string shown = printable(text);
  if (shown.contains('\x1b') || printable(shown) != shown) return "escape: text stays unprintable";
  const Bytes bytes = from_hex(text);
  if (from_hex(to_hex(bytes)) != bytes) return "round-trip: bytes change";
  return std::nullopt;
}

std::vector<std::string> value_texts(const Registry& /*registry*/) {
  return tokens_in("-12|0x1f|4KiB|5.12ms|fe80::1|10.0.0.1|02:00:00:00:00:01|00000010: 0x0a 0b,0c");
}

std::vector<std::string> value_tokens(const Registry& /*registry*/) {
  return tokens_in(
      "0x|KiB|MiB|GiB|ns|us|ms|::|ffff|9223372036854775807|\xc2\x9b|\xe2\x80\xae|\xe2\x80\xac");
}

}  // namespace

std::vector<Parser> language_parsers() {
  return {{"parse-scenario", "A scenario, which is parsed, printed and parsed again",
           check_scenario_text, scenario_texts, scenario_tokens},
          {"parse-filter", "A filter, which is parsed, matched, printed and parsed again",
           check_filter_text, filter_texts, filter_tokens, 512},
          {"parse-value", "A number, duration, address or hex dump, there and back",
           check_value_text, value_texts, value_tokens, 128}};
}

}  // namespace fabscope
