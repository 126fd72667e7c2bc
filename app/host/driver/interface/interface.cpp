#include "app/host/driver/interface/interface.h"

#include <nlohmann/json.hpp>

#include "core/base/input_error.h"

namespace fabscope::driver {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hints, uses, constants)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CommandField, name, type, offset, size, count, hints, points_to)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Command, name, number, is_handled, is_copied, fields, argument)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Interface, commands, structures, traits, switches, page_offset,
                                   words, polling_functions)

std::string Command::declaration() const {
  std::string lines;
  bool is_packed = false;
  for (const CommandField& field : fields) is_packed = is_packed || field.offset % field.size != 0;
  std::uint64_t end = 0;
  for (const CommandField& field : fields) {
    if (field.offset - end >= (is_packed ? 1 : field.size))
      lines += fmt::format("  u8 gap-{} times={}\n", end, field.offset - end);
    lines += fmt::format("  {} {}{}\n", field.type, field.name,
                         field.count == 1 ? "" : fmt::format(" times={}", field.count));
    end = field.offset + field.size * field.count;
  }
  // A program has more memory after its structure, and some drivers reply with more than that.
  return fmt::format("ioctl {}{}{}{}\n{}", name,
                     number == 0 ? "" : fmt::format(" command={:#x}", number),
                     is_packed ? " packed=yes" : "", fields.empty() ? "" : " room=16KiB", lines);
}

std::string Interface::text() const {
  return nlohmann::json(*this).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

Interface Interface::from_text(std::string_view text) try {
  return nlohmann::json::parse(text);
} catch (const nlohmann::json::exception&) {
  throw InputError("the module is for another version of Fabscope; build it again");
}

}  // namespace fabscope::driver
