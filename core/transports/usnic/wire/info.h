#pragma once

// `struct fi_info`, as far as the provider reads or writes it. In hints, 0 means no preference.

#include "core/transports/usnic/wire/packet.h"

namespace fabscope::usnic {

struct EndpointAttributes {
  std::uint64_t type = 0;
  std::uint64_t protocol = 0;
  std::uint64_t max_msg_size = 0;
  std::uint64_t msg_prefix_size = 0;
  std::uint64_t max_order_raw_size = 0;
  std::uint64_t max_order_war_size = 0;
  std::uint64_t max_order_waw_size = 0;
  std::uint64_t tx_ctx_cnt = 0;
  std::uint64_t rx_ctx_cnt = 0;
  std::uint64_t auth_key_size = 0;
};

struct DomainAttributes {
  std::string name;
  std::uint64_t threading = 0;
  std::uint64_t control_progress = 0;
  std::uint64_t data_progress = 0;
  std::uint64_t resource_mgmt = 0;
  std::uint64_t av_type = 0;
  std::uint64_t mr_mode = 0;
  std::uint64_t caps = 0;
  std::uint64_t mr_cnt = 0;
  std::uint64_t mr_iov_limit = 0;
  std::uint64_t cntr_cnt = 0;
  std::uint64_t auth_key_size = 0;
};

/// `fi_tx_attr` or `fi_rx_attr`.
struct QueueAttributes {
  std::uint64_t caps = 0;
  std::uint64_t mode = 0;
  std::uint64_t op_flags = 0;
  std::uint64_t msg_order = 0;
  std::uint64_t comp_order = 0;
  std::uint64_t size = 0;
  std::uint64_t iov_limit = 0;
  std::uint64_t inject_size = 0;          ///< Only for sending.
  std::uint64_t rma_iov_limit = 0;        ///< Only for sending.
  std::uint64_t total_buffered_recv = 0;  ///< Only for receiving.
};

struct FabricAttributes {
  std::string name;
  std::uint64_t prov_version = 0;
  std::uint64_t api_version = 0;
};

/// A new one is as from `fi_allocinfo`: all parts are there, and zero.
struct Info {
  std::uint64_t caps = 0;
  std::uint64_t mode = 0;
  std::uint64_t addr_format = 0;
  std::uint64_t src_addrlen = 0;  ///< 0 if there is no such address.
  std::uint64_t dest_addrlen = 0;
  SocketAddress src_addr;
  SocketAddress dest_addr;
  std::uint64_t handle = 0;
  std::optional<EndpointAttributes> ep_attr{std::in_place};
  std::optional<DomainAttributes> domain_attr{std::in_place};
  std::optional<QueueAttributes> tx_attr{std::in_place};
  std::optional<QueueAttributes> rx_attr{std::in_place};
  std::optional<FabricAttributes> fabric_attr{std::in_place};
};

/// A number in an Info, by its name. A part's own name stands for whether it is there.
struct InfoField {
  std::string_view name;
  std::uint64_t (*get)(const Info&);
  void (*set)(Info&, std::uint64_t);
};

[[nodiscard]] std::span<const InfoField> info_fields();

inline constexpr std::string_view info_layout_name = "usnic-info";

/// Its numbers, as events carry them.
[[nodiscard]] Bytes encode_info(const Info& info);
[[nodiscard]] std::optional<Info> decode_info(ByteView bytes);
[[nodiscard]] Layout info_layout();

}  // namespace fabscope::usnic
