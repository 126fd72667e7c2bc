#include "core/transports/btl/wire/config.h"

#include <fmt/core.h>

#include "core/transports/btl/wire/config_lexer.h"

namespace fabscope::btl {
namespace {

struct Grammar {
  ConfigToken::Type first;
  ConfigToken::Type second;
};

constexpr Grammar local_grammar{ConfigToken::Type::core, ConfigToken::Type::device};
constexpr Grammar remote_grammar{ConfigToken::Type::host_device, ConfigToken::Type::host_device};

/// Shows `visit` each record until it gives a result. What lies beyond that record is never read.
template <class Visit>
Lookup scan_records(std::string_view file, Grammar grammar, Visit visit) {
  ConfigLexer lexer(file);
  for (;;) {
    const ConfigToken first = lexer.next();
    if (first.type == ConfigToken::Type::line_break) continue;
    if (first.type == ConfigToken::Type::end) return {Lookup::Outcome::not_found, first.line};
    if (first.type != grammar.first) return {Lookup::Outcome::cut_short, first.line};
    const ConfigToken second = lexer.next();
    if (second.type != grammar.second) return {Lookup::Outcome::syntax_error, second.line};
    if (std::optional<Lookup> result = visit(first, second)) return *result;
  }
}

constexpr BitField token_field(std::string_view name) {
  return text_field(name, 0, 0, BitField::Text::none);
}

constexpr std::array local_fields{token_field("cfg.core"), token_field("cfg.device")};
constexpr std::array remote_fields{token_field("cfg.end"), token_field("cfg.other_end")};

template <const Grammar& Syntax, const auto& Names>
std::string_view decode_file(ByteView bytes, Fields& fields) {
  const auto add = [&](const BitField& field, const ConfigToken& token) {
    fields.push_back(
        {field.name, Format::text, 0, std::string(token.text), token.offset, token.text.size()});
  };
  const Lookup ending = scan_records(as_text(bytes), Syntax,
                                     [&](const ConfigToken& first, const ConfigToken& second) {
                                       add(Names[0], first);
                                       add(Names[1], second);
                                       return std::optional<Lookup>();
                                     });
  if (ending.outcome == Lookup::Outcome::cut_short)
    return "the next record starts with the wrong kind of name, which hides the rest of the file "
           "(a CPU number has one digit)";
  if (ending.outcome == Lookup::Outcome::syntax_error)
    return "the next record's second name is missing or of the wrong kind";
  return {};
}

}  // namespace

Lookup find_local_device(std::string_view file, std::string_view host, unsigned cpu) {
  const std::string key = fmt::format("{}:{}", host, cpu);
  return scan_records(
      file, local_grammar,
      [&](const ConfigToken& core, const ConfigToken& device) -> std::optional<Lookup> {
        if (core.text != key) return std::nullopt;
        return Lookup{Lookup::Outcome::found, core.line, std::string(device.text)};
      });
}

Lookup find_matching_device(std::string_view file, std::string_view host, std::string_view peer,
                            std::string_view peer_device) {
  const std::string key = fmt::format("{}:{}", peer, peer_device);
  return scan_records(
      file, remote_grammar,
      [&](const ConfigToken& first, const ConfigToken& second) -> std::optional<Lookup> {
        if (first.text != key && second.text != key) return std::nullopt;
        const std::string_view other = first.text == key ? second.text : first.text;
        const std::size_t colon = other.find(':');
        if (other.substr(0, colon) != host) return Lookup{Lookup::Outcome::not_found, first.line};
        return Lookup{Lookup::Outcome::found, first.line, std::string(other.substr(colon + 1))};
      });
}

std::vector<Layout> config_layouts() {
  const auto tokens = [] {
    std::vector<Bytes> words;
    for (const std::string_view word :
         {"\n", "\r\n", " ", "\t", "=", ":", "#", "//", "/*", "*/", "/dev/axon0"})
      words.emplace_back(word.begin(), word.end());
    return words;
  };
  return {{local_file_layout, "The text of mca-btl-pcie-local-resources.cfg",
           decode_file<local_grammar, local_fields>, single_header<local_fields>, "", true, "",
           nullptr, tokens},
          {remote_file_layout, "The text of mca-btl-pcie-remote-resources.cfg",
           decode_file<remote_grammar, remote_fields>, single_header<remote_fields>, "", true, "",
           nullptr, tokens}};
}

}  // namespace fabscope::btl
