#pragma once

#include "replay/export/field_reader.h"

namespace fabscope {

/// A line of `events --json`, which imports as the same event. `fields` has just read it.
void add_json_line(TextBuffer& out, const Event& event, const State& state,
                   const FieldReader& fields);

}  // namespace fabscope
