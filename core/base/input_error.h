#pragma once

#include <stdexcept>

#include "core/base/text.h"

namespace fabscope {

/// A mistake in what the user supplied, or a file that cannot be used. Its text is shown as it is.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  template <class... Args>
  explicit InputError(FormatString<Args...> format, Args&&... args)
      : runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
};

}  // namespace fabscope
