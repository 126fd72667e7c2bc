#pragma once

// The structures of `nv-p2p.h` as they lie in memory on a little-endian LP64 machine.

#include "core/trace/layout.h"
#include "core/transports/nvp2p/wire/interface.h"

namespace fabscope::nvp2p {

[[nodiscard]] constexpr BitField u32_member(std::string_view name, std::size_t offset,
                                            Format format = Format::hex) {
  return little_endian({name, offset, 4, format});
}
[[nodiscard]] constexpr BitField u64_member(std::string_view name, std::size_t offset) {
  return little_endian({name, offset, 8, Format::address});
}
[[nodiscard]] constexpr BitField labelled(BitField field, BitField::Label label) {
  field.label = label;
  return field;
}

inline constexpr auto architecture_names =
    std::to_array<NamedValue>({{architecture_tesla, "tesla"}, {architecture_fermi, "fermi"}});
inline constexpr auto page_size_names =
    std::to_array<NamedValue>({{0, "4KiB"}, {1, "64KiB"}, {2, "128KiB"}});

/// `nvidia_p2p_mailbox_addresses`: two of them follow the start of `params`.
namespace mailbox {
inline constexpr std::size_t size = 48;
inline constexpr BitField wmb_addr = u64_member("mailbox.wmb_addr", 0);
inline constexpr BitField wmb_data = u64_member("mailbox.wmb_data", 8);
inline constexpr BitField rreq_addr = u64_member("mailbox.rreq_addr", 16);
inline constexpr BitField rcomp_addr = u64_member("mailbox.rcomp_addr", 24);
inline constexpr std::array fields{wmb_addr, wmb_data, rreq_addr, rcomp_addr};
}  // namespace mailbox

/// `nvidia_p2p_params`.
namespace params {
inline constexpr std::string_view layout = "nvp2p-params";
inline constexpr std::size_t size = 104;
inline constexpr BitField version = u32_member("params.version", 0);
inline constexpr BitField architecture =
    labelled(u32_member("params.architecture", 4, Format::decimal), label_from<architecture_names>);
inline constexpr std::array fields{version, architecture};

[[nodiscard]] constexpr std::size_t addresses_offset(std::size_t index) {
  return 8 + index * mailbox::size;
}
}  // namespace params

/// `nvidia_p2p_page`, with its `nvidia_p2p_request_registers`.
namespace page {
inline constexpr std::string_view layout = "nvp2p-pages";
inline constexpr std::size_t size = 32;
inline constexpr BitField physical_address = u64_member("page.physical_address", 0);
inline constexpr BitField wreqmb_h = u32_member("page.wreqmb_h", 8);
inline constexpr BitField rreqmb_h = u32_member("page.rreqmb_h", 12);
inline constexpr BitField rreqmb_0 = u32_member("page.rreqmb_0", 16);
inline constexpr std::array fields{physical_address, wreqmb_h, rreqmb_h, rreqmb_0};
}  // namespace page

inline constexpr std::size_t pointer_size = 8;

/// `nvidia_p2p_page_table`. `pages` points to an array of pointers.
namespace page_table {
inline constexpr std::string_view layout = "nvp2p-page-table";
inline constexpr BitField version = u32_member("table.version", 0);
inline constexpr BitField page_size =
    labelled(u32_member("table.page_size", 4, Format::decimal), label_from<page_size_names>);
inline constexpr BitField pages = u64_member("table.pages", 8);
inline constexpr BitField entries = u32_member("table.entries", 16, Format::decimal);
inline constexpr BitField gpu_uuid = u64_member("table.gpu_uuid", 24);
inline constexpr BitField flags = u32_member("table.flags", 32);
inline constexpr std::array fields{version, page_size, pages, entries, gpu_uuid, flags};

/// It grew by `gpu_uuid`, and then by `flags`.
[[nodiscard]] constexpr std::size_t size_in(Profile profile) { return 24 + 8 * raw(profile); }
}  // namespace page_table

/// `nvidia_p2p_dma_mapping`. Here the array that `dma_addresses` points to follows it.
namespace dma_mapping {
inline constexpr std::string_view layout = "nvp2p-dma-mapping";
inline constexpr std::size_t size = 40;
inline constexpr BitField version = u32_member("dma.version", 0);
inline constexpr BitField page_size_type =
    labelled(u32_member("dma.page_size_type", 4, Format::decimal), label_from<page_size_names>);
inline constexpr BitField entries = u32_member("dma.entries", 8, Format::decimal);
inline constexpr BitField dma_addresses = u64_member("dma.dma_addresses", 16);
inline constexpr BitField private_data = u64_member("dma.private", 24);
inline constexpr BitField pci_dev = u64_member("dma.pci_dev", 32);
inline constexpr std::array fields{version,       page_size_type, entries,
                                   dma_addresses, private_data,   pci_dev};
inline constexpr BitField address = u64_member("dma.address", 0);
inline constexpr std::array address_fields{address};
}  // namespace dma_mapping

[[nodiscard]] std::vector<Layout> descriptor_layouts();

}  // namespace fabscope::nvp2p
