#include <fmt/format.h>

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "core/trace/describe.h"
#include "core/trace/text.h"

namespace fabscope::cli {

Exit decode_command(const Context& context, const std::string& kind,
                    std::span<const std::string> hex) {
  constexpr std::size_t max_input_size = std::size_t{1} << 20U;
  const Layout* layout = find_layout(context.registry->layouts(), kind);
  if (layout == nullptr) {
    std::vector<std::string_view> known;
    for (const Layout& other : context.registry->layouts()) known.push_back(other.name);
    const std::string hint = suggestion(kind, known);
    throw InputError(fmt::format("unknown kind of message '{}'{}", kind,
                                 hint.empty() ? "; see 'fabscope list layouts'" : hint));
  }
  const Bytes bytes = hex.size() == 1 && hex[0] == "-"
                          ? from_hex(as_text(read_head("/dev/stdin", max_input_size)))
                          : from_hex(fmt::to_string(fmt::join(hex, " ")));
  Fields fields;
  const std::string_view problem = layout->decode(bytes, fields);
  if (!problem.empty() && fields.empty())
    throw InputError(
        fmt::format("cannot decode {} as {}: {}", counted(bytes.size(), "byte"), kind, problem));

  if (context.json) {
    JsonObject object;
    object.add("kind", kind).add("fields", fields);
    print_json(problem.empty() ? object : object.add("problem", problem));
  } else {
    std::vector<std::vector<std::string>> rows;
    rows.reserve(fields.size());
    for (const Field& field : fields)
      rows.push_back({std::string(field.name), labelled_text(field)});
    print_table(rows);
  }
  if (problem.empty()) return Exit::clean;
  throw InputError(fmt::format("cannot decode all of {} as {}: {}", counted(bytes.size(), "byte"),
                               kind, problem));
}

}  // namespace fabscope::cli
