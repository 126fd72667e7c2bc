#include <fmt/format.h>

#include "app/cli/commands/commands.h"
#include "app/cli/report/output.h"
#include "core/base/text.h"
#include "core/trace/describe.h"

namespace fabscope::cli {
namespace {

const Layout& find_kind(Layouts layouts, const std::string& kind) {
  if (const Layout* layout = find_layout(layouts, kind)) return *layout;
  std::vector<std::string_view> known;
  for (const Layout& other : layouts) known.push_back(other.name);
  const std::string hint = suggestion(kind, known);
  throw InputError("unknown kind of message '{}'{}", kind,
                   hint.empty() ? "; see 'fabscope list layouts'" : hint);
}

const Layout& find_flavour(Layouts layouts, const std::string& name, const std::string& flavour) {
  const Layout& kind = find_kind(layouts, name);
  if (flavour.empty() || flavour == kind.flavour) return kind;
  const auto name_for = [&](std::string_view it) { return fmt::format("{}-{}", kind.name, it); };
  if (const Layout* layout = find_layout(layouts, name_for(flavour))) return *layout;
  std::vector<std::string_view> known;
  for (const Layout& other : layouts)
    if (!other.flavour.empty() && (&other == &kind || other.name == name_for(other.flavour)))
      known.push_back(other.flavour);
  throw InputError(
      "{} has no flavour '{}'; {}", kind.name, flavour,
      known.empty() ? "it has only one form" : fmt::format("it has {}", fmt::join(known, ", ")));
}

Bytes read_standard_hex() {
  constexpr std::size_t max_size = std::size_t{1} << 20U;
  const Bytes text = read_head("/dev/stdin", max_size + 1);
  if (text.size() > max_size)
    throw InputError("the input is larger than 1 MiB, the limit for a message");
  return from_hex(as_text(text));
}

struct DecodeOptions {
  std::string kind;
  std::string flavour;  ///< Empty for the default of the kind.
  std::vector<std::string> hex;
};

Exit decode_command(const Context& context, const DecodeOptions& options) {
  const auto& [kind, flavour, hex] = options;
  const Layout& layout = find_flavour(context.registry->layouts(), kind, flavour);
  const Bytes bytes = hex.size() == 1 && hex[0] == "-"
                          ? read_standard_hex()
                          : from_hex(fmt::to_string(fmt::join(hex, " ")));
  Fields fields;
  const std::string_view problem = layout.decode(bytes, fields);
  if (!problem.empty() && fields.empty())
    throw InputError("cannot decode {} as {}: {}", counted(bytes.size(), "byte"), kind, problem);

  if (context.json) {
    JsonObject object;
    object.add("kind", kind).add("fields", fields);
    print_json(problem.empty() ? object : object.add("problem", problem));
  } else {
    Table rows;
    rows.reserve(fields.size());
    for (const Field& field : fields)
      rows.push_back({std::string(field.name), labelled_text(field)});
    print_table(rows);
  }
  if (problem.empty()) return Exit::clean;
  throw InputError("cannot decode all of {} as {}: {}", counted(bytes.size(), "byte"), kind,
                   problem);
}

}  // namespace

void declare_decode(Command& root) {
  Command& command = root.add("decode", "Decode one message");
  DecodeOptions& options = command.runs(decode_command);
  command.takes("kind", options.kind, "roce, mlx5-cqe, mlx5-wqe, or another of 'list layouts'")
      .required()
      .offers_listed("layouts");
  command.takes("hex", options.hex, "Its bytes; '-' reads them from standard input").required();
  command.takes("--flavour NAME", options.flavour, "Whose form of the message, if it has several");
}

}  // namespace fabscope::cli
