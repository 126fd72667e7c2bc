#pragma once

// The values that each action carries, with their positions. A transport may append its own after
// them. Captures depend on these positions, so they never change.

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

inline constexpr std::string_view object_type_words =
    "machine node process thread device port endpoint queue_pair ring block mapping lock callback "
    "resource";

enum class Direction : std::uint8_t { bidirectional, to_device, from_device, coherent };
inline constexpr std::string_view direction_words = "bidirectional to_device from_device coherent";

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

inline constexpr FieldSpec parent_field{"parent", Format::object};
inline constexpr FieldSpec type_field{"type", Format::word, object_type_words};
inline constexpr FieldSpec address_field{"address", Format::address};
inline constexpr FieldSpec direction_field{"direction", Format::word, direction_words};

/// `created`. The actions `allocated`, `mapped` and `registered` also make an object, and they
/// too have its parent first.
namespace creation {
inline constexpr std::array shape{parent_field, type_field};
enum : std::uint8_t { parent, type };
}  // namespace creation

/// A user's thread runs a scenario's statements; the others belong to a model.
namespace thread_creation {
inline constexpr std::array shape{parent_field, type_field, FieldSpec{"user"}};
enum : std::uint8_t { user = 2 };
}  // namespace thread_creation

/// Pointers count modulo `modulus`. A ring with no `slots` is an unbounded queue.
namespace ring_creation {
inline constexpr std::array shape{parent_field, type_field, FieldSpec{"slots"},
                                  FieldSpec{"modulus"}, FieldSpec{"start"}};
enum : std::uint8_t { slots = 2, modulus, start };
}  // namespace ring_creation

/// `node` is where the queue pair runs, which need not be where its parent lives.
namespace queue_pair_creation {
inline constexpr std::array shape{parent_field, type_field, FieldSpec{"node", Format::object},
                                  FieldSpec{"qpn", Format::hex}};
enum : std::uint8_t { node = 2, qpn };
}  // namespace queue_pair_creation

/// `changed`, named after the new state. Nothing in or below a `halted` object is expected to
/// make progress. A `peer` is the other end of a connection.
namespace state_change {
inline constexpr std::array shape{FieldSpec{"halted"}, FieldSpec{"peer", Format::object}};
enum : std::uint8_t { halted, peer };
}  // namespace state_change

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
namespace call_return {
inline constexpr std::array shape{FieldSpec{"result", Format::signed_decimal},
                                  FieldSpec{"handle", Format::object}};
enum : std::uint8_t { result, handle };
}  // namespace call_return

/// A message written to or read from a ring's slot; `request` is the callback that it will end in.
namespace ring_entry {
inline constexpr std::array shape{FieldSpec{"slot"}, FieldSpec{"request", Format::object}};
enum : std::uint8_t { slot, request };
}  // namespace ring_entry

/// `observed`: an imported packet, numbered as in its file, with its length on the wire.
namespace imported_packet {
inline constexpr std::array shape{FieldSpec{"frame"}, FieldSpec{"frame.len"}};
enum : std::uint8_t { frame, length };
}  // namespace imported_packet

/// `produced`, `consumed` and `published` (a doorbell or another copy), named after the pointer.
namespace ring_move {
inline constexpr std::array shape{FieldSpec{"from"}, FieldSpec{"to"}};
enum : std::uint8_t { from, to };
}  // namespace ring_move

namespace allocation {
inline constexpr std::array shape{parent_field, address_field, FieldSpec{"size"}};
enum : std::uint8_t { address = 1, size };
}  // namespace allocation

/// `read`, `written` and `landed`.
namespace memory_access {
inline constexpr std::array shape{FieldSpec{"offset"}, FieldSpec{"size"}};
enum : std::uint8_t { offset, size };
}  // namespace memory_access

namespace mapping_creation {
inline constexpr std::array shape{parent_field, address_field, FieldSpec{"size"}, direction_field,
                                  FieldSpec{"block", Format::object}};
enum : std::uint8_t { address = 1, size, direction, block };
}  // namespace mapping_creation

/// `unmapped`, with the values that the caller passed; `dma_read` and `dma_write` have the first
/// two. The object is the node where the bus knows no mapping at that address.
namespace mapping_use {
inline constexpr std::array shape{address_field, FieldSpec{"size"}, direction_field};
inline constexpr Shape dma_shape = Shape(shape).first(2);
enum : std::uint8_t { address, size, direction };
}  // namespace mapping_use

/// A DMA to an address that `issuer` handed to the device, and that is good only while the object
/// `via`, such as a pin, lives.
namespace relayed_dma {
inline constexpr std::array shape{address_field, FieldSpec{"size"},
                                  FieldSpec{"via", Format::object},
                                  FieldSpec{"issuer", Format::object}};
enum : std::uint8_t { via = 2, issuer };
}  // namespace relayed_dma

/// The state of a lock whose holder must not sleep.
inline constexpr std::string_view spinlock_state = "spinlock";

/// A callback registered `once` is owed: it must run exactly once, or be removed.
namespace registration {
inline constexpr std::array shape{parent_field, FieldSpec{"once"}};
enum : std::uint8_t { once = 1 };
}  // namespace registration

namespace callback_entry {
inline constexpr std::array shape{FieldSpec{"status"}, FieldSpec{"size"}};
enum : std::uint8_t { status, size };
}  // namespace callback_entry

/// The fault whose actor steps outside its protocol at a scenario's wish. See `Premise`.
inline constexpr std::string_view lie_fault = "lie";

namespace injection {
inline constexpr std::array shape{FieldSpec{"amount"}};
}  // namespace injection

inline constexpr auto vocabulary_shapes = std::to_array<Shape>(
    {thread_creation::shape, ring_creation::shape, queue_pair_creation::shape, state_change::shape,
     call_return::shape, ring_entry::shape, imported_packet::shape, ring_move::shape,
     allocation::shape, memory_access::shape, mapping_creation::shape, relayed_dma::shape,
     registration::shape, callback_entry::shape, injection::shape});

}  // namespace fabscope
