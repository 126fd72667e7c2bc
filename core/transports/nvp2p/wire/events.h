#pragma once

// The names and values by which the provider's objects and events appear in a trace, and the rules
// find them. The provider traces each call itself, so the rules judge any client alike.

#include "core/trace/vocabulary.h"
#include "core/transports/nvp2p/wire/interface.h"

namespace fabscope::nvp2p {

namespace names {
inline constexpr std::string_view init_mapping = "nvidia_p2p_init_mapping";
inline constexpr std::string_view destroy_mapping = "nvidia_p2p_destroy_mapping";
inline constexpr std::string_view get_pages = "nvidia_p2p_get_pages";
inline constexpr std::string_view put_pages = "nvidia_p2p_put_pages";
inline constexpr std::string_view free_page_table = "nvidia_p2p_free_page_table";
inline constexpr std::string_view get_pages_persistent = "nvidia_p2p_get_pages_persistent";
inline constexpr std::string_view put_pages_persistent = "nvidia_p2p_put_pages_persistent";
inline constexpr std::string_view dma_map_pages = "nvidia_p2p_dma_map_pages";
inline constexpr std::string_view dma_unmap_pages = "nvidia_p2p_dma_unmap_pages";
inline constexpr std::string_view free_dma_mapping = "nvidia_p2p_free_dma_mapping";

// What an application does.
inline constexpr std::string_view create_context = "cuCtxCreate";
inline constexpr std::string_view destroy_context = "cuCtxDestroy";
inline constexpr std::string_view allocate = "cuMemAlloc";
inline constexpr std::string_view free = "cuMemFree";
inline constexpr std::string_view close_file = "nvidia_close";

/// A client maps pinned pages for a processor.
inline constexpr std::string_view remap = "remap_pfn_range";

inline constexpr std::string_view free_callback = "free_callback";
inline constexpr std::string_view destroy_callback = "destroy_callback";
inline constexpr std::string_view api_lock = "api.lock";
inline constexpr std::string_view bar1 = "bar1";

// Structures, as messages.
inline constexpr std::string_view params = "params";
inline constexpr std::string_view page_table = "page_table";
inline constexpr std::string_view pages = "pages";
inline constexpr std::string_view dma_mapping = "dma_mapping";

// States of a pin.
inline constexpr std::string_view pinning = "pinning";
inline constexpr std::string_view pinned = "pinned";
inline constexpr std::string_view persistent = "persistent";
inline constexpr std::string_view orphaned = "orphaned";
inline constexpr std::string_view revoking = "revoking";
inline constexpr std::string_view revoked = "revoked";
inline constexpr std::string_view released = "released";
inline constexpr std::string_view cancelled = "cancelled";

/// The state of a window or an extent, entered anew whenever its count changes.
inline constexpr std::string_view in_use = "in-use";

// The states that a client enters when one of its assertions fails.
inline constexpr std::string_view warn_on = "WARN_ON";
inline constexpr std::string_view bug_on = "BUG_ON";
}  // namespace names

namespace fields {
using Process = field::Object<"process">;
using Token = field::Number<"token">;
using VaSpace = field::Hex<"va_space">;
using Address = field::Address<"address">;
using Length = field::Number<"length">;
using HasCallback = field::Flag<"has_callback">;
using Data = field::Address<"data">;
using DataBlock = field::Object<"data_block">;
using Flags = field::Hex<"flags">;
using Table = field::Address<"table">;
using DmaMapping = field::Address<"dma_mapping">;
using PciDev = field::Address<"pci_dev">;
}  // namespace fields

struct GpuCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::device;
  field::Word<"profile", Profile, profile_words> profile;
  field::Word<"page_size", PageSize, page_size_words> page_size;
};

struct WindowCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::resource;
  fields::Address address;
  field::Size size;
  field::Number<"reserved"> reserved;
};

struct P2pObjectCreation : TypedValues {
  field::Parent parent;
  field::Type type = ObjectType::resource;
  fields::Token token;
  fields::Process process;
  field::Word<"link", Link, link_words> link;
};

struct ExtentCreation : TypedValues {
  field::Parent block;
  field::Type type = ObjectType::resource;
  fields::Address address;
  fields::Length length;
  field::Object<"window"> window;
  field::Flag<"persistent"> persistent;
};

struct PinCreation : TypedValues {
  field::Parent holder;
  field::Type type = ObjectType::resource;
  fields::Address address;
  fields::Length length;
  field::Object<"window"> window;
  field::Object<"block"> block;
  field::Object<"p2p_object"> p2p_object;
  field::Object<"table_block"> table_block;
};

struct WindowUse : TypedValues {
  field::Halted halted;
  field::Peer peer;
  field::Number<"mapped"> mapped;
};

struct ExtentUse : TypedValues {
  field::Halted halted;
  field::Peer peer;
  field::Number<"references"> references;
};

// The arguments of calls.

struct TokenCall : TypedValues {
  fields::Token token;
};

struct MemoryCall : TypedValues {
  fields::Token token;
  fields::Address address;
  fields::Length length;
};

struct GetCall : TypedValues {
  fields::Process process;
  fields::Token token;
  fields::VaSpace va_space;
  fields::Address address;
  fields::Length length;
  fields::HasCallback has_callback;
  fields::Data data;
  fields::DataBlock data_block;
};

struct PutCall : TypedValues {
  fields::Process process;
  fields::Token token;
  fields::VaSpace va_space;
  fields::Address address;
  fields::Table table;
};

struct GetPersistentCall : TypedValues {
  fields::Process process;
  fields::Address address;
  fields::Length length;
  fields::Flags flags;
};

struct PutPersistentCall : TypedValues {
  fields::Address address;
  fields::Table table;
  fields::Flags flags;
};

struct TableCall : TypedValues {
  fields::Table table;
};

/// `dma_map_pages` has no mapping yet.
struct PeerCall : TypedValues {
  fields::PciDev pci_dev;
  fields::Table table;
  fields::DmaMapping mapping;
};

struct MappingCall : TypedValues {
  fields::DmaMapping mapping;
};

struct RemapCall : TypedValues {
  fields::Table table;
  field::Number<"offset"> offset;
  field::Size size;
};

template <class Values>
[[nodiscard]] Event call_event(std::string_view name, const Values& arguments) {
  return Event{.action = Action::called, .name = name}.with(arguments);
}

/// The probes of a real machine become the events that the simulated provider emits, and meet the
/// same rules. These are what only such a trace has.
namespace logged {
/// The name of the provider's object.
inline constexpr std::string_view provider = "nvidia.ko";
/// The state that it enters where the kernel lost events.
inline constexpr std::string_view events_lost = "events-lost";

/// `lost` is left out if the kernel does not say how many.
struct Gap : TypedValues {
  field::Halted halted;
  field::Peer peer;
  field::Number<"lost"> lost;
};

/// Takes the place of `table` in a call, where the trace does not show whose table that is.
struct UnknownTable : TypedValues {
  field::Address<"unknown_table"> table;
};
}  // namespace logged

}  // namespace fabscope::nvp2p
