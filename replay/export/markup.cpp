#include "replay/export/markup.h"

#include "core/base/text.h"

namespace fabscope {

std::string escaped_for_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : printable(text))
    escaped += std::string_view("<>&\"").contains(letter) ? fmt::format("&#{};", int{letter})
                                                          : std::string(1, letter);
  return escaped;
}

}  // namespace fabscope
