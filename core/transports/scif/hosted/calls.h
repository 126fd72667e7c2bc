#pragma once

// The calls that libscif forwards. A descriptor belongs to its node, since processes can share it.

#include "core/hosting/call_values.h"

namespace fabscope::scif::calls {

/// What libscif has found out about a range of its program's memory.
enum class Access : std::uint8_t { faults, usable, shareable };

using Descriptor = field::Untraced<>;  ///< 0 in a call that is on no endpoint.
using Size = field::Number<"bytes">;
using Flags = field::Hex<"flags", std::uint32_t>;
using Protection = field::Hex<"prot", std::uint32_t>;
using Offset = field::Address<"offset">;
using LocalOffset = field::Address<"loffset">;
using RemoteOffset = field::Address<"roffset">;
using Pointer = field::Address<"address">;
using NodeNumber = field::Number<"node", std::uint16_t>;
using PortNumber = field::Number<"port", std::uint16_t>;

struct OnlineNodes : TypedValues {
  field::Hex<"online"> mask;
  NodeNumber self;
};

struct GetNodeIds : TypedValues {
  static constexpr std::string_view name = "scif.get_node_ids";
  using Reply = OnlineNodes;
};

struct Open : TypedValues {
  static constexpr std::string_view name = "scif.open";
  Descriptor descriptor;
  field::Untraced<bool> administrator;
};

struct Close : TypedValues {
  static constexpr std::string_view name = "scif.close";
  Descriptor descriptor;
};

struct Bind : TypedValues {
  static constexpr std::string_view name = "scif.bind";
  Descriptor descriptor;
  PortNumber port;
};

struct Listen : TypedValues {
  static constexpr std::string_view name = "scif.listen";
  Descriptor descriptor;
  field::Number<"backlog", std::int32_t> backlog;
};

struct Connect : TypedValues {
  static constexpr std::string_view name = "scif.connect";
  Descriptor descriptor;
  NodeNumber node;
  PortNumber port;
  field::Untraced<bool> nonblocking;  ///< The descriptor has O_NONBLOCK.
};

struct AcceptedPeer : TypedValues {
  NodeNumber node;
  PortNumber port;
};

struct Accept : TypedValues {
  static constexpr std::string_view name = "scif.accept";
  using Reply = AcceptedPeer;
  Descriptor descriptor;
  Flags flags;
};

template <FixedText Name>
struct Stream : TypedValues {
  static constexpr std::string_view name = Name;
  Descriptor descriptor;
  Size size;
  Flags flags;
  Pointer address;
};
using Send = Stream<"scif.send">;
using Recv = Stream<"scif.recv">;

struct Poll : TypedValues {
  static constexpr std::string_view name = "scif.poll";
  Descriptor descriptor;
  field::Untraced<std::uint32_t> events;
};

struct Register : TypedValues {
  static constexpr std::string_view name = "scif.register";
  Descriptor descriptor;
  Size size;
  Offset offset;
  Protection protection;
  Flags flags;
  Pointer address;
  field::Untraced<Access> access;
};

struct Unregister : TypedValues {
  static constexpr std::string_view name = "scif.unregister";
  Descriptor descriptor;
  Size size;
  Offset offset;
};

/// Pages in their owner's memory.
struct MappedExtent : TypedValues {
  Pointer address;
  Size size;
};

struct Mmap : TypedValues {
  static constexpr std::string_view name = "scif.mmap";
  using Reply = MappedExtent;
  Descriptor descriptor;
  Size size;
  Offset offset;
  Protection protection;
  Pointer address;
};

struct Munmap : TypedValues {
  static constexpr std::string_view name = "scif.munmap";
  Descriptor descriptor;
  Pointer address;
  Size size;
};

template <FixedText Name>
struct WindowCopy : TypedValues {
  static constexpr std::string_view name = Name;
  Descriptor descriptor;
  Size size;
  RemoteOffset remote_offset;
  Flags flags;
  LocalOffset local_offset;
};
using WriteTo = WindowCopy<"scif.writeto">;
using ReadFrom = WindowCopy<"scif.readfrom">;

template <FixedText Name>
struct VirtualCopy : TypedValues {
  static constexpr std::string_view name = Name;
  Descriptor descriptor;
  Size size;
  RemoteOffset remote_offset;
  Flags flags;
  Pointer address;
  field::Untraced<Access> access;
};
using VWriteTo = VirtualCopy<"scif.vwriteto">;
using VReadFrom = VirtualCopy<"scif.vreadfrom">;

struct FenceMark : TypedValues {
  static constexpr std::string_view name = "scif.fence_mark";
  Descriptor descriptor;
  Flags flags;
};

struct FenceWait : TypedValues {
  static constexpr std::string_view name = "scif.fence_wait";
  Descriptor descriptor;
  field::Hex<"mark", std::uint32_t> mark;
};

struct FenceSignal : TypedValues {
  static constexpr std::string_view name = "scif.fence_signal";
  Descriptor descriptor;
  Flags flags;
  LocalOffset local_offset;
  field::Address<"lvalue"> local_value;
  RemoteOffset remote_offset;
  field::Address<"rvalue"> remote_value;
};

}  // namespace fabscope::scif::calls
