#pragma once

// Events and objects as fields and text, made only when someone looks.

#include "core/trace/layout.h"
#include "core/trace/state.h"

namespace fabscope {

/// The event's own values, then the fields decoded from its bytes.
[[nodiscard]] Fields fields_of(const Event& event, const State& state, Layouts layouts);

/// What the state knows of an object beyond its name and place.
[[nodiscard]] Fields fields_of(const Object& object, const State& state);

/// The value alone: "12", "0x2b", "10.1.16.62".
[[nodiscard]] std::string value_text(const Field& field);

/// The value with its label, if it has one: "0x11 (acknowledge)".
[[nodiscard]] std::string labelled_text(const Field& field);

/// The event's name and most telling fields, on one line.
[[nodiscard]] std::string headline(const Event& event, const State& state, Layouts layouts);

/// Time, kind, action, object and headline.
[[nodiscard]] std::string describe(const Event& event, const State& state, Layouts layouts);

/// Seconds with nine decimals.
[[nodiscard]] std::string format_time(Time time);

}  // namespace fabscope
