#pragma once

#include <string>

namespace fabscope {

/// The text as XML and HTML show it, in an element or between double quotes.
[[nodiscard]] std::string escaped_for_markup(std::string_view text);

}  // namespace fabscope
