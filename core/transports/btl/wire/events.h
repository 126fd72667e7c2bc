#pragma once

// The names and values by which the model's objects and events appear in a trace, and the rules
// find them.

#include "core/trace/vocabulary.h"
#include "core/transports/btl/wire/config.h"
#include "core/transports/btl/wire/parameters.h"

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
/// How the names of the pools in the peer's SMA begin.
inline constexpr std::string_view buffer_pool = "sma_buf_";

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

inline constexpr std::string_view byte_order_words = "little big";
inline constexpr FieldSpec sma_offset_field{"sma_offset", Format::hex};

namespace side_creation {
inline constexpr std::array shape{parent_field, type_field,
                                  FieldSpec{"byte_order", Format::word, byte_order_words}};
enum : std::uint8_t { big_endian = 2 };
}  // namespace side_creation

namespace endpoint_creation {
inline constexpr std::array shape{parent_field,
                                  type_field,
                                  queue_pair_creation::shape[queue_pair_creation::node],
                                  queue_pair_creation::shape[queue_pair_creation::qpn],
                                  FieldSpec{"recv_queue_len"},
                                  FieldSpec{"free_list_max"}};
enum : std::uint8_t { slots = 4, pool_limit };
}  // namespace endpoint_creation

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

namespace init_refusal {
inline constexpr std::array shape{
    FieldSpec{"obstacle", Format::word,
              "second_init disabled unreachable open_failed queue_length queue_too_short "
              "fragment_sizes pool_failed"}};
enum : std::uint8_t { obstacle };
}  // namespace init_refusal

namespace lookup_event {
inline constexpr std::array shape{FieldSpec{"outcome", Format::word, Lookup::outcome_words},
                                  FieldSpec{"cfg_line"}};
enum : std::uint8_t { outcome, line };
}  // namespace lookup_event

namespace fragment_creation {
inline constexpr std::array shape{parent_field, type_field,
                                  FieldSpec{"frag_type", Format::word, fragment_type_words},
                                  FieldSpec{"size"}};
enum : std::uint8_t { type = 2, size };
}  // namespace fragment_creation

/// A fragment goes IN_PUT, with the first `size` bytes of `block` as its source.
namespace put_start {
inline constexpr std::array shape{state_change::shape[0], state_change::shape[1],
                                  mapping_creation::shape[mapping_creation::block],
                                  FieldSpec{"size"}};
enum : std::uint8_t { block = 2, size };
}  // namespace put_start

namespace pool_creation {
inline constexpr std::array shape{parent_field, type_field, FieldSpec{"element_size"},
                                  FieldSpec{"limit"}};
enum : std::uint8_t { element_size = 2, limit };
}  // namespace pool_creation

/// `element` is an offset, of the first new one if the pool has grown. A pool in the SMA then also
/// says how much of the fragment area is used.
namespace pool_change {
inline constexpr std::array shape{
    state_change::shape[0], state_change::shape[1], FieldSpec{"element", Format::hex},
    FieldSpec{"free"},      FieldSpec{"in_use"},    FieldSpec{"elements"},
    FieldSpec{"area_used"}};
enum : std::uint8_t { element = 2, free, in_use, elements, area_used };
}  // namespace pool_change

namespace tag_registration {
inline constexpr std::array shape{parent_field, registration::shape[registration::once],
                                  FieldSpec{"tag", Format::hex}};
enum : std::uint8_t { tag = 2 };
}  // namespace tag_registration

/// A fragment that is written, lands or is read.
namespace fragment_event {
inline constexpr std::array shape{sma_offset_field};
enum : std::uint8_t { sma_offset };
}  // namespace fragment_event

/// An entry that is written, lands or is read. It starts as `ring_entry` does.
namespace entry_event {
inline constexpr std::array shape{ring_entry::shape[0], ring_entry::shape[1], sma_offset_field};
}  // namespace entry_event

/// Why an entry was consumed and not acted on.
enum class Flaw : std::uint8_t { offset, length, tag, cookie, unknown_ack };

namespace entry_refusal {
inline constexpr std::array shape{
    FieldSpec{"flaw", Format::word, "offset length tag cookie unknown_ack"}};
enum : std::uint8_t { flaw };
}  // namespace entry_refusal

}  // namespace fabscope::btl
