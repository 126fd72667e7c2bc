#pragma once

#include <stdexcept>

namespace fabscope {

/// A mistake in what the user supplied, or a file that cannot be used. Its text is shown as it is.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fabscope
