#pragma once

// Positions, for the transports that have no TypedValues yet.

#include "core/trace/vocabulary.h"

namespace fabscope {

inline constexpr FieldSpec parent_field{"parent", Format::object};
inline constexpr FieldSpec type_field{"type", Format::word, object_type_words};
inline constexpr FieldSpec address_field{"address", Format::address};
inline constexpr FieldSpec direction_field{"direction", Format::word, direction_words};

namespace creation {
inline constexpr std::array shape{parent_field, type_field};
enum : std::uint8_t { parent, type };
}  // namespace creation

namespace thread_creation {
inline constexpr std::array shape{parent_field, type_field, FieldSpec{"user"}};
enum : std::uint8_t { user = 2 };
}  // namespace thread_creation

namespace ring_creation {
inline constexpr std::array shape{parent_field, type_field, FieldSpec{"slots"},
                                  FieldSpec{"modulus"}, FieldSpec{"start"}};
enum : std::uint8_t { slots = 2, modulus, start };
}  // namespace ring_creation

namespace queue_pair_creation {
inline constexpr std::array shape{parent_field, type_field, FieldSpec{"node", Format::object},
                                  FieldSpec{"qpn", Format::hex}};
enum : std::uint8_t { node = 2, qpn };
}  // namespace queue_pair_creation

namespace state_change {
inline constexpr std::array shape{FieldSpec{"halted"}, FieldSpec{"peer", Format::object}};
enum : std::uint8_t { halted, peer };
}  // namespace state_change

namespace call_return {
inline constexpr std::array shape{FieldSpec{"result", Format::signed_decimal},
                                  FieldSpec{"handle", Format::object}};
enum : std::uint8_t { result, handle };
}  // namespace call_return

namespace ring_entry {
inline constexpr std::array shape{FieldSpec{"slot"}, FieldSpec{"request", Format::object}};
enum : std::uint8_t { slot, request };
}  // namespace ring_entry

namespace imported_packet {
inline constexpr std::array shape{FieldSpec{"frame"}, FieldSpec{"frame.len"}};
enum : std::uint8_t { frame, length };
}  // namespace imported_packet

namespace ring_move {
inline constexpr std::array shape{FieldSpec{"from"}, FieldSpec{"to"}};
enum : std::uint8_t { from, to };
}  // namespace ring_move

namespace allocation {
inline constexpr std::array shape{parent_field, address_field, FieldSpec{"size"}};
enum : std::uint8_t { address = 1, size };
}  // namespace allocation

namespace memory_access {
inline constexpr std::array shape{FieldSpec{"offset"}, FieldSpec{"size"}};
enum : std::uint8_t { offset, size };
}  // namespace memory_access

namespace mapping_creation {
inline constexpr std::array shape{parent_field, address_field, FieldSpec{"size"}, direction_field,
                                  FieldSpec{"block", Format::object}};
enum : std::uint8_t { address = 1, size, direction, block };
}  // namespace mapping_creation

namespace mapping_use {
inline constexpr std::array shape{address_field, FieldSpec{"size"}, direction_field};
inline constexpr Shape dma_shape = Shape(shape).first(2);
enum : std::uint8_t { address, size, direction };
}  // namespace mapping_use

namespace relayed_dma {
inline constexpr std::array shape{address_field, FieldSpec{"size"},
                                  FieldSpec{"via", Format::object},
                                  FieldSpec{"issuer", Format::object}};
enum : std::uint8_t { via = 2, issuer };
}  // namespace relayed_dma

namespace registration {
inline constexpr std::array shape{parent_field, FieldSpec{"once"}};
enum : std::uint8_t { once = 1 };
}  // namespace registration

namespace callback_entry {
inline constexpr std::array shape{FieldSpec{"status"}, FieldSpec{"size"}};
enum : std::uint8_t { status, size };
}  // namespace callback_entry

namespace injection {
inline constexpr std::array shape{FieldSpec{"amount"}};
}  // namespace injection

}  // namespace fabscope
