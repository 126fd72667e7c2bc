#pragma once

// The names and values by which the model's objects and events appear in a trace, and the rules
// find them.

#include "core/trace/vocabulary.h"
#include "core/transports/btl/wire/config.h"
#include "core/transports/btl/wire/descriptors.h"

namespace fabscope::btl {

namespace names {
inline constexpr std::string_view init = "btl.init";
inline constexpr std::string_view send = "btl.send";
inline constexpr std::string_view put = "btl.put";
inline constexpr std::string_view transfer = "btl.transfer";
inline constexpr std::string_view free = "btl.free";
inline constexpr std::string_view progress = "btl.progress";

inline constexpr std::string_view send_fifo = "send_fifo";
inline constexpr std::string_view recv_fifo = "recv_fifo";
inline constexpr std::string_view registration = "registration";
// The pools in the peer's SMA.
inline constexpr std::string_view eager_buffers = "sma_buf_eager";
inline constexpr std::string_view max_buffers = "sma_buf_max";

// Messages.
inline constexpr std::string_view entry = "entry";
inline constexpr std::string_view fragment = "fragment";
inline constexpr std::string_view dma = "dma";
inline constexpr std::string_view lookup = "lookup";
inline constexpr std::string_view start = "start";

// Callbacks.
inline constexpr std::string_view receive = "receive";
inline constexpr std::string_view complete = "complete";
inline constexpr std::string_view put_complete = "put_complete";

// States of a side of the bridge. It halts when it is out of step.
inline constexpr std::string_view linked = "linked";
inline constexpr std::string_view out_of_step = "out-of-step";

// States of an endpoint.
inline constexpr std::string_view created = "CREATED";
inline constexpr std::string_view active = "ACTIVE";
inline constexpr std::string_view closed = "CLOSED";

// States of a fragment.
inline constexpr std::string_view owned = "OWNED";
inline constexpr std::string_view in_flight = "IN_FLIGHT";
inline constexpr std::string_view in_put = "IN_PUT";

// States of a pool.
inline constexpr std::string_view grown = "grown";
inline constexpr std::string_view taken = "taken";
inline constexpr std::string_view given_back = "given-back";
}  // namespace names

inline constexpr FixedText byte_order_words = "little big";

struct SideCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::device;
  field::Word<"byte_order", bool, byte_order_words> big_endian;
};

/// It starts as QueuePairCreation does.
struct EndpointCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::queue_pair;
  field::Object<"node"> node;
  field::Hex<"qpn"> qpn;
  field::Number<"recv_queue_len"> slots;
  field::Number<"free_list_max"> pool_limit;
};

/// Why an init gave no endpoint.
enum class Obstacle : std::uint8_t {
  second_init,
  disabled,
  unreachable,
  open_failed,
  queue_length,
  queue_too_short,
  fragment_sizes,
  pool_failed
};

struct InitRefusal : TypedValues {
  field::Word<"obstacle", Obstacle,
              "second_init disabled unreachable open_failed queue_length queue_too_short "
              "fragment_sizes pool_failed">
      obstacle;
};

struct LookupResult : TypedValues {
  field::Word<"outcome", Lookup::Outcome, Lookup::outcome_words> outcome;
  field::Number<"cfg_line"> line;
};

struct FragmentCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::resource;
  field::Word<"frag_type", FragmentType, fragment_type_words> fragment_type;
  field::Size size;
};

/// A fragment goes IN_PUT, with the first `size` bytes of `block` as its source.
struct PutStart : TypedValues {
  field::Halted halted;
  field::Peer peer;
  field::Object<"block"> block;
  field::Size size;
};

struct PoolCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::resource;
  field::Number<"element_size"> element_size;
  field::Number<"limit"> limit;
};

/// `element` is an offset, of the first new one if the pool has grown. A pool in the SMA then also
/// says how much of the fragment area is used.
struct PoolChange : TypedValues {
  field::Halted halted;
  field::Peer peer;
  field::Hex<"element"> element;
  field::Number<"free"> free;
  field::Number<"in_use"> in_use;
  field::Number<"elements"> elements;
  field::Number<"area_used"> area_used;
};

struct TagRegistration : TypedValues {
  field::Parent parent;
  field::Flag<"once"> once;
  field::Hex<"tag"> tag;
};

/// A fragment that is written, lands or is read.
struct FragmentPlace : TypedValues {
  field::Hex<"sma_offset"> sma_offset;
};

/// An entry that is written, lands or is read. It starts as RingEntry does.
struct EntryPlace : TypedValues {
  field::Number<"slot"> slot;
  field::Object<"request"> request;
  field::Hex<"sma_offset"> sma_offset;
};

inline Event fragment_message(Action action, std::size_t offset, ByteView bytes,
                              std::endian sender) {
  return Event{.action = action,
               .name = names::fragment,
               .layout = fragment_layout.in(sender),
               .bytes = bytes}
      .with(FragmentPlace{.sma_offset = offset});
}

inline Event entry_message(Action action, std::size_t offset, ByteView bytes, std::endian reader,
                           ObjectId request = ObjectId::none) {
  return Event{
      .action = action, .name = names::entry, .layout = entry_layout.in(reader), .bytes = bytes}
      .with(EntryPlace{
          .slot = (offset - sma::fifo) / sma::word_size, .request = request, .sma_offset = offset});
}

/// Why an entry was consumed and not acted on.
enum class Flaw : std::uint8_t { offset, length, tag, cookie, unknown_ack };

struct EntryRefusal : TypedValues {
  field::Word<"flaw", Flaw, "offset length tag cookie unknown_ack"> flaw;
};

}  // namespace fabscope::btl
