#include "fuzz/target.h"

namespace fabscope {

Failure Failure::from_text(std::string_view text) {
  const std::size_t colon = text.find(": ");
  const std::string cause(text.substr(0, colon));
  return {cause, cause, std::string(colon == std::string_view::npos ? "" : text.substr(colon + 2))};
}

}  // namespace fabscope
