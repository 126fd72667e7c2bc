#pragma once

// How the place of a hosted program's call shows in a trace.

#include "core/rules/interest.h"
#include "core/trace/layout.h"
#include "core/trace/values.h"

namespace fabscope::program_trace {

/// Of the events below. Each is about the thread.
inline constexpr std::string_view transport = "program";

/// A change of the thread's state, which precedes a call. Its name is the place, and its bytes are
/// the stack as text, innermost first:
///
///   post_read (client.c:41) < main (client.c:90)
inline constexpr std::string_view stack_layout = "program-stack";
inline constexpr std::string_view frame_separator = " < ";

/// The thread has used memory that a transfer has yet to write. The bytes are the stack that
/// started the transfer.
inline constexpr std::string_view used_in_flight = "used-in-flight";
struct UseInFlight : TypedValues {
  field::Address<"address"> address;
  field::Object<"poster"> poster;
};

/// About the machine: it is idle, all clients have ended, and their servers wait. A finding on this
/// event names the objects on which a server would wait for ever.
inline constexpr Interest only_servers_left =
    Interest(Action::sent).from(transport).named("only-servers-left");

/// "client.c:41 < client.c:90": so many of the innermost frames that have a line, or else the
/// innermost.
[[nodiscard]] std::string place_in(std::string_view stack, std::size_t depth = 1);
[[nodiscard]] Layout layout();

}  // namespace fabscope::program_trace
