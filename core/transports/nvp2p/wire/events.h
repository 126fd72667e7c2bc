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
inline constexpr FieldSpec profile{"profile", Format::word, profile_words};
inline constexpr FieldSpec page_size{"page_size", Format::word, page_size_words};
inline constexpr FieldSpec process{"process", Format::object};
inline constexpr FieldSpec token{"token"};
inline constexpr FieldSpec va_space{"va_space", Format::hex};
inline constexpr FieldSpec length{"length"};
inline constexpr FieldSpec has_callback{"has_callback"};
inline constexpr FieldSpec data{"data", Format::address};
inline constexpr FieldSpec data_block{"data_block", Format::object};
inline constexpr FieldSpec flags{"flags", Format::hex};
inline constexpr FieldSpec table{"table", Format::address};
inline constexpr FieldSpec dma_mapping{"dma_mapping", Format::address};
inline constexpr FieldSpec pci_dev{"pci_dev", Format::address};
inline constexpr FieldSpec offset{"offset"};
inline constexpr FieldSpec size{"size"};
inline constexpr FieldSpec reserved{"reserved"};
inline constexpr FieldSpec block{"block", Format::object};
inline constexpr FieldSpec window{"window", Format::object};
inline constexpr FieldSpec p2p_object{"p2p_object", Format::object};
inline constexpr FieldSpec table_block{"table_block", Format::object};
inline constexpr FieldSpec persistent{"persistent"};
inline constexpr FieldSpec mapped{"mapped"};
inline constexpr FieldSpec references{"references"};
inline constexpr FieldSpec needs_callbacks{"needs_callbacks"};
}  // namespace fields

namespace shapes {
inline constexpr std::array gpu{parent_field, type_field, fields::profile, fields::page_size};
/// A client that a user supplies, and whether a search is worthless without a free callback.
inline constexpr std::array user_client{parent_field, type_field, fields::needs_callbacks};
inline constexpr std::array window{parent_field, type_field, address_field, fields::size,
                                   fields::reserved};
inline constexpr std::array p2p_object{parent_field, type_field, fields::token, fields::process,
                                       FieldSpec{"link", Format::word, link_words}};
inline constexpr std::array extent{parent_field,   type_field,     address_field,
                                   fields::length, fields::window, fields::persistent};
inline constexpr std::array pin{parent_field,       type_field,         address_field,
                                fields::length,     fields::window,     fields::block,
                                fields::p2p_object, fields::table_block};
inline constexpr std::array window_use{state_change::shape[0], state_change::shape[1],
                                       fields::mapped};
inline constexpr std::array extent_use{state_change::shape[0], state_change::shape[1],
                                       fields::references};

inline constexpr std::array token_call{fields::token};
inline constexpr std::array memory_call{fields::token, address_field, fields::length};
inline constexpr std::array get{fields::process, fields::token,     fields::va_space,
                                address_field,   fields::length,    fields::has_callback,
                                fields::data,    fields::data_block};
inline constexpr std::array put{fields::process, fields::token, fields::va_space, address_field,
                                fields::table};
inline constexpr std::array get_persistent{fields::process, address_field, fields::length,
                                           fields::flags};
inline constexpr std::array put_persistent{address_field, fields::table, fields::flags};
inline constexpr std::array table_call{fields::table};
inline constexpr std::array dma_map{fields::pci_dev, fields::table};
inline constexpr std::array dma_unmap{fields::pci_dev, fields::table, fields::dma_mapping};
inline constexpr std::array mapping_call{fields::dma_mapping};
inline constexpr std::array remap{fields::table, fields::offset, fields::size};

inline constexpr auto all =
    std::to_array<Shape>({gpu, window, p2p_object, extent, pin, window_use, extent_use, get, put,
                          get_persistent, dma_unmap, remap});
}  // namespace shapes

}  // namespace fabscope::nvp2p
