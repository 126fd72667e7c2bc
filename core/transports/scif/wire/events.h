#pragma once

// The events of SCIF beyond the common vocabulary: all that the model and its rules share.

#include "core/trace/vocabulary.h"
#include "core/transports/scif/wire/constants.h"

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
using PartField = field::Word<
    "scif.part", Part,
    "driver peer link endpoint port self_window peer_window temporary_window transfer mmap">;
using NodeField = field::Number<"scif.node">;
using HandleField = field::Address<"scif.handle", Handle>;
using PortField = field::Number<"scif.port">;
using OffsetField = field::Address<"scif.offset">;
using ProtectionField = field::Word<"scif.prot", std::uint64_t, "none read write read+write">;
using EndpointField = field::Object<"scif.endpoint">;

/// How each creation below begins.
struct PartCreation : TypedValues {
  field::Parent parent;
  field::Type type;
  PartField part;
};

struct DriverCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::device;
  PartField part = Part::driver;
  NodeField node;
  field::Object<"scif.fabric"> fabric;
  field::Number<"scif.last_port"> last_port;
  field::Number<"scif.version"> version;
  field::Flag<"scif.tests"> tests;
};

/// A driver's record of a node.
struct PeerCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::resource;
  PartField part = Part::peer;
  NodeField node;
};

/// Below that record. Both ends of a link have the same `serial`.
struct LinkCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::port;
  PartField part = Part::link;
  NodeField node;
  field::Number<"scif.link"> serial;
};

struct PeerChange : TypedValues {
  field::Halted halted;
  field::Peer peer;
  field::Number<"scif.connections"> connections;
};

struct EndpointCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::endpoint;
  PartField part = Part::endpoint;
  HandleField handle;
};

/// The last three are there once it has a peer.
struct EndpointChange : TypedValues {
  field::Halted halted;
  field::Peer peer;
  PortField port;
  field::Number<"scif.peer_node"> peer_node;
  field::Number<"scif.peer_port"> peer_port;
  field::Address<"scif.peer_handle", Handle> peer_handle;
};

struct PortCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::resource;
  PartField part = Part::port;
  PortField port;
  field::Flag<"scif.automatic"> automatic;
};

struct WindowCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::resource;
  PartField part;
  HandleField handle;
  field::Number<"scif.pages"> pages;
  OffsetField offset;
  ProtectionField protection;
};

/// `run` is how many pages follow each other on the bus from `address`. Only a peer's copy has
/// `references`.
struct WindowChange : TypedValues {
  field::Halted halted;
  field::Peer peer;
  OffsetField offset;
  ProtectionField protection;
  field::Address<"address"> address;
  field::Number<"scif.run"> run;
  field::Number<"scif.ref"> references;
};

struct MmapCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::resource;
  PartField part = Part::mmap;
  EndpointField endpoint;
  OffsetField offset;
  field::Size size;
  ProtectionField protection;
};

struct TransferCreation : TypedValues {
  // The bits of `mode`.
  static constexpr std::uint64_t writes = 1;
  static constexpr std::uint64_t is_virtual = 2;

  field::Parent parent;
  field::Type type = ObjectType::resource;
  PartField part = Part::transfer;
  field::Size size;
  field::Address<"scif.local_offset"> local_offset;
  field::Address<"scif.remote_offset"> remote_offset;
  field::Word<"scif.mode", std::uint64_t, "read write vread vwrite"> mode;
  field::Flag<"scif.ordered"> ordered;
};

/// A part of a transfer has landed. The checksums are of what was read at `source`, and of what is
/// now at the destination, which the bus's last `dma_write` names.
struct PieceLanding : TypedValues {
  field::Number<"scif.position"> position;
  field::Size size;
  field::Address<"scif.source"> source;
  field::Hex<"scif.source_crc"> source_crc;
  field::Hex<"scif.landed_crc"> landed_crc;
};

/// A node message that is sent or dropped, if it concerns an endpoint.
struct Sending : TypedValues {
  EndpointField endpoint;
};

/// A mark or a signal: `sent` when it is queued, `delivered` when it is reported or has landed.
struct FenceNumber : TypedValues {
  field::Number<"scif.number"> number;
};

/// What `scif_get_nodeIDs` tells its caller.
struct NodeIds : TypedValues {
  field::Hex<"scif.online"> online;
  field::Number<"scif.self", NodeId> self;
};

struct DoorbellRing : TypedValues {
  field::Hex<"scif.register", Doorbell> doorbell;
};

/// The entry of a node event's handler.
struct NodeEventEntry : TypedValues {
  field::Number<"status", NodeEvent> event;
  field::Size size;
  NodeField node;
};

/// `written`, about an endpoint: a program's store to the source of one of its transfers, which it
/// has made before its first call that could tell it of that transfer's end.
struct SourceWrite : TypedValues {
  field::Address<"address"> address;
  field::Size size;
};

// Some arguments of calls, to be read by name, since a scenario's differ from a program's.

struct StreamArguments : TypedValues {
  field::Number<"bytes"> size;
};

struct WindowArguments : TypedValues {
  field::Number<"bytes"> size;
  field::Address<"offset"> offset;
};

struct CopyArguments : TypedValues {
  field::Number<"bytes"> size;
  field::Address<"roffset"> remote_offset;
  field::Hex<"flags"> flags;
  field::Address<"loffset"> local_offset;
};

struct BufferArguments : TypedValues {
  field::Number<"bytes"> size;
  field::Object<"buffer"> buffer;
  field::Number<"at"> at;
};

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
inline constexpr std::string_view source = "source";
// States.
inline constexpr std::string_view ready = "READY";
inline constexpr std::string_view listed = "LISTED";
inline constexpr std::string_view unlisted = "UNLISTED";
inline constexpr std::string_view aborted = "ABORTED";
// Waits, besides `data`, and faults.
inline constexpr std::string_view space = "space";
inline constexpr std::string_view hold_dma = "hold_dma";
// Calls that the rules look into.
inline constexpr std::string_view connect = "scif.connect";
inline constexpr std::string_view register_memory = "scif.register";
inline constexpr std::string_view unregister = "scif.unregister";
inline constexpr std::string_view writeto = "scif.writeto";
inline constexpr std::string_view readfrom = "scif.readfrom";
inline constexpr std::string_view vreadfrom = "scif.vreadfrom";
inline constexpr std::string_view vwriteto = "scif.vwriteto";
}  // namespace names

}  // namespace fabscope::scif
