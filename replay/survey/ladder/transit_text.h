#pragma once

// What a ladder writes on a rung.

#include "replay/survey/hue.h"
#include "replay/survey/ladder/traffic.h"

namespace fabscope {

/// The message's most telling fields.
[[nodiscard]] std::string label_of(const Transit& transit, const State& state, Layouts layouts);

struct TransitRemark {
  std::string_view text;
  Hue hue = Hue::amber;
};

/// What is remarkable about a message at that event, in a word or two, or nothing.
[[nodiscard]] TransitRemark remark_on(const Transit& transit, Seq seq);

}  // namespace fabscope
