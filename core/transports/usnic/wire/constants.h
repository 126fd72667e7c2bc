#pragma once

// The numbers of libfabric's interface and of its usnic provider.

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fabscope::usnic {

inline constexpr std::string_view transport_name = "usnic";

/// The flags and error codes whose names start with FI_. Calls return the codes negated.
namespace fi {
inline constexpr std::uint64_t msg = 1ULL << 1U;
inline constexpr std::uint64_t read = 1ULL << 8U;
inline constexpr std::uint64_t recv = 1ULL << 10U;
inline constexpr std::uint64_t send = 1ULL << 11U;
inline constexpr std::uint64_t more = 1ULL << 18U;
inline constexpr std::uint64_t completion = 1ULL << 24U;
inline constexpr std::uint64_t event = completion;
inline constexpr std::uint64_t inject = 1ULL << 25U;
inline constexpr std::uint64_t inject_complete = 1ULL << 26U;
inline constexpr std::uint64_t transmit_complete = 1ULL << 27U;
inline constexpr std::uint64_t local_comm = 1ULL << 51U;
inline constexpr std::uint64_t remote_comm = 1ULL << 52U;
inline constexpr std::uint64_t local_mr = 1ULL << 55U;
inline constexpr std::uint64_t source = 1ULL << 57U;
inline constexpr std::uint64_t msg_prefix = 1ULL << 58U;
inline constexpr std::uint64_t sync_err = msg_prefix;
inline constexpr std::uint64_t selective_completion = 1ULL << 59U;

inline constexpr std::uint64_t mr_basic = 0x1;
inline constexpr std::uint64_t mr_scalable = 0x2;
inline constexpr std::uint64_t mr_local = 0x4;
inline constexpr std::uint64_t mr_allocated = 0x20;

// Values of enumerations, in each of which 0 is "unspecified".
inline constexpr std::uint64_t ep_dgram = 2;
inline constexpr std::uint64_t proto_udp = 5;
inline constexpr std::uint64_t format_sockaddr = 1;
inline constexpr std::uint64_t format_sockaddr_in = 2;
inline constexpr std::uint64_t format_addr_str = 9;
inline constexpr std::uint64_t format_sockaddr_ip = 256;  ///< Only in 2.x; the number is ours.
inline constexpr std::uint64_t av_map = 1;
inline constexpr std::uint64_t av_table = 2;
inline constexpr std::uint64_t thread_fid = 2;
inline constexpr std::uint64_t thread_domain = 3;
inline constexpr std::uint64_t thread_completion = 4;
inline constexpr std::uint64_t thread_endpoint = 5;
inline constexpr std::uint64_t progress_auto = 1;
inline constexpr std::uint64_t progress_manual = 2;
inline constexpr std::uint64_t rm_disabled = 1;

inline constexpr int eother = 256;
inline constexpr int etoosmall = 257;
inline constexpr int eopbadstate = 258;
inline constexpr int eavail = 259;
inline constexpr int ebadflags = 260;
inline constexpr int enoeq = 261;
inline constexpr int ecrc = 264;
inline constexpr int etrunc = 265;
}  // namespace fi

enum class Version : std::uint32_t {};

[[nodiscard]] constexpr Version version(std::uint32_t major, std::uint32_t minor) {
  return Version{major << 16U | minor};
}

/// An `fi_addr_t`: the id of an address vector's entry, which is checked on each use.
enum class FiAddr : std::uint64_t {};
inline constexpr FiAddr addr_notavail{UINT64_MAX};

inline constexpr Version provider_version = version(1, 0);
inline constexpr std::uint64_t supported_caps = fi::msg | fi::send | fi::recv | fi::source;
inline constexpr std::uint64_t supported_mode = fi::local_mr | fi::msg_prefix;
/// Declared, but never enforced.
inline constexpr std::uint64_t supported_sendmsg_flags =
    fi::completion | fi::inject | fi::inject_complete | fi::transmit_complete;
inline constexpr std::uint64_t supported_recvmsg_flags = fi::completion;
inline constexpr std::uint64_t msg_order = 0;
inline constexpr std::uint64_t comp_order = 0;

inline constexpr std::size_t header_size = 42;
inline constexpr std::size_t prefix_size = 64;
inline constexpr std::size_t prefix_padding = prefix_size - header_size;
inline constexpr std::size_t copy_slot_size = 992;
inline constexpr std::size_t inject_size = copy_slot_size - header_size;
inline constexpr std::size_t shortest_frame = 60;

inline constexpr std::uint64_t max_sge = 8;
inline constexpr std::uint64_t default_sge = 4;
inline constexpr std::uint64_t rma_iov_limit = 0;
inline constexpr std::uint64_t cntr_count = 0;
inline constexpr std::uint64_t mr_iov_limit = 1;
inline constexpr std::uint64_t mr_count = 65535;
inline constexpr std::uint64_t max_credits = 4095;
inline constexpr std::uint64_t max_cq_size = 65535;
inline constexpr std::uint32_t smallest_work_ring = 32;
inline constexpr std::uint32_t smallest_cq_ring = 64;

}  // namespace fabscope::usnic
