#pragma once

#include <fmt/format.h>

#include <ostream>

#include "replay/export/markup.h"
#include "replay/survey/hue.h"

namespace fabscope::html {

/// The class that gives an element that colour.
[[nodiscard]] constexpr std::string_view class_of(Hue hue) {
  constexpr std::array<std::string_view, 7> names{"faint",  "blue",  "green", "teal",
                                                  "violet", "amber", "red"};
  return names[std::to_underlying(hue)];
}

/// Markup can come only from a format, which is a literal. Every argument that is text is escaped,
/// so no text from a trace can become markup.
class Page {
 public:
  explicit Page(std::ostream& out) : out_(&out) {}

  template <class T>
  using Shown = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

  template <class... Args>
  void add(fmt::format_string<Shown<Args>...> markup, const Args&... args) {
    *out_ << fmt::format(markup, shown(args)...);
  }

 private:
  template <class T>
  static Shown<T> shown(const T& value) {
    if constexpr (std::is_arithmetic_v<T>)
      return value;
    else
      return escaped_for_markup(value);
  }

  std::ostream* out_;
};

}  // namespace fabscope::html
