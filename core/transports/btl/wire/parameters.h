#pragma once

// Results, MCA parameters and the layout of a shared memory area (SMA).

#include "core/trace/values.h"

namespace fabscope::btl {

inline constexpr std::string_view transport_name = "btl";

/// Open MPI's own codes, not errno values.
enum class Result : std::int8_t {
  success = 0,
  error = -1,
  out_of_resource = -2,
  temp_out_of_resource = -3,
  resource_busy = -4,
  bad_param = -5,
  not_implemented = -7
};

struct Parameters {
  std::uint32_t recv_queue_len = 256;
  std::uint32_t free_list_num = 16;
  std::uint32_t free_list_inc = 8;
  std::uint32_t free_list_max = 32;  ///< 0 for no limit.
  std::uint32_t first_frag_size = 1024;
  std::uint32_t max_send_size = 4096;
  /// Refuse a FIFO that the pools could overrun. Upstream has no such check.
  bool size_check = true;
};

/// What the module tells the layer above it, and does not use itself.
namespace advertised {
inline constexpr std::size_t rndv_eager_limit = 2032;
inline constexpr std::size_t rdma_pipeline_send_length = 12'288;
inline constexpr std::size_t rdma_pipeline_frag_size = 2'097'152;
inline constexpr std::size_t min_rdma_pipeline_size = 16'384;
inline constexpr std::uint32_t exclusivity = 1025;
inline constexpr std::uint32_t flag_send = 0x1;
inline constexpr std::uint32_t flag_put = 0x2;
inline constexpr std::uint32_t flag_heterogeneous_rdma = 0x100;
inline constexpr std::uint32_t flags = flag_send | flag_put | flag_heterogeneous_rdma;
}  // namespace advertised

namespace sma {
inline constexpr std::size_t size = 1U << 20U;
inline constexpr std::size_t word_size = 8;
inline constexpr std::size_t status = 0;
/// Unused upstream. The peer's puts report here, so that they cannot end the owner's wait.
inline constexpr std::size_t peer_status = 8;
inline constexpr std::size_t fifo = 16;

[[nodiscard]] constexpr std::size_t slot(std::size_t index) { return fifo + word_size * index; }
[[nodiscard]] constexpr std::size_t fragment_base(std::size_t slot_count) {
  return slot(slot_count);
}
}  // namespace sma

enum class FragmentType : std::uint8_t { unknown, eager, max, rdma, recv };
inline constexpr FixedText fragment_type_words = "unknown eager max rdma recv";
inline constexpr std::size_t fragment_align = 16;

/// Selects a receive callback.
enum class Tag : std::uint8_t { first = 0, pml = 0x40 };
inline constexpr std::size_t tag_count = 255;

/// The registrations that a device can hold.
inline constexpr std::size_t max_regions = 16;

}  // namespace fabscope::btl
