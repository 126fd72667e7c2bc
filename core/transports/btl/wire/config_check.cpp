// A property of the configuration files that holds for any text, for the fuzzer to attack.

#include <fmt/core.h>

#include <algorithm>

#include "core/transports/btl/wire/config.h"
#include "core/transports/btl/wire/config_lexer.h"

namespace fabscope::btl {
namespace {

bool same_answer(const Lookup& one, const Lookup& other) {
  return one.outcome == other.outcome && one.device == other.device;
}

/// The tokens that name a host, and the text with nothing but its tokens.
struct TidyConfig {
  std::vector<ConfigToken> keys;
  std::string text;
};

TidyConfig tidy_config(std::string_view text) {
  TidyConfig tidy;
  ConfigLexer lexer(text);
  for (ConfigToken token = lexer.next(); token.type != ConfigToken::Type::end;
       token = lexer.next()) {
    if (token.type == ConfigToken::Type::line_break) {
      // A name such as //dev turns into a comment once a newline follows it.
      tidy.text += "/**/";
      continue;
    }
    if (token.type != ConfigToken::Type::device) tidy.keys.push_back(token);
    tidy.text += fmt::format("{} ", token.text);
  }
  return tidy;
}

}  // namespace

std::optional<std::string> check_config_lookups(ByteView input) {
  constexpr std::size_t max_keys = 8;
  const std::string_view text = as_text(input);
  const TidyConfig tidy = tidy_config(text);
  const auto line_count = static_cast<std::size_t>(std::ranges::count(text, '\n')) + 1;
  const auto keys = std::span(tidy.keys).first(std::min(tidy.keys.size(), max_keys));
  for (const ConfigToken& key : keys) {
    const std::string_view name = key.text.substr(0, key.text.find(':'));
    const std::string_view tail = key.text.substr(name.size() + 1);
    for (const ConfigToken& asker : keys) {
      const auto look_up = [&](std::string_view file) {
        return key.type == ConfigToken::Type::core
                   ? find_local_device(file, name, static_cast<unsigned>(tail[0] - '0'))
                   : find_matching_device(file, asker.text.substr(0, asker.text.find(':')), name,
                                          tail);
      };
      const Lookup answer = look_up(text);
      if (!same_answer(answer, look_up(tidy.text)))
        return fmt::format("lookup: comments or spacing change the answer for {}", key.text);
      if (answer.line == 0 || answer.line > line_count)
        return fmt::format("line: the lookup of {} ends at line {} of {}", key.text, answer.line,
                           line_count);
    }
  }
  return std::nullopt;
}

}  // namespace fabscope::btl
