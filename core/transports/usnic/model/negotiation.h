#pragma once

// `fi_getinfo`: from a caller's hints to what the provider offers.

#include <cerrno>

#include "core/transports/usnic/wire/info.h"

namespace fabscope::usnic {

/// Which libfabric the provider is from. The two differ only in what they negotiate.
enum class Release : std::uint8_t { v1, v2 };

/// What a negotiation needs to know of a device.
struct DeviceFacts {
  static constexpr unsigned subnet_bits = 24;

  std::string name = "usnic_0";
  std::uint32_t ip = 0;
  std::uint32_t mtu = 1500;
  Release release = Release::v1;

  [[nodiscard]] bool has_route_to(std::uint32_t other) const {
    return (ip ^ other) >> (32 - subnet_bits) == 0;
  }
};

struct Query {
  Version api;
  const Info* hints;  ///< May be null.
  const DeviceFacts* device;
};

struct Refusal {
  std::string hint;   ///< "tx_attr.iov_limit"
  std::string value;  ///< "9"
  std::string limit;  ///< "at most 8"
  int error = -ENODATA;
};

/// Each fills in its part of `info`, unless it refuses a hint.
[[nodiscard]] std::optional<Refusal> fill_ep_attr(const Query& query, Info& info);
[[nodiscard]] std::optional<Refusal> fill_dom_attr(const Query& query, Info& info);
[[nodiscard]] std::optional<Refusal> fill_tx_attr(const Query& query, Info& info);
[[nodiscard]] std::optional<Refusal> fill_rx_attr(const Query& query, Info& info);

/// The checks of the hints as a whole, and then the four fills.
[[nodiscard]] std::optional<Refusal> negotiate(const Query& query, Info& info);

}  // namespace fabscope::usnic
