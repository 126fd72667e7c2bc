#pragma once

// The constants and version macros of `nv-p2p.h`, without their prefix `NVIDIA_P2P_`.

#include "core/trace/event.h"

namespace fabscope::nvp2p {

inline constexpr std::string_view transport_name = "nvp2p";

/// A generation of the GPU driver: the header of 2011, release 515, and release 595.
enum class Profile : std::uint8_t { legacy, r515, current };
inline constexpr FixedText profile_words = "legacy r515 current";

/// The type of a P2P object. A proprietary one is reached through mailboxes.
enum class Link : std::uint8_t { bar1, nvlink, proprietary };
inline constexpr FixedText link_words = "bar1 nvlink proprietary";

/// Names a P2P object. 0 means "search those of the calling process".
enum class Token : std::uint64_t {};
/// Names an address space in a P2P object. 0 means "any", and goes only with token 0.
enum class VaSpace : std::uint32_t {};
enum class GpuAddress : std::uint64_t {};

/// The kernel's own ENOTSUPP, which is not ENOTSUP.
inline constexpr int enotsupp = 524;

inline constexpr std::uint32_t architecture_tesla = 0;
inline constexpr std::uint32_t architecture_fermi = 1;
inline constexpr std::uint32_t architecture_current = architecture_fermi;

inline constexpr std::uint32_t params_version = 0x0001'0001;
inline constexpr std::size_t params_address_index_gpu = 0;
inline constexpr std::size_t params_address_index_third_party_device = 1;
inline constexpr std::size_t params_address_index_max = params_address_index_third_party_device;

/// Codes, not byte counts.
enum class PageSize : std::uint8_t { kib4, kib64, kib128 };
inline constexpr FixedText page_size_words = "4KiB 64KiB 128KiB";
inline constexpr std::size_t page_size_count = 3;

[[nodiscard]] constexpr std::uint64_t bytes_in(PageSize size) {
  constexpr std::array<std::uint64_t, page_size_count> bytes{0x1000, 0x1'0000, 0x2'0000};
  return bytes[raw(size)];
}

[[nodiscard]] constexpr std::uint64_t pages_in(std::uint64_t length, std::uint64_t page_bytes) {
  return length / page_bytes + (length % page_bytes == 0 ? 0 : 1);
}

/// The sum must not overflow.
[[nodiscard]] constexpr std::uint64_t round_up(std::uint64_t bytes, std::uint64_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

inline constexpr std::uint32_t dma_mapping_version = 0x0002'0003;
inline constexpr std::size_t gpu_uuid_len = 16;
inline constexpr std::uint32_t page_table_flags_cpu_cacheable = 1;
inline constexpr std::uint32_t flags_default = 0;
inline constexpr std::uint32_t flags_force_bar1_mapping = 1;

[[nodiscard]] constexpr std::uint32_t page_table_version(Profile profile) {
  constexpr std::array<std::uint32_t, 3> versions{0x0001'0001, 0x0001'0002, 0x0002'0000};
  return versions[raw(profile)];
}

/// A null callback makes `get_pages` pin persistently.
[[nodiscard]] constexpr bool cap_persistent_pages(Profile profile) {
  return profile == Profile::r515;
}
/// Persistent pins have calls of their own.
[[nodiscard]] constexpr bool cap_get_pages_persistent_api(Profile profile) {
  return profile == Profile::current;
}

inline constexpr std::uint32_t major_version_mask = 0xffff'0000;
inline constexpr std::uint32_t minor_version_mask = 0x0000'ffff;

[[nodiscard]] constexpr std::uint32_t major_version(std::uint32_t version) {
  return (version & major_version_mask) >> 16U;
}
[[nodiscard]] constexpr std::uint32_t minor_version(std::uint32_t version) {
  return version & minor_version_mask;
}
[[nodiscard]] constexpr bool major_version_matches(std::uint32_t found, std::uint32_t wanted) {
  return major_version(found) == major_version(wanted);
}
[[nodiscard]] constexpr bool version_compatible(std::uint32_t found, std::uint32_t wanted) {
  return major_version_matches(found, wanted) && minor_version(found) >= minor_version(wanted);
}
[[nodiscard]] constexpr bool page_table_version_compatible(std::uint32_t found, Profile header) {
  return version_compatible(found, page_table_version(header));
}
[[nodiscard]] constexpr bool dma_mapping_version_compatible(std::uint32_t found) {
  return version_compatible(found, dma_mapping_version);
}

}  // namespace fabscope::nvp2p
