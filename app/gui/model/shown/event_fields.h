#pragma once

#include "core/trace/layout.h"
#include "core/trace/state.h"

namespace fabscope::gui {

/// Those of the `common_fields` that the event has, but for its number.
[[nodiscard]] Fields common_fields_of(const Event& event, const State& state);

/// Fields that follow one another and have the same name before the dot, such as "bth".
struct FieldGroup {
  std::string_view header;  ///< Empty for a field that stands alone.
  std::vector<const Field*> fields;
};

/// It borrows the fields. A bare word of a message is left out where a header names its bytes.
[[nodiscard]] std::vector<FieldGroup> group_by_header(const Fields& fields);

}  // namespace fabscope::gui
