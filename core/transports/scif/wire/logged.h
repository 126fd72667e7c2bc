#pragma once

// How a driver's message trace appears in a trace: a `sent` or `delivered` event for each line,
// with the message's bytes in the layout of its flavour. Its actor is the node that logged it.

#include "core/trace/values.h"

namespace fabscope::scif::logged {

inline constexpr std::string_view message = "logged";
/// The driver's "Unknown message", with only the opcode.
inline constexpr std::string_view unknown_message = "logged-unknown";
inline constexpr std::string_view mainline_layout = "scif-mainline";

struct MessageLine : TypedValues {
  field::Number<"line"> line;
  /// Of the other node's device. Only MPSS logs it.
  field::Word<"remote_state", std::uint64_t, "NOTPRESENT INIT RUNNING SLEEPING STOPPING STOPPED">
      remote_state;
};

struct UnknownLine : TypedValues {
  field::Number<"line"> line;
  field::Number<"uop"> uop;
};

/// The name that `decode` gives an opcode in that flavour, or nothing.
[[nodiscard]] std::string_view opcode_name(std::string_view layout, std::uint64_t number);

}  // namespace fabscope::scif::logged
