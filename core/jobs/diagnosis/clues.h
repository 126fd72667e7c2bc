#pragma once

#include "core/jobs/diagnosis/causes.h"

namespace fabscope::jobs {

/// A circumstance that decides between the causes of a symptom.
enum class Clue : std::uint8_t {
  none,
  first_request,
  worked_before,
  link_local,
  other_subnet,
  infiniband,
  gpudirect,
  peer_closed,
  peer_is_common,
  host_is_common,
  port_inactive,
  mtu_differs,
  memlock_low,
  bad_address,
  no_memory,
  not_permitted,
  not_supported,
  posting,
  releasing,
  on_efa,
  in_mooncake,
  in_kernel,
};

struct Clues {
  std::set<Clue> found;
  std::vector<std::string> evidence;  ///< What was seen, in clauses.

  void add(Clue clue, std::string seen = {});
};

/// `common_host` is the one that most failing pairs share, or empty.
[[nodiscard]] Clues find_clues(const Episode& episode, const Job& job,
                               std::string_view common_host);
/// Adds how far a symptom has spread, given all episodes that have it.
void add_spread(std::span<const Episode* const> alike, Clues& clues);

}  // namespace fabscope::jobs
