#include "app/host/driver/compile/missing_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <utility>

#include "core/base/input_error.h"

namespace fabscope::driver {
namespace {

using NameKind = MissingNames::Kind;

struct Wording {
  std::string_view lead;
  NameKind kind;
  std::string_view owner_lead;  ///< Of a member's structure.
};
constexpr auto wordings = std::to_array<Wording>({
    {"undeclared function '", NameKind::function},
    {"undeclared library function '", NameKind::function},
    {"implicit declaration of function '", NameKind::function},
    {"undefined reference to `", NameKind::function},
    {"undeclared identifier '", NameKind::constant},
    {"unknown type name '", NameKind::type},
    {"incomplete type '", NameKind::type},
    {"incomplete element type '", NameKind::type},
    {"incomplete result type '", NameKind::type},
    {"incomplete definition of type '", NameKind::type},
    {"tentative definition has type '", NameKind::type},
    {"no member named '", NameKind::member, "' in '"},
    {"field designator '", NameKind::member, " in type '"},
});

constexpr std::string_view identifier_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::string_view without_prefix(std::string_view text, std::string_view prefix) {
  return text.starts_with(prefix) ? text.substr(prefix.size()) : text;
}

/// Below a message, the compiler shows the line of the source, and then a caret.
struct Excerpt {
  explicit Excerpt(std::span<const std::string_view> below) {
    if (below.size() < 2 || below[1].find('^') >= below[0].size()) return;
    before = below[0].substr(0, below[1].find('^'));
    word = below[0].substr(before.size());
    word = word.substr(0, word.find_first_not_of(identifier_letters));
  }

  /// "unknown_t *word" declares it, though the compiler takes that for a product.
  [[nodiscard]] bool declares_pointer_to(std::string_view type) const {
    const std::string_view start = before.substr(0, before.find_last_not_of(" *") + 1);
    if (type.empty() || !before.substr(start.size()).contains('*') || !start.ends_with(type))
      return false;
    const std::size_t last = start.substr(0, start.size() - type.size()).find_last_not_of(' ');
    return last == std::string_view::npos || std::string_view("|;{").contains(start[last]);
  }

  std::string_view before;
  std::string_view word;  ///< That the caret points at.
};

std::optional<std::pair<NameKind, std::string>> name_in(std::string_view line,
                                                        const Excerpt& excerpt) {
  // A macro that defines something, outside any function.
  if (line.contains("error: type specifier missing") && !excerpt.word.empty())
    return {{NameKind::constant, std::string(excerpt.word)}};
  if (!line.contains("error: ") && !line.contains("undefined reference")) return std::nullopt;
  for (const auto& [lead, kind, owner_lead] : wordings) {
    const std::string_view name = without_prefix(name_after(line, lead), "const ");
    if (name.empty()) continue;
    if (kind != NameKind::member) return {{kind, std::string(name)}};
    const std::string_view owner = without_prefix(name_after(line, owner_lead), "const ");
    return {{kind, fmt::format("{}.{}", without_prefix(owner, "struct "), name)}};
  }
  return std::nullopt;
}

}  // namespace

std::string_view name_after(std::string_view line, std::string_view lead) {
  const std::size_t start = line.find(lead);
  if (start == std::string_view::npos) return {};
  line.remove_prefix(start + lead.size());
  return line.substr(0, line.find('\''));
}

bool MissingNames::read(std::string_view output) {
  const std::vector<std::string_view> lines = split(output, '\n');
  std::set<std::string> variables;
  std::string previous;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string_view line = lines[index];
    const Excerpt excerpt(std::span(lines).subspan(index + 1));
    const auto found = name_in(line, excerpt);
    if (!found) continue;
    if (excerpt.declares_pointer_to(previous)) variables.insert(found->second);
    previous = found->second;
    if (variables.contains(found->second)) continue;
    const std::string_view place = line.substr(0, std::min(line.find(": "), line.find(":(")));
    places_.emplace(*found, line.contains("/ld.") || line.starts_with('(') ? "" : place);
  }
  return !previous.empty();
}

std::set<std::string> MissingNames::functions() const {
  std::set<std::string> names;
  for (const auto& [name, place] : places_)
    if (name.first == Kind::function) names.insert(name.second);
  return names;
}

void MissingNames::refuse() const {
  constexpr auto headings =
      std::to_array<std::string_view>({"functions", "other names", "types", "members"});
  std::string message = fmt::format("the stand-in kernel lacks {} that the driver uses:\n",
                                    counted(places_.size(), "name"));
  std::optional<Kind> listed;
  for (const auto& [name, place] : places_) {
    if (std::exchange(listed, name.first) != name.first)
      message += fmt::format(" {}:\n", headings[std::to_underlying(name.first)]);
    message += fmt::format("  {}{}{}\n", name.second, place.empty() ? "" : ", at ", place);
  }
  std::vector<std::string_view> advice;
  if (!functions().empty())
    advice.emplace_back(
        "define each function in a C file of your own, and give that as a source too");
  if (listed != Kind::function)
    advice.emplace_back(
        "give a macro with -D, or macros and types in a header of your own, as one more source");
  throw InputError("{}{}", message, fmt::join(advice, "\n"));
}

}  // namespace fabscope::driver
