#include "core/transports/mlx5/wire/logged.h"

#include <functional>

namespace fabscope::mlx5::logged {

Layout nccl_layout() {
  const auto decode = [](ByteView bytes, Fields& fields) -> std::string_view {
    if (bytes.size() != nccl::size) return "it has 48 bytes: three IPv6 addresses";
    for (const BitField& field : nccl::fields)
      if (std::ranges::any_of(field.view(bytes), std::identity()))
        decode_header({&field, 1}, bytes, 0, fields);
    return {};
  };
  return {nccl::layout, "The peer and the GIDs in an error of an NCCL log", decode,
          single_header<nccl::fields>, "nccl.local_gid nccl.remote_gid"};
}

std::string without_mapping(const std::string& gid) {
  constexpr std::string_view mapped = "::ffff:";
  return gid.starts_with(mapped) && gid.contains('.') ? gid.substr(mapped.size()) : gid;
}

std::optional<unsigned> cause_rank(std::optional<std::uint64_t> verbs_status) {
  enum Rank : std::uint8_t { local_fault, unknown, refused_by_peer, peer_not_ready, peer_silent };
  if (!verbs_status) return unknown;
  switch (*verbs_status) {
    case 5: return std::nullopt;
    case 7:
    case 9:
    case 10:
    case 11:
    case 16: return refused_by_peer;
    case 13: return peer_not_ready;
    case 12: return peer_silent;
    default: return local_fault;
  }
}

bool is_refused_query(std::string_view command, std::uint64_t firmware_status) {
  constexpr std::uint64_t internal_error = 0x1;
  constexpr std::uint64_t bad_system_state = 0x4;
  return (command.starts_with("ACCESS_REG") || command.starts_with("QUERY_")) &&
         firmware_status != internal_error && firmware_status != bad_system_state;
}

}  // namespace fabscope::mlx5::logged
