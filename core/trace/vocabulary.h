#pragma once

// The values that each action carries. A transport's own struct may repeat one of these and go on.
// Captures depend on their order, so it never changes.

#include <cerrno>

#include "core/trace/event.h"

namespace fabscope {

enum class ObjectType : std::uint8_t {
  machine,
  node,
  process,
  thread,
  device,
  port,
  endpoint,
  queue_pair,
  ring,
  block,
  mapping,
  lock,
  callback,
  resource
};

inline constexpr FixedText object_type_words =
    "machine node process thread device port endpoint queue_pair ring block mapping lock callback "
    "resource";

enum class Direction : std::uint8_t { bidirectional, to_device, from_device, coherent };
inline constexpr FixedText direction_words = "bidirectional to_device from_device coherent";

/// The word at `index` of a space-separated list, or nothing.
[[nodiscard]] constexpr std::string_view word_at(std::string_view words, std::uint64_t index) {
  for (; index > 0; --index) {
    const std::size_t space = words.find(' ');
    if (space == std::string_view::npos) return {};
    words.remove_prefix(space + 1);
  }
  return words.substr(0, words.find(' '));
}

[[nodiscard]] constexpr std::string_view name_of(ObjectType type) {
  return word_at(object_type_words, raw(type));
}
[[nodiscard]] constexpr std::string_view name_of(Direction direction) {
  return word_at(direction_words, raw(direction));
}

namespace field {
using Parent = Object<"parent">;  ///< `Tracer::emit_new` fills it in.
using Type = Word<"type", ObjectType, object_type_words>;
using Size = Number<"size">;
using Halted = Flag<"halted">;
using Peer = Object<"peer">;
using DmaDirection = Word<"direction", Direction, direction_words>;
}  // namespace field

/// `created`. The actions `allocated`, `mapped` and `registered` also make an object, and they
/// too have its parent first.
struct Creation : TypedValues {
  field::Parent parent;
  field::Type type;
};

/// A user's thread runs a scenario's statements; the others belong to a model.
struct ThreadCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::thread;
  field::Flag<"user"> user;
};

/// Pointers count modulo `modulus`. A ring with no `slots` is an unbounded queue.
struct RingCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::ring;
  field::Number<"slots"> slots;
  field::Number<"modulus"> modulus;
  field::Number<"start"> start;
};

/// `node` is where the queue pair runs, which need not be where its parent lives.
struct QueuePairCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::queue_pair;
  field::Object<"node"> node;
  field::Hex<"qpn"> qpn;
};

/// `changed`, named after the new state. Nothing in or below a `halted` object is expected to
/// make progress. A `peer` is the other end of a connection.
struct StateChange : TypedValues {
  field::Halted halted;
  field::Peer peer;
};

/// The states of the machine object.
namespace machine_state {
inline constexpr std::string_view healed = "healed";        ///< No fault is in force any more.
inline constexpr std::string_view disturbed = "disturbed";  ///< A fault is in force again.
inline constexpr std::string_view idle = "idle";
inline constexpr std::string_view finished = "finished";
inline constexpr std::string_view stalled = "stalled";  ///< Busy for too long without progress.
inline constexpr std::string_view out_of_steps = "out-of-steps";
}  // namespace machine_state

/// `returned`. A call carries the arguments of its operation.
struct CallReturn : TypedValues {
  field::Signed<"result"> result;
  field::Object<"handle"> handle;
};

/// A message written to or read from a ring's slot; `request` is the callback that it will end in.
struct RingEntry : TypedValues {
  field::Number<"slot"> slot;
  field::Object<"request"> request;
};

/// `observed`: an imported packet, numbered as in its file, with its length on the wire.
struct ImportedPacket : TypedValues {
  field::Number<"frame"> frame;
  field::Number<"frame.len"> length;
};

/// `produced`, `consumed` and `published` (a doorbell or another copy), named after the pointer.
struct RingMove : TypedValues {
  field::Number<"from"> from;
  field::Number<"to"> to;
};

/// `allocated`.
struct BlockCreation : TypedValues {
  field::Parent parent;
  field::Address<"address"> address;
  field::Size size;
};

/// `read`, `written` and `landed`.
struct MemoryAccess : TypedValues {
  field::Number<"offset"> offset;
  field::Size size;
};

/// The names of a `read` or `written` event in which a driver copies its caller's buffer.
namespace caller_copy {
inline constexpr std::string_view name = "copy";
/// The buffer stands for another device's memory, which has been taken back.
inline constexpr std::string_view revoked = "revoked-copy";
}  // namespace caller_copy

/// `mapped`.
struct MappingCreation : TypedValues {
  field::Parent parent;
  field::Address<"address"> address;
  field::Size size;
  field::DmaDirection direction;
  field::Object<"block"> block;
};

/// `unmapped`, with the values that the caller passed. Here and for a DMA, the object is the node
/// where the bus knows no mapping at that address.
struct Unmapping : TypedValues {
  field::Address<"address"> address;
  field::Size size;
  field::DmaDirection direction;
};

/// `dma_read` and `dma_write`. The last two are there if `issuer` handed the address to the device,
/// and it is good only while the object `via`, such as a pin, lives.
struct DmaAccess : TypedValues {
  field::Address<"address"> address;
  field::Size size;
  field::Object<"via"> via;
  field::Object<"issuer"> issuer;
};

/// The state of a lock whose holder must not sleep.
inline constexpr std::string_view spinlock_state = "spinlock";

/// `registered`. A callback that is so `once` is owed: it must run exactly once, or be removed.
struct CallbackCreation : TypedValues {
  field::Parent parent;
  field::Flag<"once"> once;
};

/// `entered`.
struct CallbackEntry : TypedValues {
  field::Number<"status"> status;
  field::Size size;
};

/// The fault whose actor steps outside its protocol at a scenario's wish. See `Premise`.
inline constexpr std::string_view lie_fault = "lie";

/// `injected`.
struct Injection : TypedValues {
  field::Number<"amount"> amount;
};

inline constexpr auto vocabulary_shapes =
    shapes_of<ThreadCreation, RingCreation, QueuePairCreation, StateChange, CallReturn, RingEntry,
              ImportedPacket, RingMove, BlockCreation, MemoryAccess, MappingCreation, DmaAccess,
              CallbackCreation, CallbackEntry, Injection>;

/// Nothing if it makes no object.
[[nodiscard]] inline std::optional<ObjectType> type_made_by(const Event& event) {
  switch (event.action) {
    case Action::allocated: return ObjectType::block;
    case Action::mapped: return ObjectType::mapping;
    case Action::registered: return ObjectType::callback;
    case Action::created:
      return static_cast<ObjectType>(
          std::min(event.as<Creation>().type.bits, raw(ObjectType::resource)));
    default: return std::nullopt;
  }
}

/// Whether a call that releases an object has left it as it was: it is in use, another process's,
/// or not to be released from this thread just now.
[[nodiscard]] constexpr bool refuses_release(std::int64_t result) {
  return result == -EBUSY || result == -EACCES || result == -EIO;
}

}  // namespace fabscope
