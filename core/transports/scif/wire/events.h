#pragma once

// The events of SCIF beyond the common vocabulary: all that the model and its rules share.

#include "core/trace/vocabulary.h"

namespace fabscope::scif {

/// What a created object is. It is the third value of each creation below.
enum class Part : std::uint8_t {
  driver,
  peer,
  link,
  endpoint,
  port,
  self_window,
  peer_window,
  temporary_window,
  transfer,
  mmap
};
inline constexpr FieldSpec part_field{
    "scif.part", Format::word,
    "driver peer link endpoint port self_window peer_window temporary_window transfer mmap"};
inline constexpr std::size_t part_index = 2;

inline constexpr FieldSpec node_field{"scif.node"};
inline constexpr FieldSpec handle_field{"scif.handle", Format::address};
inline constexpr FieldSpec port_field{"scif.port"};
inline constexpr FieldSpec offset_field{"scif.offset", Format::address};
inline constexpr FieldSpec protection_field{"scif.prot", Format::word,
                                            "none read write read+write"};
inline constexpr FieldSpec endpoint_field{"scif.endpoint", Format::object};
inline constexpr FieldSpec size_field{"size"};

namespace driver_creation {
inline constexpr std::array shape{parent_field,
                                  type_field,
                                  part_field,
                                  node_field,
                                  FieldSpec{"scif.fabric", Format::object},
                                  FieldSpec{"scif.last_port"},
                                  FieldSpec{"scif.version"},
                                  FieldSpec{"scif.tests"}};
enum : std::uint8_t { node = 3, fabric, last_port, version, tests };
}  // namespace driver_creation

/// A driver's record of a node, and below it a link. Both ends of a link have the same `serial`.
namespace peer_creation {
inline constexpr std::array shape{parent_field, type_field, part_field, node_field,
                                  FieldSpec{"scif.link"}};
enum : std::uint8_t { node = 3, serial };
}  // namespace peer_creation

namespace peer_change {
inline constexpr std::array shape{state_change::shape[0], state_change::shape[1],
                                  FieldSpec{"scif.connections"}};
enum : std::uint8_t { connections = 2 };
}  // namespace peer_change

/// Of an endpoint, which has only the first four, or a window.
namespace handle_creation {
inline constexpr std::array shape{
    parent_field, type_field,      part_field, handle_field, FieldSpec{"scif.pages"},
    offset_field, protection_field};
enum : std::uint8_t { handle = 3, pages, offset, protection };
}  // namespace handle_creation

namespace endpoint_change {
inline constexpr std::array shape{state_change::shape[0],
                                  state_change::shape[1],
                                  port_field,
                                  FieldSpec{"scif.peer_node"},
                                  FieldSpec{"scif.peer_port"},
                                  FieldSpec{"scif.peer_handle", Format::address}};
enum : std::uint8_t { port = 2, peer_node, peer_port, peer_handle };
}  // namespace endpoint_change

namespace port_creation {
inline constexpr std::array shape{parent_field, type_field, part_field, port_field,
                                  FieldSpec{"scif.automatic"}};
enum : std::uint8_t { port = 3, automatic };
}  // namespace port_creation

/// `run` is how many pages follow each other on the bus from `address`.
namespace window_change {
inline constexpr std::array shape{
    state_change::shape[0], state_change::shape[1], offset_field,         protection_field,
    address_field,          FieldSpec{"scif.run"},  FieldSpec{"scif.ref"}};
enum : std::uint8_t { offset = 2, protection, address, run, references };
}  // namespace window_change

namespace mmap_creation {
inline constexpr std::array shape{parent_field, type_field, part_field,      endpoint_field,
                                  offset_field, size_field, protection_field};
enum : std::uint8_t { endpoint = 3, offset, size, protection };
}  // namespace mmap_creation

namespace transfer_creation {
inline constexpr std::array shape{parent_field,
                                  type_field,
                                  part_field,
                                  size_field,
                                  FieldSpec{"scif.local_offset", Format::address},
                                  FieldSpec{"scif.remote_offset", Format::address},
                                  FieldSpec{"scif.mode", Format::word, "read write vread vwrite"},
                                  FieldSpec{"scif.ordered"}};
enum : std::uint8_t { size = 3, local_offset, remote_offset, mode, ordered };
inline constexpr std::uint64_t writes = 1;
inline constexpr std::uint64_t is_virtual = 2;
}  // namespace transfer_creation

/// A part of a transfer has landed. The checksums are of what was read at `source`, and of what is
/// now at the destination, which the bus's last `dma_write` names.
namespace piece {
inline constexpr std::array shape{
    FieldSpec{"scif.position"}, size_field, FieldSpec{"scif.source", Format::address},
    FieldSpec{"scif.source_crc", Format::hex}, FieldSpec{"scif.landed_crc", Format::hex}};
enum : std::uint8_t { position, size, source, source_crc, landed_crc };
}  // namespace piece

/// A node message that is sent or dropped, with the endpoint that it concerns.
inline constexpr std::array sending_shape{endpoint_field};
/// A mark or a signal: `sent` when it is queued, `delivered` when it is reported or has landed.
inline constexpr std::array numbered_shape{FieldSpec{"scif.number"}};
/// What `scif_get_nodeIDs` tells its caller.
inline constexpr std::array node_ids_shape{FieldSpec{"scif.online", Format::hex},
                                           FieldSpec{"scif.self"}};
inline constexpr std::array doorbell_shape{FieldSpec{"scif.register", Format::hex}};

/// The entry of a node event's handler. `status` is the event.
inline constexpr std::array node_event_shape{callback_entry::shape[0], callback_entry::shape[1],
                                             node_field};

inline constexpr auto own_shapes = std::to_array<Shape>(
    {driver_creation::shape, peer_creation::shape, peer_change::shape, handle_creation::shape,
     endpoint_change::shape, port_creation::shape, window_change::shape, mmap_creation::shape,
     transfer_creation::shape, piece::shape, sending_shape, numbered_shape, node_ids_shape,
     doorbell_shape});

namespace names {
// Messages.
inline constexpr std::string_view nodemsg = "nodemsg";
inline constexpr std::string_view data = "data";
inline constexpr std::string_view doorbell = "doorbell";
inline constexpr std::string_view blast = "blast";
inline constexpr std::string_view piece = "piece";
inline constexpr std::string_view mark = "mark";
inline constexpr std::string_view signal = "signal";
// The rings of a queue pair, and their pointers: w, r' and R, then w', r and W.
inline constexpr std::string_view outbound = "outbound";
inline constexpr std::string_view write = "write";
inline constexpr std::string_view cached_read = "cached_read";
inline constexpr std::string_view local_read = "local_read";
inline constexpr std::string_view inbound = "inbound";
inline constexpr std::string_view cached_write = "cached_write";
inline constexpr std::string_view read = "read";
inline constexpr std::string_view local_write = "local_write";
// Blocks and their mappings.
inline constexpr std::string_view qp = "qp";
inline constexpr std::string_view ring = "ring";
inline constexpr std::string_view descriptor = "descriptor";
inline constexpr std::string_view lookup = "lookup";
inline constexpr std::string_view pages = "pages";
// States.
inline constexpr std::string_view ready = "READY";
inline constexpr std::string_view listed = "LISTED";
inline constexpr std::string_view unlisted = "UNLISTED";
inline constexpr std::string_view aborted = "ABORTED";
// Waits, besides `data`, and faults.
inline constexpr std::string_view space = "space";
inline constexpr std::string_view hold_dma = "hold_dma";
// Calls that the rules look into.
inline constexpr std::string_view send = "scif.send";
inline constexpr std::string_view recv = "scif.recv";
inline constexpr std::string_view connect = "scif.connect";
}  // namespace names

}  // namespace fabscope::scif
