#pragma once

// The calls that belong to no transport, and what the host knows of those that do.

#include "core/hosting/call_values.h"
#include "core/hosting/perturbation.h"

namespace fabscope {

/// How an access to a program's memory has gone.
enum class Reach : std::uint8_t { done, unmapped, process_gone };

namespace program_event {

/// A new process, named by the bytes, in the `process` that is declared at that index.
struct Start : TypedValues {
  static constexpr std::string_view name = "start";
  field::Number<"process"> declaration;
};

struct Exit : TypedValues {
  static constexpr std::string_view name = "exit";
};

/// The command of the `process` at that index has ended.
struct Ended : TypedValues {
  static constexpr std::string_view name = "ended";
  field::Number<"process"> declaration;
  field::Number<"status"> status;
};

struct Signal : TypedValues {
  static constexpr std::string_view name = "signal";
};

/// The machine takes its next step, however far ahead that is.
struct Advance : TypedValues {
  static constexpr std::string_view name = "advance";
};

/// The thread waits for ever, for what the bytes say.
struct Stuck : TypedValues {
  static constexpr std::string_view name = "stuck";
};

/// The same, for what they say of that object.
struct StuckOn : TypedValues {
  static constexpr std::string_view name = "stuck";
  field::Object<"object"> object;
};

/// The bytes are a stack as text, which later calls name by its number, from 1.
struct Stack : TypedValues {
  static constexpr std::string_view name = "stack";
};

/// The thread's next call is perturbed. The bytes are its name, and the last three values tell it
/// from other such calls in any run.
struct Perturb : TypedValues {
  static constexpr std::string_view name = "perturb";
  field::Number<"number"> number;
  field::Number<"kind", Perturbation> kind;
  field::Number<"command"> command;
  field::Number<"process"> process;
  field::Number<"ordinal"> ordinal;
};

/// What that perturbation has held back goes on.
struct Release : TypedValues {
  static constexpr std::string_view name = "release";
  field::Number<"number"> number;
};

/// The thread has used a watched byte.
struct Touch : TypedValues {
  static constexpr std::string_view name = "touch";
  field::Address<"address"> address;
};

/// The Nth read since the previous call found these new bytes at that address.
struct MemoryChange : TypedValues {
  static constexpr std::string_view name = "memory";
  field::Number<"read"> read;
  field::Address<"address"> address;
};

/// The Nth access since the previous call could not be made, for that reason.
struct MemoryLost : TypedValues {
  static constexpr std::string_view name = "memory-lost";
  field::Number<"read"> read;
  field::Number<"reach", Reach> reach;
};

}  // namespace program_event

/// How a call begins that passes a descriptor, for which the host fills in the machine's number.
struct DescriptorCall : TypedValues {
  field::Untraced<> descriptor;
};

/// The values of a call with `CallTrait::polls_descriptor`.
struct DescriptorPoll : TypedValues {
  field::Untraced<> descriptor;
  field::Untraced<std::uint32_t> events;
};

}  // namespace fabscope
